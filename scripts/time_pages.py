"""Print the lines a second at which one thread reads pages, or loads them for training. For benchmark.py.

Usage: time_pages.py recognize|load MODEL FOLDER. It runs with every version of lstmnet.
"""

import contextlib
import logging
import sys
import tempfile
import time
from pathlib import Path

import lstmnet
from lstmnet.lines.sources import find_lines


class Loaded(BaseException):
    pass


class StopWhenLoaded(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage().startswith("Training ["):
            raise Loaded


def load() -> None:
    with tempfile.TemporaryDirectory() as output, contextlib.suppress(Loaded):
        start = "none" if hasattr(lstmnet, "installed_models") else None  # Version 0.1 has no base model.
        lstmnet.train(folder, Path(output, "model.safetensors"), start=start, threads=1)


def recognize() -> None:
    assert any([reading.text for reading in model.recognize_files(folder, threads=1)])  # noqa: C419


def seconds() -> float:
    start = time.perf_counter()
    {"load": load, "recognize": recognize}[work]()
    return time.perf_counter() - start


work, model, folder = sys.argv[1], lstmnet.load(sys.argv[2]).to_int8(), sys.argv[3]
logging.getLogger("lstmnet").setLevel(logging.INFO)
logging.getLogger("lstmnet").addHandler(StopWhenLoaded())
print(sum(1 for _ in find_lines([folder], transcribed=False)) / min(seconds() for _ in range(3)))
