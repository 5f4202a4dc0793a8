"""`lstmnet segment`."""

from pathlib import Path
from typing import Any

import click

from lstmnet.cli.options import OUTPUT_PLACE, finder_option, paths_argument, threads_option


@click.command("segment", short_help="Find the lines of scans, without reading them.")
@paths_argument("inputs")
@click.option("-o", "--output", type=OUTPUT_PLACE, metavar="DIR", required=True, help="Write here.")
@click.option(
    "--format", type=click.Choice(["page", "alto"], case_sensitive=False), default="page", show_default=True
)
@finder_option
@click.option("--right-to-left", is_flag=True, help="Put the columns in that order.")
@threads_option
def command(inputs: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Write the regions and lines of each page in INPUT, in reading order: images, PDFs, or folders of them.

    An unreadable page is named on stderr and gets no file, and the exit status is 1.
    """
    from lstmnet.results.api import segment

    pages = segment(inputs, output, progress=True, **options)
    if failures := sum(page.error is not None for page in pages):
        if len(pages) > 1:
            click.echo(f"Error: {failures:,} of {len(pages):,} pages could not be read", err=True)
        raise click.exceptions.Exit(1)
