"""Choosing the format of a model file: by content to read it, by suffix to write it."""

import contextlib
import tempfile
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from lstmnet.errors import InputError
from lstmnet.formats.names import find_model
from lstmnet.formats.native import is_checkpoint, read_native, stored_spec, write_native
from lstmnet.models import Model, RecognitionModel, SegmentationModel
from lstmnet.network import Layer, Matrix
from lstmnet.storage import MODEL_SUFFIXES, NATIVE, ONNX, TESSERACT, require_writable

READABLE_SUFFIXES = NATIVE, TESSERACT


def read_model(path: str | PathLike[str], layers: Iterable[type[Layer]] = ()) -> RecognitionModel:
    """Read a model that reads text."""
    if not isinstance(model := read_any_model(path, layers), RecognitionModel):
        fix = "give it as --finder, or train it with --task segmentation; to read, use a model such as latin"
        raise InputError("is a line finder, and reads no text", fix, Path(path))
    return model


def read_finder(path: str | PathLike[str], layers: Iterable[type[Layer]] = ()) -> SegmentationModel:
    if not isinstance(model := read_any_model(path, layers), SegmentationModel):
        fix = "give a model from `train --task segmentation`, or leave it out to use the shipped finder"
        raise InputError("reads text, and is not a line finder", fix, Path(path))
    return model


def read_any_model(path: str | PathLike[str], layers: Iterable[type[Layer]] = ()) -> Model:
    """Read one of our models or checkpoints, or one of Tesseract's."""
    path = find_model(path)
    with path.open("rb") as file:
        start = file.read(10)
    suffix = path.suffix.lower()
    # A safetensors file starts with the length of its header, in 8 bytes, and then a JSON object.
    if start[4:] == b'\0\0\0\0{"':
        return read_native(path, layers)
    if suffix == ONNX:
        raise InputError("ONNX is only written, not read", "give the model that it was made from", path)
    if suffix == NATIVE and start[1:4] != b"\0\0\0":  # Tesseract starts with a small count.
        raise InputError("is not a safetensors file", "copy or train the model again", path)
    from lstmnet.formats.tesseract import read_traineddata

    return read_traineddata(path)


def require_suffix(path: Path, suffixes: tuple[str, ...] = MODEL_SUFFIXES) -> str:
    if path.suffix.lower() not in suffixes:
        raise InputError("unknown model format", f"end the name in {' or '.join(suffixes)}", path)
    return path.suffix.lower()


def check_exportable(model: Model, path: Path) -> None:
    """Raise now what writing `model` to `path` would, such as a layer that the format lacks."""
    if require_suffix(path) == NATIVE:
        stored_spec(model.network, path)
        return
    with tempfile.TemporaryDirectory() as folder:
        try:
            write_model(model, Path(folder, path.name))
        except InputError as error:
            raise InputError(error.cause, error.fix, path) from error


def is_conversion(model: Model, path: Path) -> bool:
    """Whether the file holds `model`, perhaps rounded to int8, and so can be made again from it."""
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(InputError):
        write_model(model, trial := Path(folder, path.name))
        if require_suffix(path) == ONNX:
            return trial.read_bytes() == path.read_bytes()
        if is_checkpoint(path):
            return False
        old, new = (read_any_model(each).network.matrices for each in (path, trial))
        return old.keys() == new.keys() and all(_is_rounding(old[name], new[name]) for name in old)
    return False


def _is_rounding(old: Matrix, new: Matrix) -> bool:
    if old.values.shape != new.values.shape or (new.is_int8 and not old.is_int8):
        return False
    tolerance = 0 if old.scales is None else old.scales
    return bool((abs(old.to_float().values - new.to_float().values) <= tolerance).all())


def write_model(model: Model, path: str | PathLike[str]) -> None:
    suffix = require_suffix(path := Path(path))
    require_writable(path)
    if suffix == NATIVE:
        write_native(model, path)
    elif isinstance(model, SegmentationModel):
        raise InputError("only our own format can hold a line finder", f"end the name in {NATIVE}", path)
    elif suffix == TESSERACT:
        from lstmnet.formats.tesseract import write_traineddata

        write_traineddata(model, path)
    else:
        from lstmnet.formats.onnx import write_onnx

        write_onnx(model, path)
