"""`lstmnet convert`."""

from dataclasses import replace
from pathlib import Path

import click

from lstmnet.cli.options import OUTPUT_FILE, PATH, model_argument
from lstmnet.errors import InputError


@click.command("convert", short_help="Write a model as int8, for Tesseract or as ONNX.")
@model_argument
@click.argument("out", type=OUTPUT_FILE)
@click.option(
    "--int8/--float",
    default=None,
    help="Store 8-bit weights, which are smaller and faster, or float ones.  [default: as in MODEL]",
)
@click.option("--words", type=PATH, metavar="FILE", help="Make the words in FILE the model's dictionary.")
@click.option("--force", is_flag=True, help="Replace OUT even if it holds another model.")
def command(model: Path, out: Path, int8: bool | None, words: Path | None, force: bool) -> None:
    """Write MODEL to OUT, whose name ends in .safetensors, .traineddata or .onnx."""
    if out.suffix.lower() == ".onnx" and (int8 or words):
        raise InputError("ONNX export holds a float network only", "leave out --int8 and --words", out)

    from lstmnet import outputs
    from lstmnet.formats.files import is_conversion, read_any_model, require_suffix, write_model
    from lstmnet.recognizer import load

    require_suffix(out)
    source = converted = read_any_model(model)
    if words:
        converted = load(model).with_words(words).parts
    if int8 is not None:
        network = converted.network
        converted = replace(converted, network=network.to_int8() if int8 else network.to_float())
    fix = "give the output another name, or add --force to replace it"
    with outputs.claim(out, [model, words], lambda path: force or is_conversion(source, path), fix):
        write_model(converted, out)
