"""Undoing the row filters of an 8-bit grey PNG. Each stores a pixel's difference from a prediction."""

from lstmnet.kernels.emit.kernel import kernel
from lstmnet.kernels.emit.memory import Array, spans
from lstmnet.kernels.emit.values import Value, Variable, builder, loop, maximum, minimum, when, where

NONE, SUB, UP, AVERAGE, PAETH = range(5)


@kernel
def unfilter(
    filtered: Array,  # uint8 (height, 1 + width): each row's filter, and its differences
    pixels: Array,  # uint8 (1 + height, width): the first row is zeros, and the image goes below it
) -> None:
    width = pixels.shape[1]
    predictors = {
        SUB: lambda left, above, corner: left,
        AVERAGE: lambda left, above, corner: (left + above) >> 1,
        PAETH: _paeth,
    }
    for y in loop(filtered.shape[0]):
        kind, differences = filtered.row(y)[0], filtered.row(y) + 1
        above, row = pixels.row(y), pixels.row(y + 1)
        with when(kind.equals(NONE)):
            row.copy_from(differences, width)
        with when(kind.equals(UP)):
            for start, lanes in spans(width):
                (row + start).store((differences + start).load(lanes) + (above + start).load(lanes))
        for number, predict in predictors.items():
            with when(kind.equals(number)):
                left, corner = Variable(0), Variable(0)
                for x in loop(width):
                    up = above[x]
                    left.value = (differences[x] + predict(left.value, up, corner.value)) & 255
                    row[x], corner.value = left.value, up


def _paeth(left: Value, above: Value, corner: Value) -> Value:
    """The neighbour nearest to left + above - corner; of equally near ones, the first.

    Each pixel waits for `left`, so that is only compared with bounds that follow from the other two. It wins
    unless it lies between `above` and the point twice as far from `corner` on the other side.
    """
    far = 3 * corner - 2 * above
    low, high, rises = minimum(above, far), maximum(above, far), above > corner
    middle = (3 * corner - above + where(rises, 1, 2)).signed_shift(1)
    other = _pick(left < middle, minimum(above, corner), maximum(above, corner))
    return _pick((left > low) & (left < high), other, left)


def _pick(condition: Value, if_true: Value, if_false: Value) -> Value:
    """Without the mark, LLVM makes a branch of it, which the CPU would often guess wrong."""
    picked = where(condition, if_true, if_false)
    picked.ir.set_metadata("unpredictable", builder().module.add_metadata([]))
    return picked
