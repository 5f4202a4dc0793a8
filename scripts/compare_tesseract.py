#!/usr/bin/env python3
"""Compare lstmnet's character error rate with that of the real Tesseract. See docs/tesseract.md."""

import math
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from PIL import Image

import lstmnet
from lstmnet.decoding import Reading
from lstmnet.errors import InputError
from lstmnet.evaluation import Comparison, Evaluation
from lstmnet.lines.sources import find_lines
from lstmnet.lines.synthesis import synthesize
from lstmnet.recognizer import Recognizer
from lstmnet.text.bidi import CONTROLS

SENTENCES = Path(__file__).parent / "sentences"
CORPORA = {"eng": "english_uw3/test", "frk": "fraktur19/test"}
FONTS = {  # As `fc-match` takes them.
    "ara": ["Noto Naskh Arabic", "Noto Sans Arabic", "DejaVu Sans", "DejaVu Sans:bold"],
    "heb": ["DejaVu Sans", "DejaVu Sans:bold", "Noto Serif Hebrew", "Noto Sans Hebrew"],
    "hin": [
        f"Noto {style} Devanagari:{weight}" for style in ("Sans", "Serif") for weight in ("regular", "bold")
    ],
    **{
        language: [
            f"Noto {style} CJK JP:{weight}" for style in ("Sans", "Serif") for weight in ("regular", "bold")
        ]
        for language in ("chi_sim", "kor")
    },
}
LINES_PER_PAGE, PAGE_MARGIN = 25, 60
# Heights on one page lie within this factor, since Tesseract takes much smaller lines for noise.
SIZE_STEP = 1.2
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
lines_option = click.option(
    "--lines", type=click.IntRange(1), help="Read at most this many lines of each set."
)
tesseract_option = click.option(
    "--tesseract", "programs", multiple=True, default=["tesseract"], help="The program; may be repeated."
)


class Sample(NamedTuple):
    pixels: np.ndarray
    text: str


def run(*command: str | Path) -> str:
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    return subprocess.run(command, env=environment, check=True, capture_output=True, encoding="utf-8").stdout


def load_samples(folder: Path, limit: int | None) -> list[Sample]:
    lines = (line for line in find_lines([folder], transcribed=True) if line.text and not line.problem)
    return [Sample(line.image(), line.text or "") for line in islice(lines, limit)]


def error_rate(samples: Sequence[Sample], texts: Sequence[str]) -> float:
    pairs = zip(samples, texts, strict=True)
    return 100 * Evaluation([Comparison.of(sample.text, Reading("", text)) for sample, text in pairs]).cer


def our_error_rate(recognizer: Recognizer, samples: Sequence[Sample], greedy: bool = False) -> float:
    readings = recognizer.recognize([sample.pixels for sample in samples], threads=1, greedy=greedy)
    return error_rate(samples, [reading.text for reading in readings])


def tesseract_error_rate(program: str, model: Path, samples: Sequence[Sample], psm: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        images = [Path(folder, f"{index}.png") for index in range(len(samples))]
        for sample, image in zip(samples, images, strict=True):
            Image.fromarray(sample.pixels).save(image, compress_level=1)
        listing = Path(folder, "images.txt")
        listing.write_text("".join(f"{image}\n" for image in images))
        output = run(
            program, listing, "-", "--psm", str(psm), "--tessdata-dir", model.parent, "-l", model.stem
        )
    # Direction marks and empty lines are layout, not errors of reading.
    output = re.sub("\n+", "\n", output.translate(dict.fromkeys(map(ord, CONTROLS))))
    return error_rate(samples, output.split("\f")[: len(samples)])


def assemble_pages(samples: Sequence[Sample], spacing: float) -> Iterator[Sample]:
    """Stack lines of about one size, as a page has them, `spacing` times their usual height apart."""

    def size_class(sample: Sample) -> int:
        return round(math.log(len(sample.pixels), SIZE_STEP))

    for _, members in groupby(sorted(samples, key=size_class), size_class):
        while lines := list(islice(members, LINES_PER_PAGE)):
            images = [Image.fromarray(line.pixels).convert("L") for line in lines]
            gap = round(spacing * np.median([image.height for image in images]))
            width, height = max(image.width for image in images), sum(image.height + gap for image in images)
            page, top = Image.new("L", (width + 2 * PAGE_MARGIN, height + 2 * PAGE_MARGIN), 255), PAGE_MARGIN
            for image in images:
                page.paste(image, (PAGE_MARGIN, top))
                top += image.height + gap
            yield Sample(np.asarray(page), "\n".join(line.text for line in lines))


def version_of(program: str) -> str:
    return run(program, "--version").splitlines()[0]


def print_row(*cells: str | float) -> None:
    print(
        "|",
        " | ".join(f"{cell:.2f}%" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def print_header(*cells: str) -> None:
    print_row(*cells)
    print("|---" * len(cells) + "|")


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("tessdata", type=FOLDER)
@click.argument("corpora", type=FOLDER)
@lines_option
@tesseract_option
def stock(tessdata: Path, corpora: Path, lines: int | None, programs: Sequence[str]) -> None:
    """Stock models from TESSDATA, on real lines from CORPORA and on rendered ones."""
    print_header("Model", "Lines", "lstmnet", "lstmnet --greedy", *map(version_of, programs))
    for language in (*CORPORA, *FONTS):
        if language in CORPORA:
            samples = load_samples(corpora / CORPORA[language], lines)
        else:
            with tempfile.TemporaryDirectory() as folder:
                fonts = [run("fc-match", "--format=%{file}", name) for name in FONTS[language]]
                synthesize(SENTENCES / f"{language}.txt", folder, fonts)
                samples = load_samples(Path(folder), lines)
        path = tessdata / f"{language}.traineddata"
        recognizer = lstmnet.load(path)
        ours = our_error_rate(recognizer, samples), our_error_rate(recognizer, samples, greedy=True)
        theirs = [tesseract_error_rate(program, path, samples, 13) for program in programs]
        print_row(f"`{language}`", len(samples), *ours, *theirs)


@main.command()
@click.argument("tessdata", type=FOLDER)
def load(tessdata: Path) -> None:
    """Read one line with every model in TESSDATA."""
    line = min((Path(__file__).parent.parent / "data" / "sample" / "test").glob("*.png"))
    for path in sorted(tessdata.rglob("*.traineddata")):
        try:
            print(f"{path.stem}: {lstmnet.load(path).recognize(line).text}")
        except InputError as error:
            print(error)


@main.command()
@click.argument("model", type=click.Path(exists=True, dir_okay=False))
@click.argument("data", type=FOLDER)
@click.option(
    "--spacing", default=0.1, show_default=True, help="Gap between lines on a page, in line heights."
)
@lines_option
@tesseract_option
def exported(model: str, data: Path, spacing: float, lines: int | None, programs: Sequence[str]) -> None:
    """MODEL exported as float and int8, on the lines of DATA and on pages assembled from them."""
    samples = load_samples(data, lines)
    pages = list(assemble_pages(samples, spacing))
    recognizer = lstmnet.load(model)
    print_header("Weights", "Program", "lstmnet --greedy", "Lines, --psm 13", "Pages, --psm 6")
    for name, variant in {"float": recognizer.to_float(), "int8": recognizer.to_int8()}.items():
        ours = our_error_rate(variant, samples, greedy=True)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "exported.traineddata")
            variant.save(path)
            for program in programs:
                on_lines = tesseract_error_rate(program, path, samples, 13)
                print_row(
                    name, version_of(program), ours, on_lines, tesseract_error_rate(program, path, pages, 6)
                )


if __name__ == "__main__":
    main()
