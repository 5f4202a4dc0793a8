"""`lstmnet audit`."""

import contextlib
import json
import logging
from pathlib import Path
from typing import Any

import click

from lstmnet.cli.options import OUTPUT_FILE, PATH, paths_argument, require_html, threads_option
from lstmnet.errors import printable

_SUSPECTS_SHOWN = 20


@click.command("audit", short_help="Find transcriptions that are probably wrong.")
@paths_argument("data")
@click.option("--json", "as_json", is_flag=True, help="Print every suspect, as one JSON object a line.")
@click.option("--report", type=OUTPUT_FILE, metavar="FILE.html", help="Also write a page with the images.")
@click.option("--from", "start", type=PATH, metavar="MODEL", help="Start from this model, or from `none`.")
@click.option("--folds", type=int, default=3, metavar="N", show_default=True, help="Models to train.")
@click.option("--epochs", type=int, metavar="N", help="Passes in each fold.  [default: to suit the data]")
@click.option("--rotation", type=int, metavar="DEGREES", help="Turn lines anticlockwise, as in train.")
@click.option("--seed", type=int, default=0, metavar="N", help="Seed of every random choice.  [default: 0]")
@threads_option
def command(data: tuple[Path, ...], as_json: bool, report: Path | None, **options: Any) -> None:
    """Read each line of DATA with a model that did not train on it, and list the transcriptions that the
    models doubt, the most suspect first.

    It takes about as long as training on DATA. Do not start --from a model that has learnt these lines.
    """
    from lstmnet import outputs
    from lstmnet.ground_truth.auditing import audit

    require_html(report)
    with outputs.claim(report, [*data, options["start"]]) if report else contextlib.nullcontext():
        result = audit(data, **options)
        if report:
            result.write_report(report, f"Audit of {data[0]}{' and more' * (len(data) > 1)}")
    for each in result.suspects if as_json else result.suspects[:_SUSPECTS_SHOWN]:
        misplaced = f", {each.kind}: its text is on {each.other}" if each.other else ""
        rows = f"{each.source}  (score {each.score:.1f}{misplaced})\n"
        rows += f"  transcribed  {each.text}\n  suggested    {each.suggestion}\n"
        click.echo(json.dumps(each.to_json(), ensure_ascii=False) if as_json else printable(rows))
    is_cut_short = not as_json and len(result.suspects) > _SUSPECTS_SHOWN
    logging.getLogger("lstmnet").info(
        f"Suspects: {len(result.suspects):,} of {result.lines:,} lines. Held-out CER: {result.cer:.2%}."
        + " --json and --report show more of them." * is_cut_short
    )
