"""The command line: one module a command. Each imports what is heavy only when it runs."""

import click

from lstmnet import __version__
from lstmnet.cli import (
    align,
    audit,
    check,
    convert,
    correct,
    cut,
    eval,
    info,
    models,
    recognize,
    segment,
    synth,
    train,
)
from lstmnet.cli.process import run_process


@click.group(
    commands=[
        module.command
        for module in (
            train,
            recognize,
            segment,
            eval,
            convert,
            check,
            info,
            models,
            synth,
            audit,
            align,
            cut,
            correct,
        )
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def group() -> None:
    """Train and run LSTM text-line recognizers on a CPU."""


def main() -> None:
    run_process(group)
