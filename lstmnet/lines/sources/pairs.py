"""Line images with their transcriptions beside them."""

from collections.abc import Callable, Iterator

from lstmnet.errors import InputError
from lstmnet.imaging.decoding import IMAGE_SUFFIXES
from lstmnet.imaging.page_cache import CachedPage
from lstmnet.lines.folders import TRANSCRIPTION, Listing, fold, split_suffix
from lstmnet.lines.image_lines import FrameLine
from lstmnet.lines.line import Line
from lstmnet.lines.page_files import ImageFile, OpenFile
from lstmnet.storage import (
    LINE_BREAK,
    MAX_TRANSCRIPTION_BYTES,
    normalized,
    read_text,
)

IMAGE, BOXES, LSTMF, PAGE = "image", ".box", ".lstmf", ".xml"
_PARTNERS = (TRANSCRIPTION, BOXES, LSTMF, PAGE)
# OCRopus's variants of one image, as in X.bin.png, by rank: normalized, binarized, raw. X.png ranks first.
_VARIANTS = {".nrm": 1, ".bin": 2, ".raw": 3}
_IMAGE_RANKS = {suffix: rank for rank, suffix in enumerate(IMAGE_SUFFIXES)}
_USUAL_LISTS = ("metadata.jsonl", "metadata.csv", "labels.csv", "labels.txt", "labels.json", "gt.txt")
_TIFF_SUFFIXES = (".tif", ".tiff")


def without_variant(stem: str) -> str:
    return stem[:-4] if stem[-4:].lower() in _VARIANTS else stem


class LineFiles:
    """The files of one folder, grouped by line: its image, and its .gt.txt, .box or .lstmf file."""

    def __init__(self, listing: Listing, every_format: bool) -> None:
        """With `every_format`, X.png and X.jpg are two lines; without, two variants of one."""
        self._listing = listing
        self._every_format = every_format
        self._names: dict[str, dict[str, str]] = {each: {} for each in _PARTNERS}  # By suffix, then stem.
        self._images: dict[str, str] = {}  # The best variant, by stem.
        self._by_folded_stem: dict[str, dict[str, str]] = {}
        self.likely_list: str | None = None  # A list that is likely to hold the texts.
        for name in listing.files:
            stem, suffix = split_suffix(name)
            if suffix in _IMAGE_RANKS:
                stem = without_variant(stem)
                if (other := self._images.setdefault(stem, name)) is not name:
                    self._images[stem] = min(other, name, key=_rank)
            elif suffix in self._names:
                self._names[suffix].setdefault(without_variant(stem), name)
            elif name.lower() in _USUAL_LISTS:
                self.likely_list = listing.prefix + name
        self._names[IMAGE] = self._images

    def is_best(self, image: str, stem: str) -> bool:
        """Whether `image` is the variant to read."""
        best = self._images.get(without_variant(stem), image)
        return best == image or (self._every_format and stem == without_variant(stem))

    def find(self, stem: str, kind: str) -> str | None:
        """The path of the line's file of one `kind`: a suffix, or IMAGE. Letter case may differ."""
        names, stem = self._names[kind], without_variant(stem)
        name = names.get(stem)
        if name is None and names:
            if kind not in self._by_folded_stem:
                # Where a.png has a.gt.txt, neither belongs to A.png or A.gt.txt.
                taken = self._names[TRANSCRIPTION if kind == IMAGE else IMAGE]
                self._by_folded_stem[kind] = {
                    fold(key): name for key, name in names.items() if key not in taken
                }
            name = self._by_folded_stem[kind].get(fold(stem))
        return name and self._listing.prefix + name


def image_lines(path: str) -> Iterator[Line]:
    """The line in an image file, or the lines in a multi-page TIFF."""
    frames = _frames(path)
    if len(frames) > 1:
        yield from _frame_lines((path,), [None] * len(frames))
    else:
        yield Line(path)


def transcription_rows(path: str) -> list[str]:
    """The lines of text in a .gt.txt file; an empty file has one."""
    text = normalized(read_text(path, MAX_TRANSCRIPTION_BYTES))
    return [row.strip() for row in LINE_BREAK.split(text)] if "\n" in text or "\r" in text else [text]


def transcribed_lines(
    path: str, transcription: str, marked: Callable[[], list[Line]] = list
) -> Iterator[Line]:
    """`marked` gives the lines that a .box or .lstmf file marks on the image, if it has several."""
    paths = (path, transcription)
    try:
        texts = transcription_rows(transcription)
    except InputError as problem:
        yield Line(transcription, None, str(problem), paths)
        return
    if len(texts) == 1:
        yield Line(path, texts[0], None, paths)
        return
    frames = _frames(path)
    if len(texts) == len(frames):
        yield from _frame_lines(paths, list(texts))
    elif lines := marked():
        yield from lines
    else:
        images = "one image" if len(frames) == 1 else f"{len(frames)} images"
        fix = "give one line of text for each image, or PAGE or ALTO for a whole page"
        yield Line(transcription, None, f"has {len(texts)} lines of text for {images}; {fix}", paths)


def _frame_lines(paths: tuple[str, ...], texts: list[str | None]) -> Iterator[Line]:
    file: CachedPage[OpenFile] = CachedPage(lambda: ImageFile(paths[0]), len(texts))
    for frame, text in enumerate(texts):
        line = FrameLine(f"{paths[0]}#{frame + 1}", text, None, paths)
        line.frame, line.file = frame, file
        yield line


def _frames(path: str) -> list[int]:
    try:
        return ImageFile(path).frames if path.lower().endswith(_TIFF_SUFFIXES) else [0]
    except InputError:
        return [0]  # Decoding will say what is wrong.


def _rank(image: str) -> tuple[int, int]:
    stem, suffix = split_suffix(image)
    return _VARIANTS.get(stem[-4:].lower(), 0), _IMAGE_RANKS[suffix]
