"""The instruction set that kernels are compiled for."""

import functools
from dataclasses import dataclass

import llvmlite.binding as llvm
from numba.core.registry import cpu_target

# LLVM sums bytes with sdot wherever the CPU has it.
_SUM_OF_BYTES = """
declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
define i32 @sum(<16 x i8> %bytes) {
  %words = sext <16 x i8> %bytes to <16 x i32>
  %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %words)
  ret i32 %sum
}
"""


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
    return described(*cpu_target.target_context.codegen().magic_tuple())


def described(triple: str, cpu: str, features: str) -> Target:
    """The CPU that LLVM knows by this triple, name and list of features."""
    names = {name[1:] for name in features.split(",") if name.startswith("+")}
    if triple.startswith(("aarch64", "arm64")):
        # On Arm, LLVM leaves dotprod out of the host's features: only the CPU's name implies it.
        machine = llvm.Target.from_triple(triple).create_target_machine(cpu, features)
        has_sdot = "sdot" in machine.emit_assembly(llvm.parse_assembly(_SUM_OF_BYTES))
        names |= {"neon", "dotprod"} if has_sdot else {"neon"}
    return Target(frozenset(names))
