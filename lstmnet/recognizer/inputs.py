"""The images and ground truth that a Python caller hands over, as lines."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice, tee
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from PIL import Image

from lstmnet.errors import InputError
from lstmnet.lines.images import Picture, as_pixels, content_of, name_of
from lstmnet.lines.line import Line
from lstmnet.lines.scans import scans_in
from lstmnet.storage import LINE_BREAK, normalized

FilePath: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = FilePath | Iterable[FilePath] | Iterable[tuple[Picture, str]] | None


def as_paths(paths: FilePath | Iterable[FilePath]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))


class GroundTruth:
    """Transcribed lines: those in some `paths`, or else pairs of (image, text), which are read only once."""

    def __init__(self, data: Data) -> None:
        try:
            items: Iterator[Any] = iter(
                [data] if isinstance(data, str | os.PathLike) else () if data is None else data
            )
        except TypeError:
            raise _not_data(data) from None
        first = list(islice(items, 1))
        self._pairs = chain(first, items) if first and not isinstance(first[0], str | os.PathLike) else None
        self.paths = [] if self._pairs else list(map(_as_path, chain(first, items)))
        self._begun: Iterator[Line] | None = None

    def __bool__(self) -> bool:
        return bool(self.paths or self._pairs)

    def __str__(self) -> str:
        return str(self.paths[0]) if self.paths else "data"

    def first_texts(self, count: int) -> list[str]:
        """Those of the first lines, which the next call of `lines` still gives."""
        lines = self.lines()
        first = list(islice(lines, count))
        self._begun = chain(first, lines)
        return [line.text for line in first if line.text]

    def lines(self) -> Iterator[Line]:
        from lstmnet.lines.sources import find_lines

        begun, self._begun = self._begun, None
        if begun:
            return begun
        return _pair_lines(self._pairs) if self._pairs else find_lines(self.paths, transcribed=True)


def _pair_lines(pairs: Iterator[Any]) -> Iterator[Line]:
    for_images, for_texts = tee(map(_as_pair, pairs))
    for line, (_, text) in zip(as_lines(image for image, _ in for_images), for_texts, strict=True):
        line.text = normalized(text)
        if LINE_BREAK.search(line.text):
            line.text, line.problem = None, "has a text of several lines; give one line for each image"
        yield line


def _as_pair(item: Any) -> tuple[Picture, str]:
    if not (isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[1], str)):
        raise _not_data(item)
    return item[0], item[1]


def _as_path(item: Any) -> Path:
    if not isinstance(item, str | os.PathLike):
        raise _not_data(item)
    return Path(item)


def _not_data(item: object) -> InputError:
    return InputError(
        f"cannot use this {type(item).__name__}", "give only paths, or only pairs of (image, text)", "data"
    )


def as_lines(images: Iterable[Picture]) -> Iterator[Line]:
    """Files are named by their paths, other images by their positions."""
    # Two threads must not read one open file, or one Pillow image, which decodes on first use.
    locks: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)
    for position, image in enumerate(images):
        source = name_of(image, f"image {position}")
        if isinstance(image, str | os.PathLike):
            yield _File(source)
        elif isinstance(images, Sequence):
            yield _InMemory(source, image, locks[id(image)])
        else:
            # An iterator may close or reuse its image at the next step, as Pillow's ImageSequence does.
            try:
                yield _InMemory(source, _pixels(image).copy(), threading.Lock())
            except InputError as problem:
                yield Line(source, problem=str(problem))


def as_pages(inputs: Iterable[Picture], layout: str) -> Iterator[Line]:
    """The lines and scans in the files among `inputs`. An image or a PDF in memory is always scans."""
    from lstmnet.lines.sources import find_lines

    numbered = enumerate(inputs)
    for are_paths, group in groupby(numbered, lambda each: isinstance(each[1], str | os.PathLike)):
        if are_paths:
            paths = [_as_path(path) for _, path in group]
            yield from find_lines(paths, transcribed=False, blank_pages=True, layout=layout)
            continue
        for position, image in group:
            name = name_of(image, f"image {position}")
            try:
                yield from scans_in(name, content_of(image) or Image.fromarray(_pixels(image)))
            except InputError as problem:
                yield Line(name, problem=str(problem))


class _File(Line):
    __slots__ = ()

    def _pixels(self) -> np.ndarray:
        try:
            return super()._pixels()
        except InputError:
            if self.source.lower().endswith((".xml", ".pdf")) or self.files[0].is_dir():
                raise InputError("is not one line image", "use recognize_files or recognize_pages") from None
            raise


class _InMemory(Line):
    __slots__ = ("_image", "_lock")

    def __init__(self, source: str, image: Picture, lock: threading.Lock) -> None:
        super().__init__(source)
        self._image, self._lock = image, lock

    def _pixels(self) -> np.ndarray:
        with self._lock:
            return _pixels(self._image)


def _pixels(image: Picture) -> np.ndarray:
    try:
        return as_pixels(image)
    except InputError as error:
        raise InputError(error.cause, error.fix) from error
