"""Finding the files that a list names. All names start from one folder, so no file stands in for another."""

# Paths are strings here, because a list can name a million files.
# ruff: noqa: PTH113, PTH100, PTH111, PTH112, PTH118, PTH119, PTH120

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from lstmnet.errors import InputError
from lstmnet.lines.folders import Folders, Listing, fold, parent_of, split_suffix
from lstmnet.lines.sources.lists.rows import KNOWN_SUFFIXES, LINE_SUFFIXES, Row

# Programs that are told the folder of images apart from the list usually find it under one of these names.
_IMAGE_FOLDERS = ("images", "image", "imgs", "img", "lines", "words", "sentences")
_ABSOLUTE = re.compile(r"[/\\]|[A-Za-z]:[/\\]")
_PLAIN = re.compile(r"(?:[\w-]++/)*+[\w-]++\.\w++")  # Most names are. They need no normalizing.
_IAM_NAME = re.compile(r"(([^-/]+)-[^-/]+)-[^/]+")  # a01-000u-00 lies in a01/a01-000u/.
_SAMPLE = 200  # Names by which to choose the folder.

_T = TypeVar("_T")


class PathFinder:
    """For the list at `path`. All lists share `moves`: which folder stands for which on another machine."""

    def __init__(self, path: str, folders: Folders, moves: dict[str, str]) -> None:
        self._path = path
        self._folder = os.path.dirname(os.path.normpath(path))
        self._folders = folders
        self._moves = moves

    def finds_any(self, names: Sequence[str]) -> bool:
        return any(
            self._find(base, name) for base in (self._folder, *self._other_bases(True)) for name in names
        )

    def fill_in(self, rows: list[Row]) -> list[str]:
        """Give each row its `path`, or else a `problem`. Returns the folders that lack a file."""
        named = [row for row in rows if row.name]
        absolute = [row for row in named if _ABSOLUTE.match(row.name)]
        relative = [row for row in named if not _ABSOLUTE.match(row.name)] if absolute else named
        base = self._base([row.name for row in _sample(relative)])
        prefix = Listing(base and os.path.normpath(base)).prefix
        for row in named:
            is_exact = _PLAIN.fullmatch(row.name) and os.path.isfile(path := prefix + row.name)
            row.path = path if is_exact else self._find(base, row.name)
        if absolute and not any(row.path for row in absolute):
            self._find_moved(absolute)
        for row in rows:
            if not row.name:
                row.problem = row.problem or "names no image; fill it in or delete the row"
            elif row.path is None:
                row.problem = _not_found(base, row.name)
        _refuse_shared_files(base, rows)
        missing = (row.name.replace("\\", "/") for row in named if row.path is None)
        places = {_place(base, name) for name in missing if not name.startswith("//")}
        return sorted(place or os.curdir for place in places)

    def _base(self, names: list[str]) -> str:
        """The folder from which `names` start: that of the list if anything speaks for it."""
        if not names or self._holds_any(self._folder, names) or self._holds_their_like(names):
            return self._folder
        are_stems = not any(name.lower().endswith(KNOWN_SUFFIXES) for name in names)
        # Keyed by the real path of the first file found in each, since links can repeat a folder.
        bases: dict[str, str] = {}
        for base in self._other_bases(are_stems):
            if found := next(filter(None, (self._find(base, name) for name in names)), None):
                bases.setdefault(os.path.realpath(found), base)
        if len(bases) > 1:
            one, other, *_ = map(os.path.abspath, bases.values())
            raise InputError(
                f"its names fit files in both {one} and {other}",
                "give their paths from the folder of the list",
            )
        return next(iter(bases.values()), self._folder)

    def _holds_any(self, base: str, names: list[str]) -> bool:
        return any(self._find(base, name) for name in names)

    def _holds_their_like(self, names: list[str]) -> bool:
        """Whether other files of their kind lie where `names` point from the list. Then they are missing."""
        places = {(_place(self._folder, name.replace("\\", "/")), split_suffix(name)[1]) for name in names}
        return any(
            file.lower().endswith(suffix)
            for folder, suffix in places
            if suffix in LINE_SUFFIXES
            for file in self._folders.listing(folder).files
        )

    def _other_bases(self, are_stems: bool) -> Iterator[str]:
        """kraken's names start from the working folder, and tesstrain's from one above the list."""
        yield ""
        yield from map(str, Path(os.path.realpath(self._path)).parents)
        stem = split_suffix(os.path.basename(self._path))[0]
        yield from self._subfolders(self._folder, [stem])
        for parent in (self._folder, parent_of(self._folder)) if are_stems else (self._folder,):
            for folder in self._subfolders(parent, _IMAGE_FOLDERS):
                yield folder
                yield from self._subfolders(folder, [stem])

    def _subfolders(self, folder: str, names: Sequence[str]) -> list[str]:
        listing, wanted = self._folders.listing(folder), set(map(fold, names))
        return [listing.prefix + name for name in listing.folders if fold(name) in wanted]

    def _find(self, base: str, name: str) -> str | None:
        if name.startswith("~/"):
            name = os.path.expanduser(name)
        if name.lower().endswith(KNOWN_SUFFIXES):
            return self._folders.find(base, name)
        name = name.replace("\\", "/")
        if name.startswith("//"):  # On Windows, //host would open a network connection.
            return None
        found = self._folders.find_image(_place(base, name), posixpath.basename(name))
        if not found and (match := _IAM_NAME.fullmatch(name)):
            found = self._folders.find_image(os.path.join(base, match[2], match[1]), name)
        return found or self._folders.find(base, name)

    def _find_moved(self, rows: list[Row]) -> None:
        """Read the paths of another machine as if the folder that they share had moved to the list's."""
        names = [posixpath.normpath(row.name.replace("\\", "/")) for row in rows]
        shared = os.path.commonprefix(names).rpartition("/")[0]  # noqa: RUF071 - A drive is no root here.
        folders = {posixpath.dirname(name) for name in names}
        if any(os.path.isdir(folder) for folder in folders if not folder.startswith("//")):
            return  # They are paths of this machine, and the files are missing.
        tails, parts = [name[len(shared) + 1 :] for name in names], shared.split("/")
        for kept in range(max(len(parts) - 8, 1), len(parts) + 1):  # The more of the path fits, the surer.
            base = os.path.join(self._folder, *parts[kept:])
            if self._holds_any(base, _sample(tails)):
                if self._moves.setdefault(os.path.realpath(base), shared) == shared:
                    for row, tail in zip(rows, tails, strict=True):
                        row.path = self._find(base, tail)
                return


