"""Writing pages as PAGE, ALTO or hOCR: which page goes to which file."""

import contextlib
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby, islice
from pathlib import Path

from lstmnet.document import Origin, Page, alto, files, hocr, page_xml
from lstmnet.errors import InputError
from lstmnet.results.destination import Destination
from lstmnet.storage import require_writable

OWN_FORMAT = "own"  # PAGE and ALTO stay what they are, and any other page becomes PAGE.


def write_pages(pages: Iterable[Page], format: str, destination: Destination, origin: Origin) -> None:
    sources = destination.inventory.pages
    if not destination.is_folder:
        path = destination.path
        if format == "hocr":
            content = hocr.write(pages, path and path.parent, origin)
        else:
            content = _only_file(pages, format, path, origin)
        destination.write(content, is_own=partial(_is_earlier_result, sources))
        return
    suffix = ".hocr" if format == "hocr" else ".xml"
    for source in sources:
        destination.require_not_input(
            destination.place(source, suffix), partial(_is_earlier_result, [source])
        )
    require_writable(destination.place("any", suffix))
    for group in _by_file(pages, format):
        first = group[0]
        path = destination.claim(
            destination.place(first.file if _is_updated(first, format) else first.source, suffix)
        )
        is_own = partial(_is_earlier_result, [first.file] if first.file else [])
        destination.write([_file_content(group, format, path.parent, origin)], path, is_own)


def _is_updated(page: Page, format: str) -> bool:
    """A page that came as PAGE or ALTO keeps its own file, if it is to stay in that format."""
    return (
        page.header is not None
        and page.header.format != "hocr"
        and format in (page.header.format, OWN_FORMAT)
    )


def _by_file(pages: Iterable[Page], format: str) -> Iterator[list[Page]]:
    """The pages of each file to be written. A page that gets a new file is not held back."""
    for file, group in groupby(pages, lambda page: _is_updated(page, format) and page.file):
        if file:
            yield list(group)
        else:
            yield from ([page] for page in group)


def _file_content(pages: list[Page], format: str, folder: Path | None, origin: Origin) -> bytes:
    if format == "hocr":
        return b"".join(hocr.write(pages, folder, origin))
    if not _is_updated(pages[0], format):
        return (alto if format == "alto" else page_xml).write(pages[0], folder, origin)
    try:
        return files.update(pages[0].file, *pages, folder=folder, origin=origin)
    except InputError as problem:
        raise problem.at(pages[0].file) from problem


def _only_file(pages: Iterable[Page], format: str, path: Path | None, origin: Origin) -> Iterator[bytes]:
    groups = list(islice(_by_file(pages, format), 2))
    if len(groups) > 1:
        cause = f"is a second page, but {format.upper()} holds one"
        raise InputError(cause, "give -o a folder", groups[1][0].source)
    if not groups:
        raise InputError(
            "nothing to write, as no image could be read", "see the causes above", path or "stdout"
        )
    yield _file_content(groups[0], format, path and path.parent, origin)


def _is_earlier_result(sources: Iterable[str], path: Path) -> bool:
    """Whether `path` is an untouched result of ours, whose typed lines the files in `sources` have too."""

    def typed_texts() -> Iterator[str]:
        for source in sources:
            with contextlib.suppress(InputError):
                yield from files.typed_texts(files.read_pages(source))

    is_result = any(header.is_result for header in files.read_headers(str(path)))
    return is_result and not files.holds_ground_truth(path, typed_texts())
