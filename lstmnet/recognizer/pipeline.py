"""The one path from line images to readings, which recognition, evaluation and validation all take."""

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from lstmnet.cluster import blocks_of
from lstmnet.decoding import Frames, Reading
from lstmnet.errors import InputError, NotALineError
from lstmnet.lines.line import Line
from lstmnet.lines.preprocessing import PreparedLine
from lstmnet.recognizer.batches import Predictor, cut_batches
from lstmnet.threads import Threads

Item = TypeVar("Item")
Result = TypeVar("Result")
Decode = Callable[[Sequence[Frames], str], Reading]  # Takes each model's frames, and the source.

# Enough to find lines of similar width for each batch, yet few enough to keep all threads busy to the end.
CHUNK_LINES = 24
_GRAINY_BLANK = 0.9  # The confidence that paper is blank, when its grain may hide the faintest ink.


class NotALine(Reading):
    """In place of a reading: the image is a page."""

    __slots__ = ()


def in_chunks(
    work: Callable[[Sequence[Item]], Iterable[Result]], items: Iterable[Item], threads: Threads
) -> Iterator[Result]:
    """One result for each item, in order. Only a few chunks for each thread are held at a time."""

    def chunks() -> Iterator[list[Item]]:
        for block in blocks_of(items, CHUNK_LINES * threads.count):
            yield from blocks_of(block, math.ceil(len(block) / threads.count))

    for results in threads.stream(work, chunks()):
        yield from results


def read_lines(predictors: Sequence[Predictor], decode: Decode, lines: Sequence[Line]) -> list[Reading]:
    """A reading for each line; one with `error` where the image is unusable."""
    readings: dict[int, Reading] = {}
    prepared: dict[int, list[PreparedLine]] = {}
    for index, line in enumerate(lines):
        try:
            prepared[index] = prepare(predictors, line)
        except InputError as error:
            kind = NotALine if isinstance(error, NotALineError) else Reading
            readings[index] = kind(line.source, error=str(error))
    usable = list(prepared)
    for position, frames in run_networks(predictors, list(prepared.values())):
        index = usable[position]
        readings[index] = doubt_if_empty(decode(frames, lines[index].source), prepared[index][0])
    return [readings[index] for index in range(len(lines))]


def doubt_if_empty(reading: Reading, line: PreparedLine) -> Reading:
    """Lower the confidence of an empty reading to what the image allows, whatever the network says."""
    if not reading.text:
        is_flat = line.pixels.min() == line.pixels.max()
        reading.confidence = min(reading.confidence, 0.0 if line.inked else 1.0 if is_flat else _GRAINY_BLANK)
    return reading


def prepare(predictors: Sequence[Predictor], line: Line) -> list[PreparedLine]:
    """The line as each model wants it."""
    preprocessings = [predictor.model.preprocessing for predictor in predictors]
    images = line.images_for(preprocessings)
    try:
        return [
            each.prepare(image, line.outlined) for each, image in zip(preprocessings, images, strict=True)
        ]
    except InputError as error:
        raise error.at(line.source) from error


def run_networks(
    predictors: Sequence[Predictor], lines: Sequence[Sequence[PreparedLine]], threads: Threads | None = None
) -> Iterator[tuple[int, Sequence[Frames]]]:
    """Each line's index and its frames from each model, in no set order and valid until the next."""
    for batch in cut_batches([versions[0] for versions in lines]):
        with contextlib.ExitStack() as stack:
            frames = [
                stack.enter_context(predictor.frames([lines[index][model] for index in batch], threads))
                for model, predictor in enumerate(predictors)
            ]
            yield from zip(batch, zip(*frames, strict=True), strict=True)
