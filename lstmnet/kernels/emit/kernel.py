"""Turning an emitter into a compiled, cached function."""

import functools
import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FunctionType
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.numpy_support import as_dtype

from lstmnet.kernels.compiling import jit
from lstmnet.kernels.emit import target
from lstmnet.kernels.emit.memory import Array
from lstmnet.kernels.emit.values import F32, I8, I32, I64, Value, active_builder, builder, call

_FLUSH_DENORMALS = 0x8040  # MXCSR's flush-to-zero and denormals-are-zero bits.


def kernel(emitter: Callable[..., None]) -> Callable[..., None]:
    """Compile `emitter` on first call.

    Positional arguments are C-contiguous arrays and numbers; there is one compilation for each set of
    array types. Keyword arguments are compile-time constants. Nothing checks bounds: callers do.
    """

    @functools.cache
    def specialized(**constants: Any) -> Callable[..., None]:
        # numba keys its cache by name and by this file alone, so the name covers all that shapes the code.
        identity = _source_digest(inspect.getfile(emitter)) + repr(sorted(constants.items()))
        scope = {"__name__": __name__, "_emit": _as_intrinsic(functools.partial(emitter, **constants))}
        function = FunctionType(_entry.__code__, scope, emitter.__name__)
        function.__qualname__ = f"{emitter.__name__}_{hashlib.sha256(identity.encode()).hexdigest()[:12]}"
        return jit(function)

    @functools.wraps(emitter)
    def run(*arguments: Any, **constants: Any) -> None:
        specialized(**constants)(*arguments)

    return run


_emit: Any = None  # Each copy of `_entry` has its own.


def _entry(*arguments: Any) -> None:
    _emit(arguments)


@functools.cache
def _source_digest(file: str) -> str:
    sources = [Path(file), *sorted(Path(__file__).parent.glob("*.py"))]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


def _as_intrinsic(emitter: Callable[..., None]) -> Any:
    def generate(context: Any, ir_builder: ir.IRBuilder, signature: Any, packed: list[ir.Value]) -> Any:
        active_builder.set(ir_builder)
        values = cgutils.unpack_tuple(ir_builder, packed[0])
        with _denormals_flushed():
            emitter(*map(functools.partial(_argument, context), signature.args[0], values))
        return context.get_dummy_value()

    return intrinsic(lambda typing_context, arguments: (types.void(arguments), generate))


def _argument(context: Any, kind: types.Type, value: ir.Value) -> Array | Value:
    if not isinstance(kind, types.Array):
        return Value(value).to(F32 if isinstance(kind, types.Float) else I64)
    if kind.layout != "C":
        raise TypeError("kernels take C-contiguous arrays")
    array = context.make_array(kind)(context, builder(), value)
    shape = [Value(size) for size in cgutils.unpack_tuple(builder(), array.shape)]
    return Array(array.data, as_dtype(kind.dtype), shape)


@contextmanager
def _denormals_flushed() -> Iterator[None]:
    """Denormal floats, which fading gradients are full of, are many times slower on x86."""
    if not target.current().has("sse2"):
        yield
        return
    saved, flushing = (cgutils.alloca_once(builder(), I32) for _ in range(2))

    def control(instruction: str, slot: ir.Value) -> None:
        call(f"llvm.x86.sse.{instruction}", ir.VoidType(), Value(builder().bitcast(slot, I8.as_pointer())))

    control("stmxcsr", saved)
    builder().store((Value(builder().load(saved)) | _FLUSH_DENORMALS).ir, flushing)
    control("ldmxcsr", flushing)
    yield
    control("ldmxcsr", saved)
