"""Keeping out other users of this machine, and other pages in the same browser."""

import hmac
import re

from flask import Flask, Response, abort, request

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # Any port, so that an SSH tunnel works.
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def guard(app: Flask, token: str) -> None:
    """Every address begins with `token`. A cookie would also go to the servers on other ports."""

    @app.before_request
    def check() -> None:
        host = request.headers.get("Host", "")
        # A foreign name that resolves to this machine would make its page our origin.
        if (
            not _LOOPBACK.fullmatch(host)
            or request.headers.get("Origin", f"http://{host}") != f"http://{host}"
        ):
            abort(403, "Only the page of `lstmnet correct` itself may use this server.")
        if not hmac.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "Open the whole address that `lstmnet correct` printed. It changes at each start.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response
