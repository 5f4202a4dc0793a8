"""Pages and lines as JPEG, since browsers show neither TIFF nor a page of a PDF."""

import functools
import io
import threading

import numpy as np
from PIL import Image

from lstmnet.correcting.session import Session
from lstmnet.errors import InputError
from lstmnet.lines.page_image import PageImage
from lstmnet.lines.page_lines import PageLine

_LARGEST_PAGE, _LARGEST_LINE = (3000, 3000), (4000, 400)
_KEPT_PAGES = 3


class Pictures:
    """A page is decoded once for all its lines, however often its file is rewritten."""

    def __init__(self, session: Session) -> None:
        self._session, self._decoding = session, threading.Lock()
        self._decoded = functools.lru_cache(_KEPT_PAGES)(lambda number: self._image(number).peek(colour=True))

    def page(self, number: int) -> bytes:
        return _jpeg(self._pixels(number), _LARGEST_PAGE)

    def line(self, number: int, key: str) -> bytes:
        for entry in self._session.load(number)[0]:
            if entry.key == key:
                if isinstance(entry.line, PageLine):
                    return _jpeg(entry.line.strip().cut(self._pixels(number)), _LARGEST_LINE)
                return _jpeg(entry.line.image(), _LARGEST_LINE)
        raise InputError("the line is gone")

    def _pixels(self, number: int) -> np.ndarray:
        with self._decoding:
            return self._decoded(number)

    def _image(self, number: int) -> PageImage:
        if (image := self._session.load(number)[1]) is None:
            raise InputError("line images lie on no page")
        return image


def _jpeg(pixels: np.ndarray, largest: tuple[int, int]) -> bytes:
    image, content = Image.fromarray(pixels), io.BytesIO()
    factor = max(-(-side // limit) for side, limit in zip(image.size, largest, strict=True))
    image.reduce(factor).save(content, "JPEG", quality=88)
    return content.getvalue()
