"""Keeping a large corpus on disk, where later runs find it again. A small one stays in memory.

A cache file is the pixels, the index, lines of JSON, and the sizes of the first two.
"""

import contextlib
import functools
import hashlib
import json
import logging
import operator
import os
import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np
import PIL

from lstmnet.cluster import blocks_of
from lstmnet.lines.folders import Folders
from lstmnet.lines.line import Line
from lstmnet.lines.preprocessing import Preprocessing
from lstmnet.storage import MODEL_SUFFIXES, InUseError, locked, require_writable, write_atomically
from lstmnet.threads import Threads
from lstmnet.training.checkpoint import LOG_SUFFIX
from lstmnet.training.tasks.recognition.corpus import INDEX, Corpus, CorpusReader, Fit, LoadOptions

MEMORY_LIMIT = 200_000_000  # Bytes of pixels: about 8,000 lines.
FOLDER_NAME = "lstmnet-cache"
_SIZES = struct.Struct("<QQ")
_SUFFIX = ".lines"
_OUR_FILES = (_SUFFIX, LOG_SUFFIX, *MODEL_SUFFIXES)  # They may lie among the data.
_LINES_A_ROW = 4096

_log = logging.getLogger("lstmnet")


def load_corpus(options: LoadOptions, beside: Path | None, threads: Threads) -> Corpus:
    """The usable lines of DATA; the others are logged. A cache goes in a folder `beside` the given file."""
    paths = options.data.paths
    if beside is None or not paths:  # Nothing would tell a later run that lines in memory are the same.
        reader = CorpusReader(options, threads, _Watch([]).notice)
        held = functools.reduce(operator.iadd, reader.pixels(), bytearray())
        return reader.corpus(np.frombuffer(held, np.uint8))
    data_name = _short_digest([str(path.absolute()) for path in paths])
    options_name = _short_digest([asdict(options.preprocessing), options.fit.name])
    file, watch = beside.with_name(FOLDER_NAME) / f"{data_name}-{options_name}{_SUFFIX}", _Watch(paths)
    # A resumed run gives as settled what its first start fitted, and so asks by another name.
    settled = options.preprocessing if options.fit is Fit.NOTHING else None
    damage = OSError, ValueError, KeyError, TypeError, struct.error
    for candidate in sorted(file.parent.glob(f"{data_name}-*{_SUFFIX}")) if settled else [file]:
        # Opened once: another run may replace it.
        with contextlib.suppress(*damage), candidate.open("rb") as stream:
            if corpus := _read(stream, watch, settled):
                return corpus
    reader = CorpusReader(options, threads, watch.notice)
    pixels, held = reader.pixels(), bytearray()
    for line in pixels:
        held += line
        if len(held) > MEMORY_LIMIT:
            break
    else:
        return reader.corpus(np.frombuffer(held, np.uint8))
    _log.info("Keeping the prepared lines in %s for later runs; delete it at any time.", file)
    require_writable(file)
    with locked(file, wait=True):
        try:
            write_atomically(file, _content(held, pixels, reader, watch))
        except InUseError as error:  # Another run has the old one mapped.
            file = error.kept
        with file.open("rb") as stream:
            return reader.corpus(_mapped_pixels(stream))


def _short_digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]


@functools.cache
def preparation_digest() -> str:
    """Changes with any of the code that turns files into prepared lines."""
    here, package = Path(__file__).parent, Path(__file__).parents[3]
    sources = [
        path
        for folder in ("document", "imaging", "lines", "text")
        for path in (package / folder).rglob("*.py")
    ]
    sources += [
        *(package / name for name in ("storage.py", "ops/images.py", "kernels/png.py", "kernels/scaling.py")),
        *(here / f"{name}.py" for name in ("cache", "checking", "corpus", "defaults")),
    ]
    return hashlib.sha256(
        b"".join([PIL.__version__.encode(), *map(Path.read_bytes, sorted(sources))])
    ).hexdigest()


