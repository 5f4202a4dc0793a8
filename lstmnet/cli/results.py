"""Writing the results of `recognize`: which format, and which page goes to which file."""

import contextlib
import json
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby, islice
from pathlib import Path

from lstmnet import __version__
from lstmnet.decoding import Reading
from lstmnet.document import Origin, Page
from lstmnet.errors import InputError
from lstmnet.lines.line import Line
from lstmnet.lines.page_lines import PageLine, strip_rotation
from lstmnet.lines.preprocessing import Preprocessing
from lstmnet.results.destination import Destination
from lstmnet.storage import require_writable

PAGE_FORMATS = ("alto", "page", "hocr")


def write_results(
    results: Iterable[tuple[Line, Reading]],
    format: str,
    output: Path | None,
    inputs: Iterable[Path],
    preprocessing: Preprocessing | None = None,
    model_name: str = "",
) -> None:
    """Write `results` as they come, to `output` or else to stdout. Nothing in `inputs` is replaced."""
    destination = Destination(output, inputs)
    if format == "text":
        destination.write(_row(reading.text) for _, reading in results)
    elif format == "json":
        destination.write(_row(_json(line, reading, preprocessing)) for line, reading in results)
    else:
        from lstmnet.recognizer.pages import recognized_pages

        pages = recognized_pages(results, preprocessing)
        _write_pages(pages, format, destination, Origin(__version__, model_name))


def _row(text: str) -> bytes:
    return f"{text}\n".encode(errors="backslashreplace")  # A file's name need not be valid Unicode.


def _json(line: Line, reading: Reading, preprocessing: Preprocessing | None) -> str:
    fields = reading.to_json()
    if isinstance(line, PageLine) and fields["characters"]:  # Positions in the line become x on the page.
        strip, rotation = line.strip(preprocessing), strip_rotation(preprocessing)
        page_width = line.page_image.size()[0]
        for character in fields["characters"]:
            xs = strip.corners(character["left"], character["right"], rotation)[:, 0].clip(0, page_width)
            character["left"], character["right"] = round(xs.min()), round(xs.max())
    return json.dumps(fields, ensure_ascii=False)


def _write_pages(pages: Iterable[Page], format: str, destination: Destination, origin: Origin) -> None:
    from lstmnet.document import hocr  # Text and JSON need no lxml.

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
    return format != "hocr" and page.header is not None and page.header.format == format


def _by_file(pages: Iterable[Page], format: str) -> Iterator[list[Page]]:
    """The pages of each file to be written. A page that gets a new file is not held back."""
    for file, group in groupby(pages, lambda page: _is_updated(page, format) and page.file):
        if file:
            yield list(group)
        else:
            yield from ([page] for page in group)


def _file_content(pages: list[Page], format: str, folder: Path | None, origin: Origin) -> bytes:
    from lstmnet.document import alto, files, hocr, page_xml

    if format == "hocr":
        return b"".join(hocr.write(pages, folder, origin))
    if not _is_updated(pages[0], format):
        return {"alto": alto, "page": page_xml}[format].write(pages[0], folder, origin)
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
    from lstmnet.document import files

    def typed_texts() -> Iterator[str]:
        for source in sources:
            with contextlib.suppress(InputError):
                yield from files.typed_texts(files.read_pages(source))

    is_result = any(header.is_result for header in files.read_headers(str(path)))
    return is_result and not files.holds_ground_truth(path, typed_texts())
