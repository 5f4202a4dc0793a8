"""Run-time scalars and vectors, their arithmetic, and control flow."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils

I8, I16, I32, I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
F32, F64 = ir.FloatType(), ir.DoubleType()

active_builder: ContextVar[ir.IRBuilder] = ContextVar("builder")
builder = active_builder.get
Number: TypeAlias = "Value | float"


def _arithmetic(on_integers: str, on_floats: str = "", swap: bool = False) -> Callable[..., "Value"]:
    def operate(self: "Value", other: Number) -> "Value":
        a, b = _matched(other, self) if swap else _matched(self, other)
        if a.is_float:
            return Value(getattr(builder(), on_floats)(a.ir, b.ir, flags=["contract"]))
        return Value(getattr(builder(), on_integers)(a.ir, b.ir))

    return operate


def _comparison(symbol: str) -> Callable[..., "Value"]:
    def compare(self: "Value", other: Number) -> "Value":
        a, b = _matched(self, other)
        return Value((builder().fcmp_ordered if a.is_float else builder().icmp_signed)(symbol, a.ir, b.ir))

    return compare


class Value:
    """A scalar or a vector. Beside a vector, a scalar is repeated; `>>` shifts zeros in."""

    def __init__(self, value: ir.Value) -> None:
        self.ir = value
        self.lanes: int | None = getattr(value.type, "count", None)
        self.element = value.type.element if self.lanes else value.type
        self.is_float = self.element in (F32, F64)

    __add__ = __radd__ = _arithmetic("add", "fadd")
    __mul__ = __rmul__ = _arithmetic("mul", "fmul")
    __sub__, __rsub__ = _arithmetic("sub", "fsub"), _arithmetic("sub", "fsub", swap=True)
    __truediv__, __rtruediv__ = _arithmetic("", "fdiv"), _arithmetic("", "fdiv", swap=True)
    __floordiv__, __mod__ = _arithmetic("sdiv"), _arithmetic("srem")
    __and__, __or__, __xor__ = _arithmetic("and_"), _arithmetic("or_"), _arithmetic("xor")
    __lshift__, __rshift__ = _arithmetic("shl"), _arithmetic("lshr")
    __lt__, __le__, __gt__, __ge__ = (_comparison(symbol) for symbol in ("<", "<=", ">", ">="))
    equals = _comparison("==")
    signed_shift = _arithmetic("ashr")

    def __neg__(self) -> "Value":
        return 0 - self

    def __bool__(self) -> bool:
        raise TypeError("a run-time value has no truth at compile time: use `when` or `where`")

    def to(self, element: ir.Type, signed: bool = True) -> "Value":
        """Convert each lane; floats become integers by truncation."""
        if element == self.element:
            return self
        if element in (F32, F64):
            name = "sitofp" if not self.is_float else "fpext" if element == F64 else "fptrunc"
        elif self.is_float:
            name = "fptosi"
        else:
            name = "trunc" if element.width < self.element.width else "sext" if signed else "zext"
        return Value(getattr(builder(), name)(self.ir, type_of(element, self.lanes)))

    def bits_as(self, element: ir.Type, lanes: int | None = None) -> "Value":
        return Value(builder().bitcast(self.ir, type_of(element, lanes or self.lanes)))

    def splat(self, lanes: int | None) -> "Value":
        if self.lanes or not lanes:
            return self
        first = builder().insert_element(ir.Constant(type_of(self.element, lanes), None), self.ir, I32(0))
        return Value(first).shuffled([0] * lanes)

    def shuffled(self, order: list[int]) -> "Value":
        return Value(builder().shuffle_vector(self.ir, self.ir, type_of(I32, len(order))(order)))

    def lane(self, index: int) -> "Value":
        return Value(builder().extract_element(self.ir, I32(index)))

    def reduce(self, combine: Callable[["Value", "Value"], "Value"]) -> "Value":
        """Fold the lanes into a scalar."""
        assert self.lanes
        if self.lanes == 1:
            return self.lane(0)
        lanes, half = list(range(self.lanes)), self.lanes // 2
        return combine(self.shuffled(lanes[:half]), self.shuffled(lanes[half:])).reduce(combine)


def type_of(element: ir.Type, lanes: int | None) -> ir.Type:
    return ir.VectorType(element, lanes) if lanes else element


def constant(number: Number, element: ir.Type | None = None, lanes: int | None = None) -> Value:
    """A Python number as a value: by default a 64-bit integer or a float32. Values pass through."""
    if isinstance(number, Value):
        return number
    element = element or (I64 if isinstance(number, int) else F32)
    return Value(element(float(number) if element in (F32, F64) else number)).splat(lanes)


def lane_numbers(lanes: int) -> Value:
    return Value(type_of(I32, lanes)(list(range(lanes))))


def _matched(a: Number, b: Number) -> tuple[Value, Value]:
    """Both in one type: that of the vector, else of the float, else of the first value."""
    values = [value for value in (a, b) if isinstance(value, Value)] or [constant(a)]
    lead = max(values, key=lambda value: (value.lanes is not None, value.is_float))
    first, second = (constant(value, lead.element).to(lead.element).splat(lead.lanes) for value in (a, b))
    return first, second


def where(condition: Value, if_true: Number, if_false: Number) -> Value:
    a, b = (value.splat(condition.lanes) for value in _matched(if_true, if_false))
    return Value(builder().select(condition.ir, a.ir, b.ir))


def maximum(a: Number, b: Number) -> Value:
    """The larger; `b` if either is NaN."""
    a, b = _matched(a, b)
    return where(a > b, a, b)


def minimum(a: Number, b: Number) -> Value:
    """The smaller; `b` if either is NaN."""
    a, b = _matched(a, b)
    return where(a < b, a, b)


def call(name: str, result: ir.Type, *arguments: Value) -> Value:
    """Call an LLVM intrinsic."""
    signature = ir.FunctionType(result, [argument.ir.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder().module, signature, name)
    return Value(builder().call(function, [argument.ir for argument in arguments]))


def call_lanewise(name: str, x: Value) -> Value:
    """Call an intrinsic, such as `sqrt`, that LLVM has for every float type."""
    vector = f"v{x.lanes}" if x.lanes else ""
    return call(f"llvm.{name}.{vector}{x.element.intrinsic_name}", x.ir.type, x)


class Variable:
    """A value that changes inside loops. LLVM keeps it in a register."""

    def __init__(self, initial: Number) -> None:
        initial = constant(initial)
        self._slot = cgutils.alloca_once(builder(), initial.ir.type)
        self.value = initial

    @property
    def value(self) -> Value:
        return Value(builder().load(self._slot))

    @value.setter
    def value(self, value: Value) -> None:
        builder().store(value.ir, self._slot)


def loop(stop: Number, start: Number = 0, step: Number = 1) -> Iterator[Value]:
    """Emit `for index in range(start, stop, step)`, for a positive step."""
    bounds = [constant(bound).ir for bound in (start, stop, step)]
    with cgutils.for_range_slice(builder(), *bounds) as (index, _):
        yield Value(index)
    # Kernels are unrolled and vectorized by design; LLVM doing so again only costs compile time.
    module = builder().module
    hints = [module.add_metadata([ir.MetaDataString(module, f"llvm.loop.{hint}")]) for hint in _LOOP_HINTS]
    identity = module.add_metadata([ir.MetaDataString(module, str(len(module.metadata)))])
    identity.operands = (identity, *hints)
    index.incomings[-1][1].terminator.set_metadata("llvm.loop", identity)


_LOOP_HINTS = ("disable_nonforced", "unroll.disable")


def when(condition: Value) -> AbstractContextManager[Any]:
    """Emit `if condition:` around the body of a `with`."""
    return builder().if_then(condition.ir)
