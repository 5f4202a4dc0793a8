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
    finder_option,
    model_argument,
    paths_argument,
    require_html,
    threads_option,
)
from lstmnet.errors import printable

if TYPE_CHECKING:
    from lstmnet.evaluation import Evaluation

_CONFUSIONS_SHOWN = _PAGES_SHOWN = 10


@click.command("eval", short_help="Measure a model's error rates.")
@model_argument
@paths_argument("data")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as one JSON object.")
@click.option(
    "--report", type=OUTPUT_FILE, metavar="FILE.html", help="Also write a page that shows the errors."
)
@click.option("--find-lines", is_flag=True, help="Find each page's lines anew, and score its whole text.")
@finder_option
@click.option("--fold", default="", metavar="KINDS", help="Overlook any of case,punctuation,diacritics.")
@threads_option
@decoding_options
def command(
    model: Path,
    data: tuple[Path, ...],
    as_json: bool,
    report: Path | None,
    others: tuple[Path, ...],
    **options: Any,
) -> None:
    """Compare what MODEL reads with the transcriptions in DATA."""
    from lstmnet import outputs
    from lstmnet.cli.reading import join_same_command
    from lstmnet.evaluation import evaluate
    from lstmnet.recognizer import load

    require_html(report)
    cluster = join_same_command()
    recognizer = load(model, *others)
    inputs = [model, *others, *data, options["words"], options["finder"]]
    with outputs.claim(report, inputs) if report and not cluster.rank else contextlib.nullcontext():
        evaluation = evaluate(recognizer, data, progress=True, cluster=cluster, **options)
        if cluster.rank:
            return
        click.echo(json.dumps(evaluation.to_json()) if as_json else _summary(evaluation))
        if report:
            from lstmnet.evaluation.report import write_report

            models, names = " + ".join(path.name for path in (model, *others)), str(data[0])
            more = f" and {len(data) - 1:,} more" if len(data) > 1 else ""
            folded = options["fold"] and f", overlooking {options['fold']}"
            write_report(evaluation, recognizer.parts, report, f"{models} on {names}{more}{folded}")


def _summary(evaluation: Evaluation) -> str:
    from lstmnet.evaluation.scores import visible

    figures, (low, high) = evaluation.to_json(), evaluation.cer_interval
    rows = [
        f"CER         {evaluation.cer:.2%}  (95% interval {low:.2%} to {high:.2%})",
        f"WER         {evaluation.wer:.2%}",
        f"Lines       {evaluation.lines:,}  ({evaluation.exact_lines:,} without an error)",
        f"Characters  {evaluation.characters:,}  ({evaluation.errors:,} errors)",
    ] * bool(evaluation.characters)
    if "found" in figures:
        rows.append(
            "Found       {found:,}  ({missed:,} missed, {spurious:,} spurious, F1 {line_f1:.3f})".format_map(
                figures
            )
        )
    if evaluation.unreadable:
        rows.append(f"Unreadable  {evaluation.unreadable:,}  (their whole text counts as errors)")
    if evaluation.untranscribed:
        rows.append(f"Not scored  {len(evaluation.untranscribed):,}  (no transcription)")
    if len(evaluation.pages) > 1:
        rows += ["", *_worst_pages(evaluation.pages)]
    if evaluation.confusions:
        rows += ["", "Commonest confusions (transcribed → read)"]
    for (truth, text), times in evaluation.confusions.most_common(_CONFUSIONS_SHOWN):
        rows.append(f"{times:>7,}  {_isolated(visible(truth))} → {_isolated(visible(text))}")
    return "\n".join(rows)


def _worst_pages(pages: list[dict[str, Any]]) -> list[str]:
    counts = [name for name in ("lines", "missed", "spurious") if name in pages[0]]
    worst = sorted(pages, key=lambda page: (page["cer"] or 0, page.get("missed", 0)), reverse=True)[
        :_PAGES_SHOWN
    ]
    rows = [f"{'CER':>7}{''.join(f'{name:>10}' for name in counts)}  Worst pages, of {len(pages):,}"]
    for page in worst:
        rate = "" if page["cer"] is None else f"{page['cer']:.2%}"
        rows.append(
            f"{rate:>7}{''.join(f'{page[name]:>10,}' for name in counts)}  {printable(page['source'])}"
        )
    return rows


def _isolated(text: str) -> str:
    """A left-to-right mark keeps two right-to-left pieces from changing places around the arrow."""
    from unicodedata import bidirectional

    return f"{text}\u200e" if any(bidirectional(each) in ("R", "AL", "AN") for each in text) else text
