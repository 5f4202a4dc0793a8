"""`lstmnet correct`"""

from pathlib import Path
from typing import Any

import click

from lstmnet.cli.options import PATH, finder_option


@click.command("correct")
@click.argument("folder", type=PATH)
@click.option(
    "--model",
    type=PATH,
    metavar="MODEL",
    help="Start from this model.  [default: the folder's own, or latin]",
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="[default: any free one]")
@click.option(
    "--suspects", type=PATH, metavar="FILE", help="Walk through the lines that `audit --json` named."
)
@finder_option
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(folder: Path, no_browser: bool, **options: Any) -> None:
    """Transcribe in the browser while the model learns."""
    from lstmnet.correcting import correct

    correct(folder, browser=not no_browser, **options)
