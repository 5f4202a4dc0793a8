"""Rendering the lines of a text file as ground truth."""

import io
import logging
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from lstmnet import outputs
from lstmnet.errors import InputError
from lstmnet.lines.folders import TRANSCRIPTION, fold
from lstmnet.lines.fonts import Font
from lstmnet.lines.rendering import render_hand, render_print
from lstmnet.lines.typesetting import Run
from lstmnet.storage import (
    LINE_BREAK,
    MAX_LIST_BYTES,
    normalized,
    read_text,
    write_atomically,
)
from lstmnet.text.bidi import mostly_right_to_left, runs_right_to_left
from lstmnet.threads import Threads

MAX_LINE_LENGTH = 2000
MAX_LOGGED_CAUSES = 20
STYLES = ("clean", "print", "hand")

_FONT_SUFFIXES = (".ttf", ".otf", ".ttc")
# Soft hyphens, zero-width spaces, word joiners and byte order marks change nothing in an image.
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")

logger = logging.getLogger("lstmnet")


@dataclass(frozen=True)
class Synthesis:
    pairs: int  # Images written, each with its transcription.
    skipped: list[str]  # "file:line: cause; fix", for each line and font that made no pair.


def synthesize(
    text: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    fonts: Sequence[str | os.PathLike[str]] = (),
    threads: int | None = None,
    *,
    style: str = "clean",
    fonts_per_line: int | None = None,
    seed: int = 0,
) -> Synthesis:
    """Write an image and a transcription into `folder` for each line of the file `text` in each font.

    With `fonts_per_line`, a line gets only so many of the fonts, drawn from those that have its glyphs.
    """
    text = Path(text)
    prefix = text.stem.lstrip(".")  # Hidden files would not be read back.
    return synthesize_lines(
        _read_lines(text),
        str(text),
        prefix,
        Path(folder),
        fonts,
        threads,
        style=style,
        fonts_per_line=fonts_per_line,
        seed=seed,
    )


def require_seed(seed: int) -> None:
    if seed < 0:
        raise InputError(f"the seed cannot be {seed}", "use 0 or more")


def synthesize_lines(
    lines: dict[int, str],
    source: str,
    prefix: str,
    folder: Path,
    fonts: Sequence[str | os.PathLike[str]],
    threads: int | None,
    *,
    style: str = "clean",
    fonts_per_line: int | None = None,
    seed: int = 0,
) -> Synthesis:
    """`lines` go by their numbers in `source`. The names of the files begin with `prefix`."""
    if style not in STYLES:
        raise InputError(f"there is no style {style!r}", f"use one of {', '.join(STYLES)}")
    if fonts_per_line is not None and fonts_per_line < 1:
        raise InputError(f"fonts_per_line cannot be {fonts_per_line}", "use 1 or more")
    require_seed(seed)
    fonts_by_name = _by_name([Font(path) for path in _font_files(fonts)] or [Font()])
    names, loaded = list(fonts_by_name), list(fonts_by_name.values())
    right_to_left = mostly_right_to_left(lines.values())
    digits = max(4, len(str(max(lines))))
    jobs = {
        f"{prefix}_{number:0{digits}}_{names[index]}": (number, index)
        for number, line in lines.items()
        for index in _choose_fonts(line, loaded, fonts_per_line, (seed, number))
    }

    def render(stem: str) -> InputError | None:
        number, index = jobs[stem]
        line, png = lines[number], io.BytesIO()
        try:
            if len(line) > MAX_LINE_LENGTH:
                raise InputError(f"is longer than the limit of {MAX_LINE_LENGTH:,} characters", "break it up")
            direction = runs_right_to_left(line, right_to_left)
            image = _draw(line, loaded[index], direction, style, (seed, number, index + 1))
            image.save(png, "PNG", compress_level=1)
        except InputError as error:
            return error.at(f"{source}:{number}")
        write_atomically(folder / f"{stem}.png", png.getvalue())
        write_atomically(folder / f"{stem}{TRANSCRIPTION}", f"{line}\n".encode())
        return None

    outputs.require_folder(folder)
    with outputs.claim(folder / f"{prefix}_*.png"), Threads(threads) as pool:  # One lock for all the names.
        _refuse_to_overwrite(folder, list(jobs))
        outcomes = tqdm(pool.stream(render, jobs), total=len(jobs), unit=" lines", leave=False, disable=None)
        skipped = [error for error in outcomes if error]
    if len(skipped) == len(jobs):
        first = skipped[0]
        raise InputError(f"{first.cause}, and no other line could be rendered", first.fix, first.source)
    _log_skipped(skipped)
    return Synthesis(len(jobs) - len(skipped), list(map(str, skipped)))


