"""Arguments and options that several commands share."""

import glob
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from lstmnet.errors import InputError

Command = TypeVar("Command", bound=Callable[..., Any])

IS_WINDOWS = os.name == "nt"


class _Path(click.ParamType):
    """Paths are checked where they are read, so that the command line and the API give the same message."""

    name = "path"

    def __init__(self, on_folder: Callable[[str], object] = str) -> None:
        """`on_folder` hears of a name that ends in a slash, which a Path forgets."""
        self._on_folder = on_folder

    def convert(self, value: Any, param: Any, ctx: Any) -> Path:
        if str(value).endswith(("/", os.sep)):
            self._on_folder(value)
        return Path(os.path.expanduser(value) if IS_WINDOWS else value)  # noqa: PTH111

    def shell_complete(self, ctx: Any, param: Any, incomplete: str) -> Any:
        return click.Path().shell_complete(ctx, param, incomplete)


def _refuse_folder(name: str) -> None:
    raise InputError("is a folder", "give the name of a file", name)


PATH, OUTPUT_FILE = _Path(), _Path(_refuse_folder)
OUTPUT_PLACE = _Path(lambda name: Path(name).mkdir(parents=True, exist_ok=True))


def require_html(report: Path | None) -> None:
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise InputError("the report is a web page", "end its name in .html", report)


def paths_argument(name: str) -> Callable[[Command], Command]:
    """Windows' shells leave wildcards to us. click would expand those in `--freeze conv*` too."""

    def expand(ctx: Any, param: Any, paths: tuple[Path, ...]) -> tuple[Path, ...]:
        if not IS_WINDOWS:
            return paths
        found = ([] if path.exists() else sorted(glob.glob(str(path), recursive=True)) for path in paths)  # noqa: PTH207
        return tuple(
            Path(each) for path, matches in zip(paths, found, strict=True) for each in matches or [str(path)]
        )

    metavar = f"{name.upper().removesuffix('S')}..."
    return click.argument(name, type=PATH, metavar=metavar, nargs=-1, required=True, callback=expand)


model_argument = click.argument("model", type=PATH)

threads_option = click.option(
    "--threads", type=click.IntRange(1, 1024), metavar="N", help="Threads to use.  [default: one a core]"
)

finder_option = click.option(
    "--finder", type=PATH, metavar="MODEL", help="Find lines with this model instead of the shipped one."
)

_DECODING_OPTIONS = (
    click.option("--greedy", is_flag=True, help="Use no language model or dictionary."),
    click.option("--allow", metavar="CHARS", help="Read only these characters."),
    click.option("--pattern", metavar="REGEX", help="Read only lines that match this as a whole."),
    click.option("--words", type=PATH, metavar="FILE", help="Read only the words listed in FILE."),
    click.option("--with", "others", type=PATH, metavar="MODEL", multiple=True, help="Combine with MODEL."),
)


def decoding_options(command: Command) -> Command:
    """Adds `others`, and the keyword arguments of `DecodingOptions`."""
    for option in reversed(_DECODING_OPTIONS):
        command = option(command)
    return command
