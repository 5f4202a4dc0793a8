"""`lstmnet cut`."""

import logging
from pathlib import Path

import click

from lstmnet.cli.options import PATH, paths_argument, threads_option


@click.command("cut", short_help="Write the lines of pages as images with their text.")
@paths_argument("pages")
@click.option("-o", "--output", type=PATH, metavar="DIR", required=True, help="The folder for the pairs.")
@threads_option
def command(pages: tuple[Path, ...], output: Path, threads: int | None) -> None:
    """Write each transcribed line of the PAGE, ALTO or hOCR files as an image and a .gt.txt file, for
    tesstrain and other trainers. `lstmnet train` takes the pages as they are.
    """
    from lstmnet.ground_truth.cutting import cut

    result = cut(pages, output, threads)
    message = "Pairs in %s: %d written, %d skipped."
    logging.getLogger("lstmnet").info(message, output, result.pairs, len(result.skipped))
