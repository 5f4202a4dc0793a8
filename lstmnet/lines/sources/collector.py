"""Sending each input file to the reader of its format, so that each line is collected once."""

# Paths are strings here, because folders can hold a million files.
# ruff: noqa: PTH112, PTH113, PTH110

import heapq
import os
from collections.abc import Iterable, Iterator
from itertools import islice

from lstmnet.document import PAGE_SUFFIXES
from lstmnet.imaging.decoding import IMAGE_SUFFIXES
from lstmnet.lines.folders import TRANSCRIPTION, Listing, split_suffix
from lstmnet.lines.image_lines import LineOrScan
from lstmnet.lines.line import Line
from lstmnet.lines.page_files import PDF, is_pdf
from lstmnet.lines.scans import scans_in
from lstmnet.lines.sources.foreign import foreign_format, read_start
from lstmnet.lines.sources.inventory import Inventory
from lstmnet.lines.sources.lists import LINE_SUFFIXES, ListFile, Row
from lstmnet.lines.sources.pairs import (
    BOXES,
    IMAGE,
    LSTMF,
    PAGE,
    LineFiles,
    image_lines,
    transcribed_lines,
    without_variant,
)
from lstmnet.lines.sources.tesstrain import box_lines, lstmf_lines

_PARTS_OF_A_LINE = frozenset((*IMAGE_SUFFIXES, TRANSCRIPTION, BOXES, LSTMF))


class LineCollector:
    """With `transcribed`, it collects ground truth; without, images to recognize. See `find_lines`."""

    def __init__(self, inventory: Inventory, transcribed: bool, layout: str) -> None:
        self._layout = "line" if transcribed else layout
        self._books_read: set[str] = set()
        self._inventory = inventory
        self._transcribed = transcribed
        self._named = {*inventory.paths, *inventory.listed}
        self._pages_read: set[str] = set()
        self._line_files_by_folder: dict[str, LineFiles] = {}

    def lines(self, path: str) -> Iterable[Line]:
        if os.path.isdir(path):
            return self._folder(path)
        if not os.path.isfile(path):
            cause = "is not a regular file" if os.path.exists(path) else "does not exist"
            return [Line(path, problem=f"{cause}; check its name")]
        return self._named_file(path)

    def _folder(self, top: str) -> Iterator[Line]:
        listings = list(self._inventory.folders.walk(top))
        yield from _unread_files(listings, LINE_SUFFIXES + (PDF,) * (self._layout != "line"))
        walked = {listing.folder for listing in listings}
        stack = [self._entries(top, walked)]  # Not recursive: folders may nest too deeply for that.
        while stack:
            for found in stack[-1]:
                if isinstance(found, str):
                    stack.append(self._entries(found, walked))
                    break
                yield found
            else:
                stack.pop()

    def _entries(self, folder: str, walked: set[str]) -> Iterator[Line | str]:
        """The lines of one folder, with the paths of its subfolders in their places."""
        listing = self._inventory.folders.listing(folder)
        if listing.problem:
            yield Line(folder, problem=str(listing.problem))
        line_files, subfolders = self._line_files(listing), set(listing.folders)
        for name in heapq.merge(listing.files, listing.folders):
            path = listing.prefix + name
            if name not in subfolders:
                yield from self._file_in_folder(path, name, line_files)
            elif path in walked:
                yield path

    def _file_in_folder(self, path: str, name: str, line_files: LineFiles) -> Iterable[Line]:
        """A file in a folder. A line with several files is read from its image, or else from its .lstmf."""
        stem, suffix = split_suffix(name)
        if suffix in IMAGE_SUFFIXES or (suffix == PDF and self._layout != "line"):
            if self._inventory.is_page_image(path):
                return self._book(path)
            return (
                self._image(path, stem, line_files) if suffix == PDF or line_files.is_best(name, stem) else ()
            )
        if suffix in PAGE_SUFFIXES:
            return self._page(path) if path in self._inventory.pages else ()
        if suffix not in (TRANSCRIPTION, BOXES, LSTMF) or line_files.find(stem, IMAGE):
            return ()
        if suffix == LSTMF:
            return lstmf_lines(path, line_files.find(stem, TRANSCRIPTION))
        is_orphan = self._transcribed and not line_files.find(stem, LSTMF)
        return [_without_image(path, stem)] if is_orphan else ()

    def _named_file(self, path: str) -> Iterable[Line]:
        """A file that the user or a list named. Only these are read as lists."""
        if path in self._inventory.lists:
            return self._list(path, self._inventory.lists[path])
        folder, name = os.path.split(path)
        stem, suffix = split_suffix(name)
        if suffix in PAGE_SUFFIXES:
            return () if path in self._inventory.duplicates else self._page(path)
        if self._inventory.is_page_image(path):
            return self._book(path)
        if suffix not in _PARTS_OF_A_LINE and (problem := foreign_format(path, start := read_start(path))):
            is_scanned = self._layout != "line" and (suffix == PDF or is_pdf(start))
            return scans_in(path) if is_scanned else [Line(path, problem=str(problem))]
        if not self._transcribed and suffix not in (TRANSCRIPTION, BOXES, LSTMF):
            return self._to_read(path)
        if folder not in self._line_files_by_folder:
            self._line_files_by_folder[folder] = self._line_files(self._inventory.folders.listing(folder))
        line_files = self._line_files_by_folder[folder]
        image = line_files.find(stem, IMAGE)
        if image in self._named:  # `folder/*` names all the files of a line.
            return self._file_in_folder(path, name, line_files)
        if suffix == LSTMF:
            return lstmf_lines(path, line_files.find(stem, TRANSCRIPTION))
        if suffix not in (TRANSCRIPTION, BOXES):
            return self._image(path, stem, line_files)
        if image is None:
            return [_without_image(path, stem)]
        if suffix == BOXES:
            return box_lines(path, image, self._transcribed, line_files.find(stem, TRANSCRIPTION))
        if not self._transcribed:
            return self._to_read(image)
        return transcribed_lines(image, path, lambda: _marked_lines(image, stem, line_files))

    def _list(self, path: str, listed: ListFile) -> Iterator[Line]:
        """Each line has the list among its `paths`, and the first also the folders that were searched."""
        if problem := listed.problem or (self._transcribed and listed.text_problem):
            yield Line(path, problem=problem)
            return
        searched = tuple(listed.searched)
        for row in listed.rows:
            for line in self._row(path, row):
                line.paths += searched
                searched = ()
                yield line

    def _row(self, list_path: str, row: Row) -> Iterable[Line]:
        if row.path is None or (row.problem and self._transcribed):
            return [Line(f"{list_path}:{row.number}", row.text, row.problem, (list_path,))]
        if row.text is not None or row.problem:
            return [Line(row.path, row.text, None, (row.path, list_path))]
        return _with_path(self._named_file(row.path), list_path)

    def _line_files(self, listing: Listing) -> LineFiles:
        return LineFiles(listing, every_format=not self._transcribed)

    def _image(self, path: str, stem: str, line_files: LineFiles) -> Iterable[Line]:
        if not self._transcribed:
            return self._to_read(path)
        if transcription := line_files.find(stem, TRANSCRIPTION):
            return transcribed_lines(path, transcription, lambda: _marked_lines(path, stem, line_files))
        if lines := _marked_lines(path, stem, line_files):
            return lines
        likely = line_files.find(stem, PAGE) or line_files.likely_list
        example = f", such as {likely}" if likely else ""
        fix = (
            f"put it in {without_variant(stem)}{TRANSCRIPTION}, or name the list or page that has it{example}"
        )
        return [Line(path, problem=f"has no transcription; {fix}")]

    def _to_read(self, path: str) -> Iterable[Line]:
        """The lines or the pages in an image file or a PDF."""
        if self._layout == "line":
            return image_lines(path)
        if self._layout == "page" or path.lower().endswith(PDF):
            return scans_in(path)
        return map(LineOrScan, image_lines(path))

    def _book(self, path: str) -> Iterator[Line]:
        """The pages of a TIFF or a PDF in order, each from the file that describes it, if one does."""
        described = {} if self._layout == "line" else self._inventory.described_pages(path)
        if not described or (real := os.path.realpath(path)) in self._books_read:
            return
        self._books_read.add(real)
        pages = list(self._to_read(path))
        for frame, page in enumerate(pages if len(pages) > 1 and None not in described else ()):
            for file in described.get(frame, ()):
                yield from self._page_lines(file)
            if frame not in described:
                yield page
        for files in described.values():  # Those that fit no frame.
            for file in files:
                yield from self._page_lines(file)

    def _page(self, path: str) -> Iterable[Line]:
        if listed := self._inventory.workspaces.get(path):
            return (line for each in listed for line in self._named_file(each))
        if path not in self._inventory.pages:
            return [Line(path, problem="is not PAGE, ALTO or hOCR, nor METS that lists any; give the pages")]
        book = self._inventory.book_of(path) if self._layout != "line" else None
        return self._book(book) if book else self._page_lines(path)

    def _page_lines(self, path: str) -> Iterable[Line]:
        if (real := os.path.realpath(path)) in self._pages_read:
            return ()
        self._pages_read.add(real)
        return self._inventory.pages[path].lines(self._transcribed, as_scans=self._layout != "line")


