"""What a model consists of, whichever file it is kept in."""

from dataclasses import dataclass, field
from typing import Any

from lstmnet.decoding import Language
from lstmnet.errors import InputError
from lstmnet.lines.alphabet import Alphabet
from lstmnet.lines.preprocessing import Preprocessing
from lstmnet.network import Network


@dataclass(frozen=True, eq=False)
class ModelParts:
    network: Network
    alphabet: Alphabet
    preprocessing: Preprocessing
    language: Language = field(default_factory=Language)
    # Components of the .traineddata that the model came from, carried along for export.
    tesseract: dict[str, bytes] = field(default_factory=dict)
    # Records of the training log, with step, epoch, seconds, loss and cer.
    history: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        """Kernels check no bounds, so parts that do not fit together must never reach them."""
        given, wanted, output = self.preprocessing, self.network.input_shape, self.network.output_shape
        if wanted.depth != given.channels or wanted.height not in (None, given.height):
            raise InputError(
                f"the network takes lines of height {wanted.height or 'any'} and depth {wanted.depth}, "
                f"but they are prepared at height {given.height} and depth {given.channels}"
            )
        if output.depth != self.alphabet.classes:
            raise InputError(
                f"the network has {output.depth} outputs, but the alphabet {self.alphabet.classes} classes"
            )
