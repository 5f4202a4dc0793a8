"""Our own model file: one safetensors file, described in docs/model-format.md."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from lstmnet.decoding import Language
from lstmnet.errors import InputError
from lstmnet.formats.checksums import canonical_json, file_checksum
from lstmnet.formats.migration import migrated
from lstmnet.lines.alphabet import Alphabet
from lstmnet.lines.preprocessing import Preprocessing
from lstmnet.models import Model, RecognitionModel, SegmentationModel
from lstmnet.network import Layer, Matrix, Network, Shape, vgsl
from lstmnet.network.fields import UnknownLayerError
from lstmnet.network.network import named_layers
from lstmnet.storage import NATIVE, write_atomically

VERSION = 2

# One entry holds the whole description: safetensors writes several in an order that varies between runs.
_METADATA_KEY = "lstmnet"

Tensors = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class TrainingState:
    """What a checkpoint holds beyond a model. `values` is anything that JSON can store."""

    arrays: Tensors
    values: dict[str, Any]


def write_native(model: Model, path: Path, state: TrainingState | None = None) -> None:
    """Write a model, or with `state` a checkpoint. The same content gives the same bytes."""
    matrices = model.network.matrices
    groups: dict[str, Tensors] = {
        "weights": {name: matrix.values for name, matrix in matrices.items()},
        "scales": {name: matrix.scales for name, matrix in matrices.items() if matrix.scales is not None},
        "state": state.arrays if state else {},
    }
    description: dict[str, Any] = {
        "version": VERSION,
        "kind": "segmentation",
        "spec": stored_spec(model.network, path),
        "history": model.history,
        "state": state.values if state else None,
    }
    if isinstance(model, RecognitionModel):
        groups["language"] = model.language.to_arrays()
        groups["tesseract"] = {name: np.frombuffer(data, np.uint8) for name, data in model.tesseract.items()}
        description |= {
            "kind": "recognition",
            "alphabet": model.alphabet.to_json(),
            "preprocessing": asdict(model.preprocessing),
        }
    # safetensors copies an array's memory as it lies, whatever its strides.
    tensors = {
        f"{group}/{name}": np.asarray(array, order="C")
        for group, arrays in groups.items()
        for name, array in arrays.items()
    }
    description = json.loads(json.dumps(description))  # The checksum is of what a reader will see.
    metadata = {_METADATA_KEY: canonical_json(description | {"crc32": file_checksum(description, tensors)})}
    write_atomically(Path(path), safetensors.numpy.save(tensors, metadata))


def stored_spec(network: Network, path: Path) -> str:
    """The spec, once it is sure to build the same matrices again. A network made in Python might not."""
    try:
        spec = network.spec
        _layers_of(spec, network.matrices, {type(layer) for layer in network.root.walk()})
    except InputError as error:
        raise error.at(path) from error
    return spec


def read_native(path: Path, layers: Iterable[type[Layer]] = ()) -> Model:
    """Read a model, or the model in a checkpoint."""
    return _read(path, layers)[0]


def read_checkpoint(path: Path, layers: Iterable[type[Layer]] = ()) -> tuple[Model, TrainingState]:
    model, state = _read(path, layers)
    if state is None:
        raise InputError("holds a model but no training state", "start a new run from it with --from", path)
    return model, state


def is_checkpoint(path: Path) -> bool:
    return path.suffix.lower() == NATIVE and _read_container(path)[0].get("state") is not None


def _read(path: Path, layers: Iterable[type[Layer]]) -> tuple[Model, TrainingState | None]:
    description, tensors = _read_container(path)
    try:
        description, tensors = migrated(description, tensors)
        if _field(description, "crc32", int) != file_checksum(description, tensors):
            raise InputError("its content does not match its checksum")
        model = _model(description, tensors, layers)
        if description.get("state") is None:
            return model, None
        return model, TrainingState(_group(tensors, "state"), _field(description, "state", dict))
    except UnknownLayerError as error:
        raise error.at(path) from None
    except InputError as error:
        raise _damaged(path, error.cause) from error


def _read_container(path: Path) -> tuple[dict[str, Any], Tensors]:
    """safetensors checks every shape and offset against the size of the file before it allocates."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            text = (file.metadata() or {}).get(_METADATA_KEY)
            if text is None:
                raise InputError("is not an lstmnet model", "give a file that lstmnet wrote", path)
            description = json.loads(text)
            version = description.get("version") if isinstance(description, dict) else None
            if type(version) is not int or version < 1:
                raise _damaged(path, "it states no format version")
            if version > VERSION:
                raise InputError(
                    f"has format version {version}, newer than the {VERSION} that this lstmnet reads",
                    "upgrade lstmnet",
                    path,
                )
            return description, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except InputError:
        raise
    # TypeError and AttributeError: a number type that NumPy lacks.
    except (safetensors.SafetensorError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise _damaged(path, "it is cut short or its header cannot be read") from error


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(f"is damaged ({cause})", "copy or train the model again", path)


def _field(description: dict[str, Any], name: str, kind: type) -> Any:
    if not isinstance(description.get(name), kind):
        raise InputError(f"its {name} is missing")
    return description[name]


def _group(tensors: Tensors, group: str) -> Tensors:
    prefix = f"{group}/"
    return {name.removeprefix(prefix): array for name, array in tensors.items() if name.startswith(prefix)}


def _model(description: dict[str, Any], tensors: Tensors, layers: Iterable[type[Layer]]) -> Model:
    if description.get("kind") not in ("recognition", "segmentation"):
        raise InputError("it is neither a recognition nor a segmentation model")
    history = _field(description, "history", list)
    if not all(isinstance(record, dict) for record in history):
        raise InputError("its history is not a list of records")
    scales = _group(tensors, "scales")
    matrices = {
        name: _matrix(name, each, scales.get(name)) for name, each in _group(tensors, "weights").items()
    }
    network = Network(*_layers_of(_field(description, "spec", str), matrices, layers))
    if description["kind"] == "segmentation":
        return SegmentationModel(network, history)
    alphabet = Alphabet.from_json(_field(description, "alphabet", dict))
    try:
        preprocessing = Preprocessing(**_field(description, "preprocessing", dict))
    except TypeError as error:
        raise InputError("its preprocessing has the wrong settings") from error
    return RecognitionModel(
        network,
        alphabet,
        preprocessing,
        Language.from_arrays(_group(tensors, "language"), alphabet),
        {name: array.tobytes() for name, array in _group(tensors, "tesseract").items()},
        history,
    )


def _layers_of(spec: str, matrices: dict[str, Matrix], layers: Iterable[type[Layer]]) -> tuple[Shape, Layer]:
    """The input shape, and the layers with `matrices` in them."""
    shape, root = vgsl.parse(spec, layers=layers)
    empty = {name: layer.matrix for name, layer in named_layers(root).items()}
    shapes, saved_shapes = (
        {name: each.values.shape for name, each in some.items()} for some in (empty, matrices)
    )
    if shapes != saved_shapes:
        raise InputError("its weights do not fit its spec")
    return shape, root.map_matrices({empty[name]: matrices[name] for name in empty}.__getitem__)


def _matrix(name: str, values: np.ndarray, scales: np.ndarray | None) -> Matrix:
    floats = values if scales is None else scales
    fitting = scales is None or (values.dtype == np.int8 and scales.shape == values.shape[1:])
    if (
        values.ndim != 2
        or not values.size
        or not fitting
        or floats.dtype != np.float32
        or not np.isfinite(floats).all()
    ):
        raise InputError(f"the weights of {name} are neither finite float32 nor int8 with scales")
    return Matrix(values, scales)
