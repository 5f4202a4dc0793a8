"""`lstmnet synth`"""

import logging
from pathlib import Path
from typing import Any

import click

from lstmnet.cli.options import PATH, threads_option


@click.command("synth")
@click.argument("text", type=PATH, required=False)
@click.option("--pattern", metavar="REGEX", help="In place of TEXT, render random texts that match this.")
@click.option("--count", type=click.IntRange(1), metavar="N", help="Texts for --pattern.  [default: 1000]")
@click.option("-o", "--output", type=PATH, metavar="DIR", required=True, help="The folder for the pairs.")
@click.option(
    "--font",
    "fonts",
    type=PATH,
    metavar="PATH",
    multiple=True,
    help="A TrueType or OpenType font, or a folder of them; repeat for more.  [default: Pillow's own]",
)
@click.option(
    "--fonts-per-line",
    type=click.IntRange(1),
    metavar="N",
    help="Render each line in only N of the fonts, drawn at random.  [default: all]",
)
@click.option(
    "--style",
    type=click.Choice(["clean", "print", "hand"]),
    default="clean",
    show_default=True,
    help="print varies spacing, ink, paper and size; hand also the shape of each letter.",
)
@click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="Seed of every random choice.  [default: 0]",
)
@threads_option
def command(
    text: Path | None,
    pattern: str | None,
    count: int | None,
    output: Path,
    fonts: tuple[Path, ...],
    threads: int | None,
    **options: Any,
) -> None:
    """Render ground truth: each line of TEXT in each font."""
    logging.getLogger("fontTools").setLevel(logging.ERROR)  # It remarks on harmless flaws of fonts.
    if text is not None and pattern is None and count is None:
        from lstmnet.lines.synthesis import synthesize

        result = synthesize(text, output, fonts, threads, **options)
    elif text is None and pattern is not None:
        from lstmnet.ground_truth.codes import DEFAULT_COUNT, synthesize_codes

        result = synthesize_codes(pattern, output, fonts, threads, count=count or DEFAULT_COUNT, **options)
    else:
        raise click.UsageError("Give either TEXT, or --pattern with an optional --count.")
    logging.getLogger("lstmnet").info(
        "Pairs in %s: %d written, %d skipped.", output, result.pairs, len(result.skipped)
    )
