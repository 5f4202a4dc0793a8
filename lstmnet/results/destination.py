"""Where results go: stdout, a file, or a folder with a file for each page."""

import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from lstmnet import outputs
from lstmnet.document import PAGE_SUFFIXES
from lstmnet.lines.folders import Folders, fold, split_suffix
from lstmnet.lines.sources.inventory import Inventory
from lstmnet.lines.sources.scans import scan_files
from lstmnet.results.pdf_seal import has_seal
from lstmnet.storage import write_atomically

_FIX = "give -o another file or folder"


class Destination:
    """Neither `inputs` nor `protected` files, such as models, are replaced. Results are of one `format`."""

    def __init__(
        self, path: Path | None, inputs: Iterable[Path], protected: Iterable[Path] = (), format: str = ""
    ) -> None:
        self.path = path
        self._inputs = [Path(each) for each in inputs]
        self._protected = list(protected)
        self._format = format
        self._taken: dict[str, int] = {}

    @cached_property
    def inventory(self) -> Inventory:
        return Inventory(self._inputs, hidden=self.earlier_results)

    @cached_property
    def earlier_results(self) -> list[str]:
        """Those that lie within an input folder. This run replaces them, and must not read them."""
        if self.path is None or self._format not in ("pdf", "page", "alto", "hocr"):
            return []
        real, tops = self.path.resolve(), [folder.resolve() for folder in self._folders]
        if real in tops or not any(map(real.is_relative_to, tops)):
            return []
        listings = Folders().walk(str(self.path)) if self.path.is_dir() else ()
        paths = [listing.prefix + name for listing in listings for name in listing.files] or [str(self.path)]
        return [path for path in paths if Path(path).is_file() and _is_result(path, self._format)]

    def scan_files(self) -> list[str]:
        """The images and PDFs among the inputs, and those that their pages lie on."""
        found = [image for file in self.inventory.pages.values() for image in file.images if image]
        for path in map(str, self._inputs):
            found += scan_files(path, self.inventory.folders) if Path(path).is_dir() else [path]
        return sorted({path for path in found if Path(path).is_file() and path not in self.inventory.pages})

    @property
    def is_folder(self) -> bool:
        return self.path is not None and (self.path.is_dir() or not (self.path.suffix or self.path.exists()))

    def write(
        self,
        chunks: Iterable[bytes],
        path: Path | None = None,
        is_own: Callable[[Path], bool] = lambda _: False,
    ) -> None:
        """Write to `path`, or else to the destination itself."""
        if path := path or self.path:
            with outputs.claim(path, self._inputs_at(path), is_own, _FIX):
                write_atomically(path, chunks)
            return
        sys.stdout.flush()
        is_watched = sys.stdout.isatty()
        for chunk in chunks:
            sys.stdout.buffer.write(chunk)
            if is_watched:
                sys.stdout.buffer.flush()

    def require_not_input(self, path: Path, is_own: Callable[[Path], bool] = lambda _: False) -> None:
        """Refuse early what `write` would."""
        outputs.require_replaceable(path, self._inputs_at(path), is_own, _FIX)

    def place(self, source: str, suffix: str) -> Path:
        """The file in the folder for `source`, which keeps its place below the input folder that it is in."""
        assert self.path is not None
        path = Path(source)
        below = next((path.relative_to(top) for top in self._folders if path.is_relative_to(top)), None)
        if below is None or ".." in below.parts:
            below = Path(path.name)
        stem, extension = split_suffix(below.name)
        _, mark, number = extension.partition("#")  # A page of a TIFF or a PDF.
        return self.path / below.parent / f"{stem}{mark and f'_{number:0>4}'}{suffix}"

    def claim(self, path: Path) -> Path:
        """`path`, with a number if this run has written there already."""
        free = path
        while (key := fold(str(free))) in self._taken:
            self._taken[fold(str(path))] += 1
            free = path.with_stem(f"{path.stem}-{self._taken[fold(str(path))]}")
        self._taken[key] = 1
        return free

    @cached_property
    def _folders(self) -> list[Path]:
        return [path for path in self._inputs if path.is_dir()]

    def _inputs_at(self, path: Path) -> list[Path]:
        """Comparing each of thousands of outputs with each input would take long."""
        return [path] if path.is_file() and _identity(path) in self._identities else []

    @cached_property
    def _identities(self) -> set[tuple[int, int]]:
        """Links and letter case can give one file several names."""
        paths = (*self._inputs, *self._protected, *map(Path, self.inventory.pages))
        return {_identity(path) for path in paths if path.is_file()}


def _is_result(path: str, format: str) -> bool:
    if format == "pdf":
        return has_seal(Path(path))
    from lstmnet.document.files import read_headers

    return path.lower().endswith(PAGE_SUFFIXES) and any(header.is_result for header in read_headers(path))


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
