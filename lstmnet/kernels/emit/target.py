"""The instruction set that kernels are compiled for."""

import functools
from dataclasses import dataclass

from numba.core.registry import cpu_target


@dataclass(frozen=True)
class Target:
    """What a CPU offers, by LLVM's feature names."""

    features: frozenset[str]

    def has(self, *features: str) -> bool:
        return self.features.issuperset(features)

    @property
    def lanes(self) -> int:
        """32-bit values in a vector register."""
        return 16 if self.has("avx512f", "avx512bw") else 8 if self.has("avx2") else 4

    @property
    def registers(self) -> int:
        return 32 if self.lanes == 16 or self.has("neon") else 16

    @property
    def has_bfloat16(self) -> bool:
        return self.lanes == 16 and self.has("avx512bf16")

    @property
    def int8_method(self) -> str:
        """The best way to multiply bytes."""
        if self.lanes == 16:
            return "vnni" if self.has("avx512vnni") else "widen"
        if self.lanes == 8:
            return "vnni" if self.has("avxvnni") else "sign"
        return "sdot" if self.has("neon", "dotprod") else "plain"


@functools.cache
def current() -> Target:
    """This CPU, or the lesser one that NUMBA_CPU_NAME and NUMBA_CPU_FEATURES describe."""
    _, _, features = cpu_target.target_context.codegen().magic_tuple()
    return Target(frozenset(name[1:] for name in features.split(",") if name.startswith("+")))
