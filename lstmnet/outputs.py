"""The one rule for what a command may write: over nothing that the user would miss, and one run at a time."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from lstmnet.errors import InputError
from lstmnet.imaging.decoding import IMAGE_SUFFIXES
from lstmnet.lines.folders import TRANSCRIPTION, split_suffix
from lstmnet.lines.sources.lists import is_ground_truth
from lstmnet.lines.sources.pairs import BOXES, LSTMF
from lstmnet.storage import MAX_LIST_BYTES, MODEL_SUFFIXES, locked, read_text, require_writable

_TRANSCRIPTION_SUFFIXES = (TRANSCRIPTION, BOXES, LSTMF)
_NO_RESULT = "data that is no result of this command"
_SAMPLED_BYTES = 4096


@contextlib.contextmanager
def claim(
    path: Path,
    inputs: Iterable[Path | None] = (),
    is_own: Callable[[Path], bool] = lambda _: False,
    fix: str = "give the output another name",
) -> Iterator[None]:
    """Refuse before the work what would fail or destroy something after it, and keep other runs off `path`.

    `is_own` tells that an existing file is an earlier result of this same work, or that --force was given.
    """
    require_writable(path)
    with locked(path):
        require_replaceable(path, inputs, is_own, fix)
        yield


def require_folder(path: Path) -> None:
    """It need not exist yet."""
    if os.path.lexists(path) and not path.is_dir():
        raise InputError("is not a folder", "give -o the name of a folder", path)


def require_replaceable(
    path: Path,
    inputs: Iterable[Path | None] = (),
    is_own: Callable[[Path], bool] = lambda _: False,
    fix: str = "give the output another name",
) -> None:
    if not os.path.lexists(path):
        return
    if not path.is_file():  # Renaming would replace a device or a broken link.
        raise InputError("is not a regular file", "give the output another name", path)
    # Links and letter case can give one file several names.
    if any(each and each.exists() and path.samefile(each) for each in inputs):
        raise InputError("is also an input, which is never replaced", "give the output another name", path)
    if not is_own(path) and (content := _valuable_content(path)):
        raise InputError(f"already exists, and holds {content}", fix, path)


def _valuable_content(path: Path) -> str | None:
    suffix = split_suffix(path.name)[1]
    with path.open("rb") as file:
        start = file.read(_SAMPLED_BYTES)
    if suffix in IMAGE_SUFFIXES:
        return "an image"
    if suffix in _TRANSCRIPTION_SUFFIXES:
        return "ground truth"
    if suffix in MODEL_SUFFIXES:
        return "a model"
    if b"\0" in start or start.startswith(b"%PDF"):
        return _NO_RESULT
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        from lstmnet.document.files import holds_ground_truth, read_headers

        if holds_ground_truth(path):
            return "ground truth"
        return _NO_RESULT if suffix == ".xml" and not read_headers(str(path)) else None  # METS, TEI.
    if path.stat().st_size > MAX_LIST_BYTES:
        return None
    try:
        content = read_text(str(path), MAX_LIST_BYTES)
    except InputError:  # All our results are UTF-8.
        return _NO_RESULT
    return "ground truth" if is_ground_truth(str(path), content) else None
