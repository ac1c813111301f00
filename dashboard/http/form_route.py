"""Where the pages' forms are sent. assets/forms.js is the other end."""

from typing import Any

import msgspec
from flask import Response, jsonify, request

from caraway.boards.library import ConflictError
from caraway.errors import CarawayError
from dashboard.context.console import Console, Role
from dashboard.http.route import Route, refusal
from dashboard.shell.app import where_of
from dashboard.shell.screen import ScreensByRole


class _Submission(msgspec.Struct):
    form: str
    fields: dict[str, str]
    pathname: str
    search: str
    viewer: dict[str, Any]


def form_route(screens: ScreensByRole) -> Route:
    """Many forms only change the address. One that writes asks for an administrator itself."""

    def submit(console: Console) -> Response:
        try:
            sent = msgspec.json.decode(request.get_data(), type=_Submission)
        except msgspec.DecodeError as error:
            return refusal(400, f"this is not a form of a page: {error}")
        where = where_of(sent.pathname, sent.search, sent.viewer)
        try:
            return jsonify(address=screens.submit(sent.form, sent.fields, *where))
        except ConflictError as error:
            return jsonify(error=str(error), override={"revision": error.revision})
        except CarawayError as error:
            return jsonify(error=str(error), field=error.option)

    return Route("form", submit, Role.GUEST, method="POST")
