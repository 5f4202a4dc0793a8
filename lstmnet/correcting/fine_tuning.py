"""The process that `Learner` starts. It yields to all others, and ends when its parent does."""

import logging
import os
import sys
import threading

from lstmnet.errors import InputError


def main(folder: str, start: str, output: str, epochs: str, threads: str) -> None:
    """What went wrong, if anything, is the only thing on stdout."""
    if hasattr(os, "nice"):
        os.nice(19)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    logging.getLogger("lstmnet").setLevel(logging.ERROR)  # Each unconfirmed line would be named as skipped.
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]  # numba would import it for nothing.
    from lstmnet.training import train

    try:
        train(folder, output, start=start, epochs=int(epochs), threads=int(threads), force=True)
    except InputError as error:
        sys.stdout.buffer.write(str(error).encode(errors="replace"))
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(1)


def _end_with_parent() -> None:
    """The system closes the parent's end of the pipe, however that process ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
