"""What a model consists of, whichever file it is kept in."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from lstmnet.decoding import Language
from lstmnet.errors import InputError
from lstmnet.lines.alphabet import Alphabet
from lstmnet.lines.preprocessing import Preprocessing
from lstmnet.network import Loss, Network, Shape
from lstmnet.network.layers import Upsample


@dataclass(frozen=True, eq=False)
class RecognitionModel:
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
        if any(isinstance(layer, Upsample) for layer in self.network.root.walk()):
            raise InputError("a recognizer cannot hold an Upsample", "leave out the Up term")
        given, wanted = self.preprocessing, self.network.input_shape
        line = Shape(given.height, given.width or None, given.channels)
        if wanted.as_image()[::2] == line[::2]:
            line = wanted._replace(width=line.width)
        if any(size not in (None, actual) for size, actual in zip(wanted, line, strict=True)):
            raise InputError(f"the network takes lines of {wanted}, but they are prepared as {line}")
        try:
            output = self.network.root.output_shape(line)
        except ValueError as error:
            raise InputError(f"the network cannot take lines of {line}: {error}") from error
        if output.depth != self.alphabet.classes:
            raise InputError(
                f"the network has {output.depth} outputs, but the alphabet {self.alphabet.classes} classes"
            )


@dataclass(frozen=True, eq=False)
class SegmentationModel:
    """A line finder: its network turns a grey page into the maps of `segmentation.maps`."""

    MAPS: ClassVar[int] = 10
    STRIDE: ClassVar[int] = 4  # Pixels of the input for each position of the maps, in x and in y.
    TILE: ClassVar[int] = 32  # The sides of the input are multiples of this.

    network: Network
    history: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        # Two sizes, so that a layer which fixes one cannot pass.
        pages = Shape(self.TILE, 2 * self.TILE, 1), Shape(3 * self.TILE, self.TILE, 1)
        try:
            fits = self.network.input_shape == (None, None, 1) and all(map(self._gives_maps, pages))
        except ValueError:
            fits = False
        if not fits or self.network.loss is not Loss.LOGISTIC:
            raise InputError(
                f"a line finder's network must take any page, and reduce it {self.STRIDE} times in x and y",
                f"begin its spec with [1,0,0,1 and end it with O2l{self.MAPS}]",
            )

    def _gives_maps(self, page: Shape) -> bool:
        height, width, depth = self.network.root.output_shape(page)
        return page[:2] == ((height or 0) * self.STRIDE, (width or 0) * self.STRIDE) and depth == self.MAPS


Model = RecognitionModel | SegmentationModel
