"""PAGE, ALTO and hOCR files among the inputs: their pages and their lines."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from lstmnet.document import Header, Page, files
from lstmnet.errors import InputError
from lstmnet.imaging.page_cache import CachedPage
from lstmnet.lines.folders import Folders
from lstmnet.lines.line import Line
from lstmnet.lines.page_files import open_pages
from lstmnet.lines.page_image import PageImage
from lstmnet.lines.page_lines import OnPage, page_lines
from lstmnet.lines.scans import Scan
from lstmnet.lines.sources.page_images import find_images


@dataclass(slots=True)
class PageFile:
    """A file of which only the headers have been read, so that a whole book of them takes little memory."""

    path: str
    headers: list[Header]  # One for each page.
    images: list[str | None]  # Likewise. None if it was not found.
    left_out: set[int] = field(default_factory=set)  # The pages that another file holds too.

    def read(self) -> list[Page]:
        pages = files.read_pages(self.path)
        if len(pages) != len(self.headers):
            raise InputError("changed while it was being read", "try again")
        return [
            replace(page, image=image, frame=header.frame, header=header)
            for page, image, header in zip(pages, self.images, self.headers, strict=True)
        ]

    def lines(self, transcribed: bool, as_scans: bool = False) -> Iterator[Line]:
        """A page without lines gives an `OnPage`. An unreadable file gives a line with the problem.

        With `as_scans`, a file in which nobody has marked lines yet gives a `Scan` for each page.
        """
        try:
            pages = [page for number, page in enumerate(self.read()) if number not in self.left_out]
        except InputError as problem:
            yield Line(self.path, problem=str(problem))
            return
        book = pages[0].image if len(pages) > 1 and pages[0].image == pages[-1].image else None
        shared = CachedPage(partial(open_pages, book), len(pages)) if book else None
        as_scans = as_scans and not any(any(page.lines) for page in pages)
        for page in pages:
            image = PageImage(page, file=shared if page.image == book else None)
            lines = page_lines(image, transcribed)
            yield from lines
            if not lines:
                yield Scan(image) if as_scans and _may_have_text(page) else OnPage(image)


def _may_have_text(page: Page) -> bool:
    """Not if it has only regions of other kinds, as a plate does, or if we have looked before."""
    is_result = page.header is not None and page.header.is_result
    return any(region.content == "Text" for region in page.regions) or not (page.regions or is_result)


def open_page(path: str, folders: Folders) -> PageFile | None:
    """None for a file of another kind, such as METS or a web page."""
    headers = files.read_headers(path)
    return PageFile(path, *find_images(path, headers, folders)) if headers else None
