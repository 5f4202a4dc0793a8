"""Running the command line inside the test's process."""

import contextlib
import io
from dataclasses import dataclass

from lstmnet.cli import group
from lstmnet.cli.process import run_command


@dataclass
class Outcome:
    status: int
    out: str
    err: str


def run(*arguments):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = run_command(group, [str(argument) for argument in arguments])
    return Outcome(
        status, *(stream.buffer.getvalue().decode().replace("\r\n", "\n") for stream in (out, err))
    )
