"""`lstmnet align`."""

import logging
from pathlib import Path
from typing import Any

import click

from lstmnet.cli.options import PATH, finder_option, model_argument, paths_argument, threads_option
from lstmnet.errors import InputError


@click.command("align", short_help="Spread an edition's text over the lines of pages.")
@model_argument
@paths_argument("pages")
@click.option(
    "--text", type=PATH, metavar="PATH", required=True, help="One file, or a folder with STEM.txt a page."
)
@click.option("-o", "--output", type=PATH, metavar="DIR", required=True, help="The folder for STEM.xml.")
@click.option("--hyphen", metavar="SIGN", help="Mark a word split at a line's end so.  [default: as read]")
@click.option(
    "--edition-spelling", is_flag=True, help="Write the edition's text even where the page differs."
)
@finder_option
@threads_option
def command(model: Path, pages: tuple[Path, ...], text: Path, output: Path, **options: Any) -> None:
    """Make ground truth from a text that exists: find each line of the PAGE or ALTO files, scans or PDFs
    in it, by what MODEL reads there. Only lines that are sure get a text; the others are counted.
    """
    from lstmnet.ground_truth.aligning import align

    result = align(model, pages, text, output, **options)
    counts = [f"{result.written:,} of {result.lines:,} written"]
    counts += [f"{result.kept:,} typed before"] * bool(result.kept)
    counts += [f"{len(sources):,} {reason}" for reason, sources in result.left.items() if sources]
    logging.getLogger("lstmnet").info("Lines in %s: %s.", output, ", ".join(counts))
    if result.failed_pages or result.left["unreadable"]:
        raise InputError("not all could be read", "see the causes above", pages[0])
    if not (result.written or result.kept):
        raise InputError(
            "no line was found in it", "check that it is the pages' text, and that MODEL reads them", text
        )
