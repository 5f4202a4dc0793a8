"""A layer's weights."""

import numpy as np

from lstmnet.kernels.emit.memory import FLOAT32, INT8
from lstmnet.kernels.emit.queue import flush
from lstmnet.kernels.packing import Layout, allocate_packed, pack


class Matrix:
    """`values` is (inputs + 1, outputs), the last row being the bias.

    It is float32, or int8 with one of `scales` for each output: a real weight is value * scale.
    Kernels read packed copies, so call `refresh` after changing `values` in place.
    """

    def __init__(self, values: np.ndarray, scales: np.ndarray | None = None) -> None:
        self.values = np.require(values, FLOAT32 if scales is None else INT8, ["C", "W"])
        self.scales = None if scales is None else np.array(scales, FLOAT32)
        self.frozen = False
        if self.scales is not None:
            self.values = np.maximum(self.values, -127)  # Some int8 instructions cannot negate -128.
        self._packed: dict[Layout, np.ndarray] = {}

    @classmethod
    def zeros(cls, inputs: int, outputs: int) -> "Matrix":
        return cls(np.zeros((inputs + 1, outputs), FLOAT32))

    @property
    def is_int8(self) -> bool:
        return self.scales is not None

    @property
    def layouts(self) -> int:
        """How many packed copies there are."""
        return len(self._packed)

    def to_float(self) -> "Matrix":
        return Matrix(self.values.copy() if self.scales is None else self.values * self.scales)

    def to_int8(self) -> "Matrix":
        if self.is_int8:
            return self
        scales = np.abs(self.values).max(axis=0) / 127
        return Matrix(np.rint(self.values / np.where(scales > 0, scales, 1)), scales)

    def packed(self, layout: Layout) -> np.ndarray:
        if layout not in self._packed:
            packed = allocate_packed(layout)
            pack(self.values, self.scales, layout, packed)
            flush()  # Other threads may read it at once.
            self._packed[layout] = packed
        return self._packed[layout]

    def refresh(self) -> None:
        """Bring the packed copies up to date with `values`."""
        for layout, packed in self._packed.items():
            pack(self.values, self.scales, layout, packed)
