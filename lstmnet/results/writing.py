"""Writing readings in the format that was asked for."""

from collections.abc import Iterable

from lstmnet import __version__
from lstmnet.decoding import Reading
from lstmnet.document import Origin
from lstmnet.lines.line import Line
from lstmnet.lines.page_lines import OnPage
from lstmnet.lines.preprocessing import Preprocessing
from lstmnet.recognizer.pages import by_page, recognized_pages
from lstmnet.results.destination import Destination
from lstmnet.results.rows import json_rows, text_rows

PAGE_FORMATS = ("alto", "page", "hocr")
FORMATS = ("text", "json", *PAGE_FORMATS, "pdf")


def write_results(
    results: Iterable[tuple[Line, Reading]],
    format: str,
    destination: Destination,
    preprocessing: Preprocessing | None = None,
    model_name: str = "",
    overwrite_text: bool = False,
) -> None:
    """Write `results` as they come. `overwrite_text` replaces the text that a PDF has."""
    if format == "json":
        destination.write(json_rows(results, preprocessing))
    elif format == "text" and destination.path and destination.path.is_dir():
        _write_text_files(results, destination)
    elif format == "text":
        destination.write(text_rows(results))
    elif format == "pdf":
        from lstmnet.results.pdf import write_pdfs  # It imports pikepdf.

        write_pdfs(recognized_pages(results, preprocessing), destination, overwrite_text)
    else:
        from lstmnet.results.page_files import write_pages  # It imports lxml.

        pages = recognized_pages(results, preprocessing)
        write_pages(pages, format, destination, Origin(__version__, model_name))


def _write_text_files(results: Iterable[tuple[Line, Reading]], destination: Destination) -> None:
    """A page of which nothing could be read gets no file."""
    for first, group in by_page(results):
        of_page = list(group)
        if not all(reading.error for _, reading in of_page):
            source = first.page_image.page.source if isinstance(first, OnPage) else first.source
            path = destination.claim(destination.place(source, ".txt"))
            destination.write(text_rows(of_page, by_region=True), path)
