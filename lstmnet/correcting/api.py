"""`correct`: open a folder, and serve its page until the user stops it."""

import contextlib
import logging
import os
import sys
import threading
import webbrowser
from os import PathLike

_SWITCH_SECONDS = 0.0005  # A save gives up the GIL dozens of times, and waits so long to get it back.

_log = logging.getLogger("lstmnet")


def correct(
    folder: str | PathLike[str],
    model: str | PathLike[str] | None = None,
    *,
    port: int = 0,
    finder: str | PathLike[str] | None = None,
    suspects: str | PathLike[str] | None = None,
    browser: bool = True,
) -> None:
    """Correct the lines of `folder` in the browser while `model` learns from them. Returns after Ctrl-C.

    The address is printed. Without a `model`, the folder's own goes on learning, or else `latin` begins.
    `suspects` is a file from `audit --json`, whose lines the page then walks through.
    """
    # Imported here, because the process that trains imports this package too.
    from lstmnet.correcting.server import serving
    from lstmnet.correcting.session import Session

    with (
        Session(folder, model, finder, suspects) as session,
        serving(session, port) as (server, address),
        contextlib.ExitStack() as stack,
    ):
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(_SWITCH_SECONDS)
        _log.info(
            "Open this address, and keep it to yourself. Ctrl-C stops; confirmed lines are saved at once."
        )
        print(address, flush=True)
        if browser and _has_screen():
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.run()  # It returns on KeyboardInterrupt.
    if session.learner.lines:
        _log.info(
            "The model, which has learnt from %d lines, is %s", session.learner.lines, session.learner.tuned
        )


def _has_screen() -> bool:
    """Without one, a text browser would take over the terminal."""
    return sys.platform in ("win32", "darwin") or any(
        map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    )
