"""Roughly where in an edition each line of a page lies, by edit distance.

A line either matches a span of the edition, or is skipped. The next line goes on where it ended, or jumps
anywhere at a fixed cost. So either side may lack passages, and the lines may be in another order.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lstmnet.cluster import blocks_of
from lstmnet.ground_truth.edition import Edition, codes_of

# Costs are in edits. Unrelated texts differ in about 0.75 of their characters.
_SKIP_COST, _SKIP_COST_A_CHARACTER = 2, 0.55
_JUMP_COST, _FIRST_JUMP_COST = 10, 4
_BLOCK_LINES = 64  # Matched together. Time grows with the square of this.
_MAX_LINE_LENGTH = 2000
# A cell of the table holds its cost above the column that it came from, so one minimum chooses both.
_ONE_EDIT = 1 << 32


class Span(NamedTuple):
    start: int  # In the edition's text.
    end: int
    edits: int  # Between that text and the reading.

    @property
    def length(self) -> int:
        return self.end - self.start

    @property
    def agreement(self) -> int:
        """How many more characters agree than differ."""
        return self.length - 2 * self.edits


def place(readings: Sequence[str], edition: Edition, expected: int = 0) -> list[Span | None]:
    """None for a line that the edition seems to lack. The first line is `expected` at that position."""
    spans: list[Span | None] = []
    for block in blocks_of(readings, _BLOCK_LINES):
        expected = next((span.end for span in reversed(spans) if span), expected)
        spans += _place_block(block, edition, expected)
    return _without_rivals(spans)


def _place_block(readings: Sequence[str], edition: Edition, expected: int) -> list[Span | None]:
    """Column j of the table lies before `positions[j]`, and the last column after them all."""
    positions = edition.likely_positions(readings, expected)
    codes, columns = edition.codes[positions], np.arange(len(positions) + 1)
    # Pages often come in another order than the edition's, so the first jump is cheap.
    costs, steps = _FIRST_JUMP_COST * (columns != np.searchsorted(positions, expected)), {}
    for number, reading in enumerate(readings):
        if not 0 < len(reading) <= _MAX_LINE_LENGTH:
            continue
        entries = _with_deletions(costs * _ONE_EDIT + columns)
        entries = np.minimum(entries, entries.min() + _JUMP_COST * _ONE_EDIT)
        entry_costs, previous_ends = np.divmod(entries, _ONE_EDIT)
        skipped = costs + _SKIP_COST + round(_SKIP_COST_A_CHARACTER * len(reading))
        matched, starts = np.divmod(_matched(reading, codes, entry_costs * _ONE_EDIT + columns), _ONE_EDIT)
        steps[number] = matched < skipped, starts, previous_ends, matched - entry_costs[starts]
        costs = np.minimum(matched, skipped)

    spans: list[Span | None] = [None] * len(readings)
    column = int(costs.argmin())
    for number, (is_matched, starts, previous_ends, edits) in reversed(steps.items()):
        if is_matched[column]:
            first = starts[column]
            # The positions have gaps, and no line lies across one.
            if first < column and positions[column - 1] - positions[first] == column - 1 - first:
                spans[number] = Span(
                    int(positions[first]), int(positions[column - 1]) + 1, int(edits[column])
                )
            column = previous_ends[first]
    return spans


def _matched(reading: str, codes: np.ndarray, row: np.ndarray) -> np.ndarray:
    """The row of the table after the line and the space that follows it."""
    for code in codes_of(reading + " "):
        below = row + _ONE_EDIT
        np.minimum(below[1:], np.where(codes == code, row[:-1], below[:-1]), out=below[1:])
        row = _with_deletions(below)
    return row


def _with_deletions(row: np.ndarray) -> np.ndarray:
    """Each cell may also be reached from the left, by passing over characters of the edition."""
    ramp = np.arange(0, len(row) * _ONE_EDIT, _ONE_EDIT)
    return np.minimum.accumulate(row - ramp) + ramp


def _without_rivals(spans: list[Span | None]) -> list[Span | None]:
    """Where two lines claim the same text, the one that matches worse only resembles it."""
    holder: tuple[Span, int] | None = None
    for span, number in sorted((span, number) for number, span in enumerate(spans) if span):
        if holder and 2 * (min(holder[0].end, span.end) - span.start) > min(holder[0].length, span.length):
            holder, loser = sorted((holder, (span, number)), key=lambda each: -each[0].agreement)
            spans[loser[1]] = None
        else:
            holder = span, number
    return spans
