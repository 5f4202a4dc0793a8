"""Scaling a grey image as Leptonica does, which is how Tesseract scales lines."""

from lstmnet.kernels.emit.kernel import kernel
from lstmnet.kernels.emit.memory import Array, Pointer, Span, spans
from lstmnet.kernels.emit.values import (
    F32,
    F64,
    I8,
    I32,
    I64,
    Value,
    Variable,
    loop,
    maximum,
    minimum,
    when,
    where,
)

_FRACTION_BITS = 4
SUBPIXELS = 1 << _FRACTION_BITS  # Source positions are whole sixteenths of a pixel.


@kernel
def mean_of_boxes(
    plane: Array,  # uint8 (rows, columns)
    average_x: Value,  # 1 or 0
    average_y: Value,
    rounding: Value,  # Added to a box's sum before the division.
    ends: Array,  # int32 (2, width), scratch: the left and right of each box, in subpixels
    column_sums: Array,  # int32 (columns + 3,) zeros: for each column's sum over the rows of a box
    running: Array,  # int64 (columns + 4,) zeros: for the total of those left of each column
    scaled: Array,  # uint8 (height, width)
) -> None:
    """Each output pixel is the mean of a box of the source."""
    (rows, columns), (height, width) = plane.shape, scaled.shape
    lefts, rights, inner_width = ends.row(0), ends.row(1), Variable(0)
    for x in loop(width):
        lefts[x], rights[x], is_inner = _box(x, columns, width, average_x)
        inner_width.value += is_inner

    def sum_before(position: Value) -> Value:
        column = position >> _FRACTION_BITS
        fraction, before = position & (SUBPIXELS - 1), running[column]
        return SUBPIXELS * before + fraction * (running[column + 1] - before)

    for y in loop(height):
        top, bottom, is_inner = _box(y, rows, height, average_y)
        for row in loop(((bottom - 1) >> _FRACTION_BITS) + 1, top >> _FRACTION_BITS):
            weight = minimum(bottom, SUBPIXELS * (row + 1)) - maximum(top, SUBPIXELS * row)
            source = plane.row(minimum(row, rows - 1))
            for span in spans(columns):
                sums = column_sums + span.start
                sums.store(sums.load(span.lanes) + _levels(source, span) * weight)
        total = Variable(0)
        for start in loop(columns, step=4):
            for x in (start + step for step in range(4)):
                total.value += column_sums[x]
                running[x + 1] = total.value
        running[columns + 1] = running[columns] + column_sums[columns - 1]  # The last column is repeated.
        column_sums.fill_bytes(0, 4 * columns)
        boxes, target = inner_width.value * is_inner, scaled.row(y)
        last_right, until = Variable(0), Variable(0)  # `until` is the sum before `last_right`.
        for x in loop(boxes):
            left, right = lefts[x], rights[x]
            with when(left.equals(last_right.value) ^ 1):
                until.value = sum_before(left)
            until_left, until.value, last_right.value = until.value, sum_before(right), right
            box, area = until.value - until_left + rounding, (right - left) * (bottom - top)
            target[x] = minimum((box.to(F64) / area.to(F64)).to(I64), 255)
        for x in loop(width, boxes):
            target[x] = plane.row(top >> _FRACTION_BITS)[lefts[x] >> _FRACTION_BITS]


def _box(index: Value, source: Value, target: Value, averages: Value) -> tuple[Value, Value, Value]:
    """Where a box starts and ends on one axis, and 0 if a single pixel stands for it.

    Along an averaged axis a box ends where the next begins, and one that reaches the last pixel is not
    averaged. Otherwise a box is one pixel long, which is linear interpolation.
    """
    step = ((SUBPIXELS * source).to(F64) / target.to(F64)).to(F32)
    start = minimum((step * index.to(F32)).to(I64), SUBPIXELS * source - 1)
    end = where(averages > 0, (step.to(F64) * (index + 1).to(F64)).to(I64), start + SUBPIXELS)
    return start, end, where(end < SUBPIXELS * (source - 1), 1, 1 - averages)


@kernel
def sharpen_to_columns(
    plane: Array,  # uint8 (height, width)
    radius: Value,  # Of the box blur that is taken away: 1 or 2, or 0 for none.
    levels: Array,  # uint8 (256,): what each level becomes
    sums: Array,  # int32 (width + 2,), scratch
    sharp: Array,  # uint8 (width,), scratch
    result: Array,  # uint8 (width, height)
) -> None:
    """An unsharp mask, which leaves a border of `radius` as it is."""
    height, width = plane.shape
    outer, side = radius - 1, 2 * radius + 1  # `outer` weighs the fourth and fifth row and column.
    inverse_area, gain = 1.0 / (side * side).to(F32), radius.to(F32) * 0.2
    for y in loop(height):
        sharp.copy_from(plane.row(y), width)
        with when((radius > 0) & (y >= radius) & (y < height - radius) & (width > 2 * radius)):
            for span in spans(width):
                a, b, c, d, e = (_levels(plane.row(y + step), span) for step in (-1, 0, 1, -radius, radius))
                (sums + span.start).store(a + b + c + (d + e) * outer)
            for span in spans(width - 2 * radius):
                a, b, c, d, e = ((sums + (span.start + step)).load(span.lanes) for step in range(5))
                pixel, box = _levels(plane.row(y) + radius, span).to(F32), a + b + c + (d + e) * outer
                value = (pixel + gain * (pixel - box.to(F32) * inverse_area) + 0.5).to(I32)
                (sharp + (span.start + radius)).store(minimum(maximum(value, 0), 255).to(I8))
        for start, count in spans(width, (4, 1)):
            for x in (start + step for step in range(count)):
                result.row(x)[y] = levels[sharp[x]]


def _levels(row: Pointer, span: Span) -> Value:
    return (row + span.start).load(span.lanes).to(I32, signed=False)
