"""Reading whatever comes: lines as they are, and pages once their lines have been found."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from typing import TYPE_CHECKING, TypeAlias

from lstmnet.cluster import Cluster
from lstmnet.decoding import DecodingOptions, Reading
from lstmnet.document import Region
from lstmnet.document.outlines import sorted_into
from lstmnet.errors import InputError
from lstmnet.lines.image_lines import LineOrScan
from lstmnet.lines.line import Line
from lstmnet.lines.page_lines import OnPage
from lstmnet.lines.scans import Scan
from lstmnet.recognizer.pipeline import NotALine
from lstmnet.threads import Threads

if TYPE_CHECKING:
    from lstmnet.recognizer.recognizer import Recognizer
    from lstmnet.segmentation import LineFinder

FinderOrPath: TypeAlias = "LineFinder | str | os.PathLike[str] | None"
Result: TypeAlias = tuple[Line, Reading]

# An image of a page's size on which no line is found may be one huge word. A picture reads worse than this.
_SURE_CONFIDENCE, _SURE_LENGTH = 0.8, 3


class _PageReading(Reading):
    """In place of a reading: the regions that were found, and the readings of their lines."""

    __slots__ = ("readings", "regions")

    def __init__(self, source: str, regions: Sequence[Region] = (), readings: Sequence[Reading] = ()) -> None:
        super().__init__(source)
        self.regions, self.readings = regions, readings


def as_finder(finder: FinderOrPath) -> LineFinder:
    from lstmnet.segmentation import load_finder  # Line images need none.

    return load_finder(finder) if finder is None or isinstance(finder, str | os.PathLike) else finder


def read_all(
    recognizer: Recognizer,
    lines: Iterable[Line],
    threads: Threads,
    options: DecodingOptions,
    *,
    finder: FinderOrPath = None,
    overwrite_text: bool = True,
    skip_searchable: bool = False,
    best: int = 1,
    cluster: Cluster | None = None,
) -> Iterator[Result]:
    """Like `Recognizer.stream`, but a scan gives the lines that are found on it, or else an `OnPage`.

    With `skip_searchable`, a page of a PDF that has text is not read. Each rank of a `cluster` reads a share.
    """
    get_finder = cache(partial(as_finder, finder))
    if finder is not None:
        get_finder()  # A wrong name fails now.
    read, right_to_left = recognizer.line_reader(options, best), recognizer.parts.alphabet.right_to_left

    def work(part: Iterable[Line]) -> Iterator[Result]:
        # The first pass only recognizes pages as such, so that each then has a thread to itself.
        results = recognizer.stream(part, threads, options, overwrite_text, best)
        for is_page, run in groupby(results, _is_page):
            if is_page:
                yield from threads.stream(
                    _PageReader(read, get_finder(), right_to_left, skip_searchable), run
                )
            else:
                yield from run

    return _line_by_line((cluster or Cluster()).divide(work, lines, _fingerprint))


def _is_page(result: Result) -> bool:
    return isinstance(result[1], NotALine) and isinstance(result[0], Scan | LineOrScan)


@dataclass(frozen=True)
class _PageReader:
    read: Callable[[Sequence[Line]], list[Reading]]
    finder: LineFinder
    right_to_left: bool
    skip_searchable: bool

    def __call__(self, result: Result) -> Result:
        line = result[0]
        try:
            reading = self._read_page(_scan_of(line))
        except InputError as error:
            return line, Reading(line.source, error=str(error))
        if isinstance(line, LineOrScan) and not reading.readings:
            [whole] = self.read([line.as_line()])
            if not line.has_page_size:  # It passed for several lines, and must not vanish from the rows.
                return line, whole
            if whole.confidence >= _SURE_CONFIDENCE and len(whole.text) >= _SURE_LENGTH:
                return line, whole
        return line, reading

    def _read_page(self, scan: Scan) -> _PageReading:
        if self.skip_searchable and scan.has_text():
            return _PageReading(scan.source)
        grey = scan.pixels()
        regions = self.finder.find(grey, self.right_to_left)
        if regions and not any(scan.page_image.page.lines):
            regions = sorted_into(scan.page_image.to_pixels().regions, regions)
        return _PageReading(scan.source, regions, self.read(scan.with_regions(regions, grey)[1]))


def _line_by_line(results: Iterable[Result]) -> Iterator[Result]:
    for line, reading in results:
        if not isinstance(reading, _PageReading):
            yield line.as_line() if isinstance(line, LineOrScan) else line, reading
            continue
        scan = _scan_of(line)
        if reading.readings:
            yield from zip(scan.with_regions(reading.regions)[1], reading.readings, strict=True)
        elif scan.page_image.page.file in ("", scan.source):
            yield scan, Reading(scan.source, confidence=1.0)
        else:  # The other pages of its file get new files, so this one must not bring the old file along.
            image, _ = scan.with_regions(scan.page_image.to_pixels().regions)
            yield OnPage(image), Reading(scan.source, confidence=1.0)


def _scan_of(line: Line) -> Scan:
    assert isinstance(line, Scan | LineOrScan)
    return line if isinstance(line, Scan) else line.scan


def _fingerprint(lines: list[Line]) -> int:
    """Hosts may keep different files under one name. A few sizes tell, and cost a shared disk little."""
    files = [line.files[0] for line in lines[:: len(lines) // 8 + 1]]
    sizes = [file.stat().st_size for file in files if file.is_file()]
    return zlib.crc32(repr([sizes, [(line.files[0].name, line.text) for line in lines]]).encode())
