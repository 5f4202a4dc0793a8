"""The command line: one module a command, each with a click command called `command`."""

import importlib

import click

from lstmnet.cli.process import run_process

COMMANDS = ("train", "recognize", "eval", "convert", "check", "info", "synth")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return importlib.import_module(f"{__name__}.{cmd_name}").command if cmd_name in COMMANDS else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lstmnet")
def group() -> None:
    """Train and run LSTM text-line recognizers on a CPU."""


def main() -> None:
    run_process(group)
