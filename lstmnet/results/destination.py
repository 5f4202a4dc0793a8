"""Where results go: stdout, a file, or a folder with a file for each page."""

import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from lstmnet import outputs
from lstmnet.lines.folders import fold, split_suffix
from lstmnet.lines.sources.inventory import Inventory
from lstmnet.storage import write_atomically

_FIX = "give -o another file or folder"


class Destination:
    def __init__(self, path: Path | None, inputs: Iterable[Path]) -> None:
        self.path = path
        self._inputs = [Path(each) for each in inputs]
        self._taken: dict[str, int] = {}

    @cached_property
    def inventory(self) -> Inventory:
        return Inventory(self._inputs)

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
        paths = (*self._inputs, *map(Path, self.inventory.pages))
        return {_identity(path) for path in paths if path.is_file()}


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
