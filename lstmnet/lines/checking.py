"""Every reason for which training skips a line."""

from collections.abc import Callable

from lstmnet.errors import InputError
from lstmnet.lines.line import Line
from lstmnet.lines.preprocessing import PreparedLine, Preprocessing

# A single glyph may be of any shape. Three or more cannot fit across half a line's height.
_TALL_RATIO, _TALL_CHARACTERS = 2, 3


def prepare_for_training(
    line: Line, preprocessing: Preprocessing, frames_for: Callable[[int], int] | None = None
) -> PreparedLine:
    """Prepare `line`, or raise InputError. `frames_for` gives the frames that CTC has for a width."""

    def refusal(problem: str) -> InputError:
        return InputError(f"{line.source}: {problem}")

    pixels = line.image()
    text = line.text or ""
    height, width = pixels.shape[:2]
    size = f"{width} x {height} pixels"
    along, across = (height, width) if preprocessing.rotation % 180 else (width, height)
    try:
        prepared = preprocessing.prepare(pixels)
    except InputError as error:
        raise refusal(str(error)) from error
    if prepared.inked and not text:
        raise refusal("has ink but an empty transcription; transcribe it or remove it")
    if text and not prepared.inked:
        raise refusal("is blank but has a transcription; replace the image or remove the line")
    columns, rows = prepared.pixels.shape[:2]
    frames, needed = frames_for(columns) if frames_for else None, frames_needed(text)
    too_narrow = frames is not None and frames < needed
    squeezed = len(text) >= _TALL_CHARACTERS and rows > _TALL_RATIO * columns
    if across > along and (too_narrow or squeezed):
        fix = (
            "leave out --rotation"
            if preprocessing.rotation % 180
            else "use --rotation if the text is vertical"
        )
        raise refusal(
            f"is {size}, too tall for a line of {len(text)} characters; crop it to one line, or {fix}"
        )
    if too_narrow:
        raise refusal(
            f"is {size}, too narrow for its text ({frames} frames for {needed}); "
            "check that the text belongs to it and that it shows one line"
        )
    return prepared


def frames_needed(text: str) -> int:
    """CTC takes a frame for each character, and a blank one between equal neighbours."""
    return len(text) + sum(map(str.__eq__, text, text[1:]))