def _draw(line: str, font: Font, right_to_left: bool, style: str, seed: tuple[int, ...]) -> Image.Image:
    if style == "clean":
        return font.draw(line, right_to_left)
    render = render_hand if style == "hand" else render_print
    return render([Run(line, font)], right_to_left, np.random.default_rng(seed))


def _choose_fonts(line: str, fonts: list[Font], count: int | None, seed: tuple[int, ...]) -> Sequence[int]:
    """Indices of `fonts`. If none can render the line, the first is chosen, to say why."""
    if count is None:
        return range(len(fonts))
    shuffled = np.random.default_rng(seed).permutation(len(fonts)).tolist()
    able = (index for index in shuffled if fonts[index].has_glyphs(line))
    return sorted(islice(able, min(count, len(fonts)))) or [0]


def _font_files(paths: Sequence[str | os.PathLike[str]]) -> list[Path]:
    """Each font once, with those in a folder and its subfolders in name order."""
    files = []
    for path in map(Path, paths):
        found = sorted(filter(_is_font_file, path.rglob("*"))) if path.is_dir() else [path]
        if not found:
            raise InputError("holds no fonts", "give .ttf, .otf or .ttc files, or a folder of them", path)
        files += found
    return list(dict.fromkeys(files))


def _is_font_file(path: Path) -> bool:
    return path.suffix.lower() in _FONT_SUFFIXES and not path.name.startswith(".") and path.is_file()


def _read_lines(path: Path) -> dict[int, str]:
    """The lines that hold text, by number, with single spaces: an image cannot show any other kind."""
    try:
        content = _INVISIBLE.sub("", read_text(str(path), MAX_LIST_BYTES))
    except InputError as error:
        raise error.at(path) from error
    tidied = (normalized(" ".join(line.split())) for line in LINE_BREAK.split(content))
    lines = {number: line for number, line in enumerate(tidied, 1) if line}
    if not lines:
        raise InputError("holds no text", "put the text of one image on each line", path)
    return lines


def _by_name(fonts: list[Font]) -> dict[str, Font]:
    """The fonts under names that differ even where a file system ignores case."""
    names = [re.sub(r"[^\w-]", "-", font.name) for font in fonts]
    if len(set(map(fold, names))) < len(names):
        names = [f"{index}-{name}" for index, name in enumerate(names, 1)]
    return dict(zip(names, fonts, strict=True))


def _refuse_to_overwrite(folder: Path, stems: list[str]) -> None:
    wanted = {fold(stem + suffix) for stem in stems for suffix in (".png", TRANSCRIPTION)}
    for path in sorted(folder.glob("*")):
        if fold(path.name) in wanted:
            outputs.require_replaceable(path, fix="give -o another folder")


def _log_skipped(skipped: list[InputError]) -> None:
    """Log each cause once, at its first line, the commonest first."""
    by_cause: dict[str, list[InputError]] = {}
    for error in skipped:
        by_cause.setdefault(error.cause, []).append(error)
    for first, *others in sorted(by_cause.values(), key=len, reverse=True)[:MAX_LOGGED_CAUSES]:
        logger.warning("Skipped %s%s", first, f" (and {len(others):,} more lines)" if others else "")
    if len(by_cause) > MAX_LOGGED_CAUSES:
        logger.warning("Lines were skipped for %d more such causes.", len(by_cause) - MAX_LOGGED_CAUSES)
