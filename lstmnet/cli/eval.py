"""`lstmnet eval`."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lstmnet.cli.options import (
    OUTPUT_FILE,
    decoding_options,
    model_argument,
    paths_argument,
    require_html,
    threads_option,
)
from lstmnet.threads import Threads

if TYPE_CHECKING:
    from lstmnet.evaluation import Evaluation

_CONFUSIONS_SHOWN = 10


@click.command("eval", short_help="Measure a model's error rates.")
@model_argument
@paths_argument("data")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as one JSON object.")
@click.option(
    "--report", type=OUTPUT_FILE, metavar="FILE.html", help="Also write a page that shows the errors."
)
@threads_option
@decoding_options
def command(
    model: Path,
    data: tuple[Path, ...],
    as_json: bool,
    report: Path | None,
    threads: int | None,
    others: tuple[Path, ...],
    **decoding: Any,
) -> None:
    """Compare what MODEL reads with the transcriptions in DATA."""
    from lstmnet import outputs
    from lstmnet.cli.reading import join_same_command, read_input
    from lstmnet.decoding import DecodingOptions
    from lstmnet.evaluation import score
    from lstmnet.recognizer import load

    require_html(report)
    cluster = join_same_command()
    recognizer, options = load(model, *others), DecodingOptions(**decoding)
    inputs = [model, *others, *data, decoding["words"]]
    with outputs.claim(report, inputs) if report and not cluster.rank else contextlib.nullcontext():
        with Threads(cluster.threads(threads)) as pool:
            evaluation = score(read_input(recognizer, data, options, pool, transcribed=True))
        if cluster.rank:
            return
        click.echo(json.dumps(evaluation.to_json()) if as_json else _summary(evaluation))
        if report:
            from lstmnet.evaluation.report import write_report

            models, names = " + ".join(path.name for path in (model, *others)), str(data[0])
            more = f" and {len(data) - 1:,} more" if len(data) > 1 else ""
            write_report(evaluation, recognizer.parts, report, f"{models} on {names}{more}")


def _summary(evaluation: Evaluation) -> str:
    from lstmnet.evaluation.scores import visible

    low, high = evaluation.cer_interval
    rows = [
        f"CER         {evaluation.cer:.2%}  (95% interval {low:.2%} to {high:.2%})",
        f"WER         {evaluation.wer:.2%}",
        f"Lines       {evaluation.lines:,}  ({evaluation.exact_lines:,} without an error)",
        f"Characters  {evaluation.characters:,}  ({evaluation.errors:,} errors)",
    ]
    if evaluation.unreadable:
        rows.append(f"Unreadable  {evaluation.unreadable:,}  (their whole text counts as errors)")
    if evaluation.untranscribed:
        rows.append(f"Not scored  {len(evaluation.untranscribed):,}  (no transcription)")
    if evaluation.confusions:
        rows += ["", "Commonest confusions (transcribed → read)"]
    for (truth, text), times in evaluation.confusions.most_common(_CONFUSIONS_SHOWN):
        rows.append(f"{times:>7,}  {_isolated(visible(truth))} → {_isolated(visible(text))}")
    return "\n".join(rows)


def _isolated(text: str) -> str:
    """A left-to-right mark keeps two right-to-left pieces from changing places around the arrow."""
    from unicodedata import bidirectional

    return f"{text}\u200e" if any(bidirectional(each) in ("R", "AL", "AN") for each in text) else text