class _Watch:
    """Notices a change in any file that a corpus is read from, without opening one."""

    def __init__(self, paths: Sequence[Path]) -> None:
        folders = [str(path) for path in paths if path.is_dir()]
        self.folders_state = 0
        self._covered: set[str] = set()
        for folder in folders:
            for listing in Folders().walk(folder):
                self._covered.add(listing.prefix)
                files = [listing.prefix + name for name in filter(_may_be_data, listing.files)]
                self.folders_state += _state(files) if files else 0
        self.others = {str(path): _state([str(path)]) for path in paths if not path.is_dir()}
        self.skipped: list[str] = []

    def notice(self, line: Line, problem: str | None) -> None:
        """Lists and pages can name files elsewhere, and a skipped line may yet get its partner."""
        for path in line.paths:
            folder = path[: path.rfind(os.sep) + 1]
            if folder not in self._covered:
                for watched in [path, folder or os.curdir + os.sep] if problem else [path]:
                    if watched not in self.others:
                        self.others[watched] = _state([watched])
        if problem:
            self.skipped.append(problem)
            _log.warning("Skipped %s", problem)


def _may_be_data(name: str) -> bool:
    return not (name.endswith(_OUR_FILES) or name.startswith(".") or name == FOLDER_NAME)


def _state(paths: list[str]) -> int:
    """A checksum of the names, sizes and times of files; or of the names in a folder, given with a slash."""
    state = zlib.crc32(os.fsencode("\n".join(paths)))
    for path in paths:
        try:  # A Path, or `suppress`, would cost as much as the call.
            if path.endswith(os.sep):  # Its time changes with each checkpoint that is saved there.
                names = sorted(filter(_may_be_data, os.listdir(path)))  # noqa: PTH208
                state = zlib.crc32(os.fsencode("\n".join(names)), state % 2**32)
                continue
            status = os.stat(path)  # noqa: PTH116
        except OSError:
            continue
        state = hash((state, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return state


def _content(held: bytearray, rest: Iterator[bytes], reader: CorpusReader, watch: _Watch) -> Iterator[bytes]:
    size = len(held)
    yield held  # type: ignore[misc]
    held.clear()
    for line in rest:
        size += len(line)
        yield line
    corpus = reader.corpus(np.empty(0, np.uint8))
    yield corpus.index.tobytes()
    header = {
        "code": preparation_digest(),
        "preprocessing": asdict(corpus.preprocessing),
        "state": watch.folders_state + sum(watch.others.values()),
        "others": list(watch.others),
        "skipped": watch.skipped,
    }
    for row in chain([header], blocks_of(zip(corpus.texts, corpus.sources, strict=True), _LINES_A_ROW)):
        yield json.dumps(row).encode() + b"\n"
    yield _SIZES.pack(size, len(corpus))


def _sizes(stream: BinaryIO) -> tuple[int, int]:
    stream.seek(-_SIZES.size, os.SEEK_END)
    return _SIZES.unpack(stream.read())


def _mapped_pixels(stream: BinaryIO) -> np.ndarray:
    return np.asarray(np.memmap(stream, np.uint8, "r", shape=_sizes(stream)[0]))


def _read(stream: BinaryIO, watch: _Watch, settled: Preprocessing | None) -> Corpus | None:
    size, count = _sizes(stream)
    if size + count * INDEX.itemsize > stream.tell():
        return None
    stream.seek(size)
    index = np.frombuffer(stream.read(count * INDEX.itemsize), INDEX)
    header = json.loads(stream.readline())
    preprocessing = Preprocessing(**header["preprocessing"])
    if header["code"] != preparation_digest() or settled not in (None, preprocessing):
        return None
    if header["state"] != watch.folders_state + sum(_state([path]) for path in header["others"]):
        return None
    texts: list[str] = []
    sources: list[str] = []
    while len(texts) < count:
        more_texts, more_sources = zip(*json.loads(stream.readline()), strict=True)
        texts += more_texts
        sources += more_sources
    for problem in header["skipped"]:
        _log.warning("Skipped %s", problem)
    return Corpus(preprocessing, _mapped_pixels(stream), index, texts, sources)