def _place(base: str, name: str) -> str:
    """The folder that `name`, with forward slashes, points to."""
    folder = posixpath.dirname(name)
    return os.path.join(base, folder) if folder else base


def _sample(items: list[_T]) -> list[_T]:
    return items[:: len(items) // _SAMPLE + 1]


def _not_found(base: str, name: str) -> str:
    if not name.startswith(("//", "\\\\")) and os.path.isdir(os.path.join(base, name)):
        return f"{name[:200]!r} is a folder; list its files, or give the folder in place of the list"
    return f"{name[:200]!r} was not found; give its path from the folder of the list"


def _refuse_shared_files(base: str, rows: list[Row]) -> None:
    """Where A.png is missing, a.png stands for it only if no other row names that."""
    counts = Counter([row.path for row in rows])
    if len(counts) == len(rows):
        return
    spellings: dict[str, dict[str, list[Row]]] = {}
    for row in rows:
        if row.path and counts[row.path] > 1:
            spellings.setdefault(row.path, {}).setdefault(row.name, []).append(row)
    for path, rows_by_name in spellings.items():
        meant = {name: os.path.abspath(os.path.join(base, name.replace("\\", "/"))) for name in rows_by_name}
        if len(set(meant.values())) == 1:
            continue
        whole = os.path.abspath(path)
        for name, named in rows_by_name.items():
            for row in named if meant[name] not in (whole, split_suffix(whole)[0]) else ():
                row.path = None
                row.problem = (
                    f"{name[:200]!r} was not found, and another row names {path}; correct one of them"
                )
