"""What layers share that give one output for each window of their input."""

from dataclasses import dataclass

from lstmnet.network.io import Shape
from lstmnet.network.layer import Layer, as_window


@dataclass(eq=False)
class Windowed(Layer):
    """One output for each whole (y, x) `window`; what is left over at the edges is dropped."""

    window: tuple[int, int]

    def __post_init__(self) -> None:
        self.window = as_window(self.window)

    def output_shape(self, shape: Shape) -> Shape:
        height, width = (size and size // by for size, by in zip(shape, self.window, strict=False))
        if 0 in (height, width):
            raise ValueError(f"a window of {self.window[0]} x {self.window[1]} does not fit in {shape}")
        return Shape(height, width, shape.depth)
