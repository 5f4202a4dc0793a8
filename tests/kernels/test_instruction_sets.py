"""Every x86 path that this CPU can run, each in a process of its own, and NEON as far as its assembly."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import llvmlite.binding as llvm
import pytest
from llvmlite import ir

from lstmnet.kernels.emit import target
from lstmnet.kernels.emit.memory import BFLOAT16, FLOAT32, INT8, WORD, Pointer
from lstmnet.kernels.emit.tile import Product, panel_width
from lstmnet.kernels.emit.values import I8, I64, Value, active_builder
from tests.kernels.compact_check import check_int8_product

AVX2 = "sse2 avx avx2 fma"
AVX512 = f"{AVX2} avx512f avx512bw avx512dq avx512vl"
# Features, and the path they should select: lanes, int8 method, native bfloat16.
X86 = {
    "avx512-vnni-bf16": (f"{AVX512} avx512vnni avx512bf16", [16, "vnni", True]),
    "avx512": (AVX512, [16, "widen", False]),
    "avx-vnni": (f"{AVX2} avxvnni", [8, "vnni", False]),
    "avx2": (AVX2, [8, "sign", False]),
    "sse2": ("sse2", [4, "plain", False]),
}


@pytest.mark.parametrize("name", X86)
def test_kernels_are_right_on_each_x86_instruction_set(name):
    features, path = X86[name]
    if not target.current().has(*features.split()):
        pytest.skip(f"this CPU cannot run {name}")
    chosen = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": "+" + features.replace(" ", ",+")}
    done = subprocess.run(
        [sys.executable, "-m", "tests.kernels.compact_check"],
        cwd=Path(__file__).parents[2],
        env=os.environ | chosen,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    native = hashlib.sha256(check_int8_product(29, 1001, 21)).hexdigest()
    assert json.loads(done.stdout) == {"path": path, "int8": native}


@pytest.fixture
def arm():
    """The triple of Linux on Arm, with LLVM ready to compile for it."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return "aarch64-unknown-linux-gnu"


@pytest.mark.parametrize(
    ("cpu", "features", "method"),
    [
        ("neoverse-n1", "+aes,+crc,+fp-armv8,+lse,+neon,-rand,+sha2,-sve", "sdot"),  # As LLVM reports it.
        ("apple-m1", "", "sdot"),
        ("cortex-a72", "+crc,+fp-armv8,+neon", "plain"),
        ("neoverse-n1", "+neon,-dotprod", "plain"),
    ],
)
def test_the_name_of_an_arm_cpu_can_imply_its_dot_product(arm, cpu, features, method):
    described = target.described(arm, cpu, features)
    assert (described.int8_method, described.registers) == (method, 32)


def tile_module(number):
    """A function that runs the tile on (left, right, sums, size)."""
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [I8.as_pointer()] * 3 + [I64]), "tile")
    builder = ir.IRBuilder(function.append_basic_block())
    active_builder.set(builder)
    left, right, sums = (Pointer(argument, WORD) for argument in function.args[:3])
    size = Value(function.args[3])
    rows = {"left": lambda row: left + row * size, "sums": lambda row: sums + row * size}
    Product(number, panel_width(21), right=right, words=size, columns=size, start=rows["sums"], **rows).emit(
        size
    )
    builder.ret_void()
    return llvm.parse_assembly(str(module))


@pytest.mark.parametrize(
    ("features", "number", "instruction"),
    [
        ("+neon,+dotprod", INT8, "sdot"),
        ("+neon,+dotprod", FLOAT32, "fmla"),
        ("+neon,+dotprod", BFLOAT16, "fmla"),
        ("+neon", INT8, "mla"),
    ],
)
def test_the_tile_compiles_to_neon(arm, monkeypatch, features, number, instruction):
    machine = llvm.Target.from_triple(arm).create_target_machine(features=features)
    cpu = target.described(arm, "generic", features)
    monkeypatch.setattr(target, "current", lambda: cpu)
    lines = [line.split() for line in machine.emit_assembly(tile_module(number)).splitlines()]
    vector_instructions = [words[0] for words in lines if len(words) > 1 and words[1].endswith(".4s,")]
    assert vector_instructions.count(instruction) >= 24  # One for each register of sums.
