"""Pooling and upsampling. After a convolution, the product's epilogue does the max pooling instead.

`table` is as in `kernels.geometry`. `argmax` holds dx * pool_y + dy.
"""

from collections.abc import Iterator

from lstmnet.kernels.emit.kernel import kernel
from lstmnet.kernels.emit.memory import Array, spans
from lstmnet.kernels.emit.values import F32, I32, Value, Variable, constant, loop, where
from lstmnet.kernels.geometry import Lines


def _windows(table: Array, pool_y: Value, pool_x: Value) -> Iterator[tuple[Value, Value, Value]]:
    """Emit a loop that gives each window's output row, its first input row, and its line's height."""
    lines, row = Lines(table), Variable(0)
    for line in loop(lines.count):
        start, height, width = lines[line]
        for x in loop(width // pool_x):
            for y in loop(height // pool_y):
                yield row.value, start + x * pool_x * height + y * pool_y, height
                row.value += 1


@kernel
def max_pool(values: Array, table: Array, pool_y: Value, pool_x: Value, out: Array, argmax: Array) -> None:
    for row, corner, height in _windows(table, pool_y, pool_x):
        for span in spans(values.shape[1]):
            best, best_place = Variable(values.row(corner)[span]), Variable(constant(0, I32, span.lanes))
            for dx in loop(pool_x):
                for dy in loop(pool_y):
                    candidate = values.row(corner + dx * height + dy)[span]
                    stays = candidate <= best.value  # False for NaN, which must show in the output.
                    stays |= best.value.equals(best.value) ^ 1
                    best.value = where(stays, best.value, candidate)
                    best_place.value = where(stays, best_place.value, dx * pool_y + dy)
            out.row(row)[span] = best.value
            (argmax.row(row) + span.start).store(best_place.value)


@kernel
def max_unpool(deltas: Array, argmax: Array, table: Array, pool_y: Value, pool_x: Value, out: Array) -> None:
    """Fill `out` with the delta where each max was, and zero elsewhere."""
    out.fill_bytes(0, Lines(table).starts[Lines(table).count] * out.shape[1] * out.dtype.itemsize)
    for row, corner, height in _windows(table, pool_y, pool_x):
        for span in spans(deltas.shape[1]):
            delta, best_place = deltas.row(row)[span], (argmax.row(row) + span.start).load(span.lanes)
            for dx in loop(pool_x):
                for dy in loop(pool_y):
                    is_max = best_place.equals(dx * pool_y + dy)
                    out.row(corner + dx * height + dy)[span] = where(is_max, delta, 0.0)


@kernel
def repeat(values: Array, out_table: Array, pool_y: Value, pool_x: Value, out: Array) -> None:
    """Fill each window of `out` with one row of `values`."""
    for row, corner, height in _windows(out_table, pool_y, pool_x):
        for span in spans(values.shape[1]):
            stored = (values.row(row) + span.start).load(span.lanes)
            for dx in loop(pool_x):
                for dy in loop(pool_y):
                    (out.row(corner + dx * height + dy) + span.start).store(stored)


@kernel
def sum_pool(values: Array, table: Array, pool_y: Value, pool_x: Value, out: Array) -> None:
    for row, corner, height in _windows(table, pool_y, pool_x):
        for span in spans(values.shape[1]):
            total = Variable(constant(0, F32, span.lanes))
            for dx in loop(pool_x):
                for dy in loop(pool_y):
                    total.value += values.row(corner + dx * height + dy)[span]
            out.row(row)[span] = total.value
