"""Walking folders, and finding files whatever the letter case and the slashes in their names.

Paths are strings here, because folders can hold a million files.
"""

# ruff: noqa: PTH110, PTH113, PTH118

import contextlib
import os
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from lstmnet.errors import InputError
from lstmnet.imaging.decoding import IMAGE_SUFFIXES
from lstmnet.storage import unreadable

TRANSCRIPTION = ".gt.txt"
_HIDDEN_PREFIXES = (".", "__MACOSX", "@eaDir")  # The last two hold the metadata of macOS and Synology.


def fold(name: str) -> str:
    """A name for comparing: letter case and Unicode normalization change as files move between systems."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def split_suffix(name: str) -> tuple[str, str]:
    """The stem, and the suffix in lower case; ".gt.txt" counts as one."""
    dot = name.rfind(".")
    if dot < 0:
        return name, ""
    suffix = name[dot:].lower()
    if suffix == ".txt" and name[-7:].lower() == TRANSCRIPTION:
        return name[:-7], TRANSCRIPTION
    return name[:dot], suffix


def parent_of(folder: str) -> str:
    return os.path.normpath(os.path.join(folder, os.pardir))


@dataclass
class Listing:
    """The sorted names in one folder, without hidden files."""

    folder: str
    files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    problem: InputError | None = None

    @cached_property
    def prefix(self) -> str:
        """What to put before a name to make its path."""
        return "" if self.folder in ("", os.curdir) else os.path.join(self.folder, "")

    @cached_property
    def by_folded_name(self) -> dict[str, str]:
        return {fold(name): name for name in (*self.folders, *self.files)}


class Folders:
    """Lists each folder once. The `hidden` files are left out."""

    def __init__(self, hidden: Iterable[str] = ()) -> None:
        self._hidden: dict[str, set[str]] = {}  # Their names, by their folder's real path.
        for folder, name in map(os.path.split, hidden):
            self._hidden.setdefault(os.path.realpath(folder), set()).add(name)
        self._listings: dict[str, Listing] = {}

    def listing(self, folder: str) -> Listing:
        if folder not in self._listings:
            self._listings[folder] = listing = _list(folder)
            if self._hidden and (names := self._hidden.get(os.path.realpath(folder))):
                listing.files = [name for name in listing.files if name not in names]
        return self._listings[folder]

    def walk(self, top: str) -> Iterator[Listing]:
        """`top` and all below it. Links are followed, but no folder comes twice."""
        stack, seen = [top], set()
        while stack:
            folder = stack.pop()
            if (real := os.path.realpath(folder)) not in seen:
                seen.add(real)
                listing = self.listing(folder)
                stack += [listing.prefix + name for name in reversed(listing.folders)]
                yield listing

    def find(self, folder: str, name: str) -> str | None:
        """The file that `name` means, seen from `folder`, with either kind of slash and in any case."""
        name = name.replace("\\", "/")
        if name.startswith("//") or "\0" in name:  # On Windows, //host would open a network connection.
            return None
        path = os.path.normpath(os.path.join(folder, name))
        if os.path.isfile(path):
            return path
        for part in name.split("/"):
            if part not in (os.curdir, os.pardir):
                part = self.listing(folder).by_folded_name.get(fold(part), "")
            if not part:
                return None
            folder = os.path.normpath(os.path.join(folder, part))
        return folder if os.path.isfile(folder) else None

    def find_image(self, folder: str, stem: str) -> str | None:
        listing = self.listing(folder)
        for suffix in IMAGE_SUFFIXES:
            if name := listing.by_folded_name.get(fold(stem) + suffix):
                return self.find(folder, stem + suffix) or listing.prefix + name
        return None


def _list(folder: str) -> Listing:
    listing = Listing(folder)
    try:
        with os.scandir(folder or os.curdir) as entries:
            for entry in entries:
                if not entry.name.startswith(_HIDDEN_PREFIXES):
                    with contextlib.suppress(OSError):  # A loop of links.
                        if entry.is_dir():
                            listing.folders.append(entry.name)
                        elif entry.is_file() or not os.path.exists(entry):  # A broken link gets reported.
                            listing.files.append(entry.name)
    except OSError as error:
        listing.problem = unreadable(error)
    listing.files.sort()
    listing.folders.sort()
    return listing
