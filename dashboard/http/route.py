"""What a route is, and the reply to a request that is refused."""

import json
from collections.abc import Callable
from typing import NamedTuple

from flask import Response, current_app, has_request_context, request

from dashboard.context.console import Role, UsersSee


class Route(NamedTuple):
    """`view` is given the console as its caller may see it, and then the parts of the path."""

    # After the URL prefix.
    path: str
    view: Callable[..., Response]
    # The least that a caller must be.
    role: Role
    help: str = ""
    method: str = "GET"
    # As for a page. Whoever names no user is refused "own", rather than given no rows.
    users_see: UsersSee = "totals"


def refusal(status: int, reason: str, parameter: str | None = None) -> Response:
    """As JSON under /api/, and otherwise as a line of text."""
    if has_request_context() and request.path.startswith(current_app.config["API_PREFIX"]):
        body = json.dumps({"error": reason, "parameter": parameter})
        return Response(f"{body}\n", status, mimetype="application/json")
    return Response(f"{reason}\n", status, mimetype="text/plain")
