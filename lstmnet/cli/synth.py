"""`lstmnet synth`"""

import logging
from pathlib import Path

import click

from lstmnet.cli.options import PATH, threads_option


@click.command("synth")
@click.argument("text", type=PATH)
@click.option("-o", "--output", type=PATH, metavar="DIR", required=True, help="The folder for the pairs.")
@click.option(
    "--font",
    "fonts",
    type=PATH,
    metavar="FILE",
    multiple=True,
    help="A TrueType or OpenType font; repeat for more.  [default: Pillow's own]",
)
@threads_option
def command(text: Path, output: Path, fonts: tuple[Path, ...], threads: int | None) -> None:
    """Render ground truth: each line of TEXT in each font."""
    from lstmnet.lines.synthesis import synthesize

    result = synthesize(text, output, fonts, threads)
    logging.getLogger("lstmnet").info(
        "Pairs in %s: %d written, %d skipped.", output, result.pairs, len(result.skipped)
    )
