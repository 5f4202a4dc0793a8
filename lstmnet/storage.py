"""Writing files so that a crash or a full disk never leaves half of one."""

import os
import tempfile
import zlib
from collections.abc import Iterable
from pathlib import Path

from lstmnet.errors import InputError


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Replace `path` with `content`, or leave it as it was."""
    partial = path.with_name(f"{_partial_stem(path)}.{os.urandom(6).hex()}.partial")
    try:
        with partial.open("xb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        if os.path.lexists(partial):
            partial.unlink()


def remove_abandoned(path: Path) -> None:
    """Delete what killed writers of `path` left behind."""
    for partial in path.parent.glob(f"{_partial_stem(path)}.*.partial"):
        partial.unlink(missing_ok=True)


def _partial_stem(path: Path) -> str:
    return f".{zlib.crc32(os.fsencode(path.name)):08x}"  # The name itself might be too long to add to.


def require_writable(path: Path) -> None:
    """Make the folder of `path`, and fail now rather than after the work that `path` is to hold."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder; give the name of a file")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise unwritable(path, error) from error


def unwritable(path: Path, error: OSError) -> InputError:
    return InputError(
        f"{path}: cannot be written ({error.strerror}); free some space or choose another place"
    )
