"""`lstmnet info`."""

from pathlib import Path

import click

from lstmnet.cli.options import OUTPUT_FILE, PATH, model_argument
from lstmnet.errors import InputError, printable


@click.command("info", short_help="Show a model's layers, weights and alphabet.")
@model_argument
@click.option("--trace", type=PATH, metavar="IMAGE", help="Draw what each layer makes of this line.")
@click.option("-o", "--output", type=OUTPUT_FILE, metavar="FILE.png", help="Where that picture goes.")
def command(model: Path, trace: Path | None, output: Path | None) -> None:
    """Describe MODEL. Shapes are height x width x depth, with ? where any size will do."""
    if (trace is None) != (output is None):
        raise click.UsageError("give --trace IMAGE and -o FILE.png together")

    from lstmnet.evaluation.description import describe
    from lstmnet.formats.files import read_any_model, read_model

    parts = read_any_model(model)
    if trace and output:
        from lstmnet import outputs
        from lstmnet.evaluation.trace import draw_trace, is_trace
        from lstmnet.lines.sources import find_lines
        from lstmnet.storage import write_atomically

        if output.suffix.lower() != ".png":
            raise InputError("the picture is a PNG", "end its name in .png", output)
        if trace.is_dir():
            raise InputError("is a folder", "give the image of one line", trace)
        line = next(find_lines([trace], transcribed=True))
        if line.problem:
            line = next(find_lines([trace], transcribed=False))
        with outputs.claim(output, [model, trace, *line.files], is_trace):
            write_atomically(output, draw_trace(read_model(model), line))
    click.echo(printable(describe(parts)))
