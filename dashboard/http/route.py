"""What a route is, and the reply to a request that is refused."""

from collections.abc import Callable
from typing import NamedTuple

from flask import Response

from dashboard.context.console import Role


class Route(NamedTuple):
    """`view` is given the console as its caller may see it, and then the parts of the path."""

    # After the URL prefix.
    path: str
    view: Callable[..., Response]
    # The least that a caller must be.
    role: Role
    help: str = ""
    method: str = "GET"


def refusal(status: int, reason: str) -> Response:
    return Response(f"{reason}\n", status, mimetype="text/plain")
