"""Train and run LSTM text-line recognizers on a CPU."""

import importlib
from typing import TYPE_CHECKING, Any

from lstmnet.errors import InputError

if TYPE_CHECKING:
    from lstmnet.correcting import correct
    from lstmnet.decoding import Reading
    from lstmnet.evaluation import Evaluation, evaluate
    from lstmnet.formats.names import installed_models
    from lstmnet.ground_truth.aligning import align
    from lstmnet.ground_truth.auditing import audit
    from lstmnet.ground_truth.codes import synthesize_codes
    from lstmnet.ground_truth.cutting import cut
    from lstmnet.lines.synthesis import synthesize
    from lstmnet.recognizer import Recognizer, load
    from lstmnet.results.api import recognize, segment
    from lstmnet.segmentation import load_finder
    from lstmnet.training import train

__version__ = "0.2.0"
__all__ = [
    "Evaluation",
    "InputError",
    "Reading",
    "Recognizer",
    "align",
    "audit",
    "correct",
    "cut",
    "evaluate",
    "installed_models",
    "load",
    "load_finder",
    "recognize",
    "segment",
    "synthesize",
    "synthesize_codes",
    "train",
]

# Imported on first use, so that `lstmnet --help` does not wait for numba.
_MODULES = {
    "Evaluation": "evaluation",
    "evaluate": "evaluation",
    "Reading": "decoding",
    "Recognizer": "recognizer",
    "align": "ground_truth.aligning",
    "audit": "ground_truth.auditing",
    "correct": "correcting",
    "cut": "ground_truth.cutting",
    "synthesize_codes": "ground_truth.codes",
    "installed_models": "formats.names",
    "load": "recognizer",
    "load_finder": "segmentation",
    "recognize": "results.api",
    "segment": "results.api",
    "synthesize": "lines.synthesis",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name == "network":
        return importlib.import_module(f"{__name__}.network")
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