def _with_path(lines: Iterable[Line], path: str) -> Iterator[Line]:
    for line in lines:
        line.paths += (path,)
        yield line


def _unread_files(listings: list[Listing], readable: tuple[str, ...]) -> Iterator[Line]:
    """In a folder with nothing else to read, such as an LMDB database, these must be what was meant."""
    if not any(name.lower().endswith(readable) for listing in listings for name in listing.files):
        paths = (listing.prefix + name for listing in listings for name in listing.files)
        refusals = (Line(path, problem=str(problem)) for path in paths if (problem := foreign_format(path)))
        yield from islice(refusals, 1)


def _marked_lines(image: str, stem: str, line_files: LineFiles) -> list[Line]:
    """The lines that the image's .box or .lstmf file holds, if it has one."""
    transcription = line_files.find(stem, TRANSCRIPTION)
    if boxes := line_files.find(stem, BOXES):
        return box_lines(boxes, image, True, transcription)
    lstmf = line_files.find(stem, LSTMF)
    return lstmf_lines(lstmf, transcription) if lstmf else []


def _without_image(path: str, stem: str) -> Line:
    """The line of a file whose image is missing. It keeps its text, which `eval` counts as errors."""
    is_text = split_suffix(path)[1] == TRANSCRIPTION
    text = next(transcribed_lines(path, path)).text if is_text else None
    return Line(path, text, f"has no image; put {stem}.png beside it, or remove it")
