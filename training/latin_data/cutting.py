"""From clones and folders of lines to line images in the work folder."""

import contextlib
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from PIL import Image

from lstmnet.errors import InputError
from lstmnet.lines.sources import find_lines

from .manifest import LineSet
from .records import is_written, write_lines


def folders_of(line_set: LineSet) -> list[str]:
    """In the work folder: one for each page."""
    return [f"lines/{line_set.name}/{number:03}" for number in range(len(line_set.pages) or 1)]


def cutting_jobs(line_set: LineSet, work: Path, clones: str, corpora: Path) -> list[Callable[[], None]]:
    """What is left to do for this set."""
    left = [
        (number, folder) for number, folder in enumerate(folders_of(line_set)) if not is_written(work, folder)
    ]
    if not left:
        return []
    if not line_set.pages:
        if not (source := corpora / line_set.name / "train").is_dir():
            raise InputError("is missing", "see docs/latin.md", source)
        return [partial(_copy_lines, source, work, left[0][1])]
    clone = clone_of(line_set, clones)
    return [
        partial(_cut_page, clone, line_set.commit, *line_set.pages[number], work, folder)
        for number, folder in left
    ]


def clone_of(line_set: LineSet, clones: str) -> Path:
    owner, name = line_set.repository.split("/")
    clone = Path(clones.format(owner=owner, name=name))
    if not clone.is_dir():
        raise InputError("is missing", f"git clone https://github.com/{line_set.repository} {clone}", clone)
    return clone


def _copy_lines(source: Path, work: Path, folder: str) -> None:
    write_lines(work, folder, _usable_lines(source))


def _cut_page(clone: Path, commit: str, image: str, xml: str, work: Path, folder: str) -> None:
    with checked_out(clone, commit, image, xml) as copy:
        write_lines(work, folder, _usable_lines(copy, image))


@contextlib.contextmanager
def checked_out(clone: Path, commit: str, image: str, xml: str) -> Iterator[Path]:
    """A temporary copy of the XML, with its image beside it."""
    with tempfile.TemporaryDirectory() as scratch:
        for path in map(PurePosixPath, (image, xml)):
            command = ["git", "-C", str(clone), "cat-file", "blob", f"{commit}:{path}"]
            copy = Path(scratch, PurePosixPath(image).stem + path.suffix)
            with copy.open("wb") as file:
                if subprocess.run(command, stdout=file).returncode:
                    raise InputError(f"lacks {path} at commit {commit}", "clone it in full", clone)
        yield copy


def _usable_lines(source: Path, page: str | None = None) -> Iterator[tuple[Image.Image, str, str]]:
    for line in find_lines([source], transcribed=True):
        try:
            yield Image.fromarray(line.image()), page or Path(line.source).name, line.text or ""
        except InputError:
            continue  # It has no text, or no usable outline. The summary counts the lines that each set gave.
