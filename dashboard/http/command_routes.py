"""Each command's rows as JSON and as CSV, from its declaration."""

import json
from functools import partial
from itertools import islice

import orjson
import pandas as pd
from flask import Response, abort, jsonify, request

from caraway.api.command import Command, Context, Rows
from caraway.api.commands.export import Export
from caraway.api.options import from_url
from caraway.api.reader import COMMANDS
from caraway.errors import ForbiddenError, InputError
from caraway.limits import MAX_API_CELLS, MAX_API_REQUESTS, MAX_JOBS_READ_FOR_A_PAGE
from caraway.text.times import format_time
from dashboard.context.console import Console, Role, UsersSee
from dashboard.context.turns import Turns
from dashboard.http.access import ask_for_token
from dashboard.http.openapi import NOTES_HEADER, document
from dashboard.http.route import Route, refusal
from dashboard.http.routes import csv_filename, csv_response

_AT_ONCE = 2
# By default nginx refuses a reply whose headers are over 4 KiB.
_MAX_NOTES, _MAX_NOTES_BYTES = 10, 2500


def context_of(console: Console) -> Context:
    limits = MAX_JOBS_READ_FOR_A_PAGE, MAX_API_CELLS
    return Context(lambda: console.store, console.clock(), *limits, console.billing())


def _rows(command: Command, console: Console) -> Rows:
    """To a user, a job or submitter that is another's is as one that does not exist."""
    is_of_all = getattr(command, "all", False) or not console.store.pools()
    if is_of_all and console.hidden().pools:
        abort(ask_for_token("a guest sees only simulated pools"))
    try:
        return command.rows(context_of(console))
    except InputError as error:
        is_of_subject = request.args.get("subject") and error.option in (None, "subject")
        if is_of_subject and console.role == Role.USER and console.store.pool(request.args["pool"]):
            raise ForbiddenError(f"you see only your own jobs: {error}", option="subject") from None
        raise


def _csv(declared: type[Command], console: Console) -> Response:
    command, context = from_url(declared, request.args.to_dict(flat=False)), context_of(console)
    chunks = _rows(command, console).csv()
    if isinstance(command, Export):
        return csv_response(chunks, csv_filename(command.query(context.now), command.steps()))
    others = (f"{name}-{text:.30}" for name, text in request.args.items() if name != "pool")
    return csv_response(chunks, "-".join([request.args.get("pool", ""), command.NAME, *others]))


def _json(declared: type[Command], turns: Turns, console: Console) -> Response:
    command = from_url(declared, request.args.to_dict(flat=False))
    with turns.take():
        rows = _rows(command, console)
        response = Response(_records(rows.frame()), mimetype="application/json")
        notes = list(islice(rows.notes(), _MAX_NOTES))
    while len(json.dumps(notes)) > _MAX_NOTES_BYTES:
        notes.pop()
    if notes:
        response.headers[NOTES_HEADER] = json.dumps(notes)
    return response


def _records(frame: pd.DataFrame) -> bytes:
    if frame.size > MAX_API_CELLS:
        raise InputError(
            f"the rows are more than the limit of {MAX_API_CELLS:,} cells; ask for less"
        )
    # A job attribute can be called `name` too.
    frame = frame.loc[:, ~frame.columns.duplicated()]
    cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    names = list(frame.columns)
    records = [dict(zip(names, row, strict=True)) for row in cells]
    return orjson.dumps(records, _plain, orjson.OPT_SERIALIZE_NUMPY)


def _plain(value: object) -> str:
    return format_time(int(value.timestamp())) if isinstance(value, pd.Timestamp) else str(value)


def _document(console: Console) -> Response:
    return jsonify(document(console.url_prefix))


def _unknown(console: Console, name: str) -> Response:
    return refusal(404, f"no command is called {name!r:.80}; choose from {', '.join(COMMANDS)}")


def command_routes() -> list[Route]:
    reason = f"{MAX_API_REQUESTS} requests for JSON are under way, which is the limit"
    turns = Turns(_AT_ONCE, MAX_API_REQUESTS - _AT_ONCE, reason)
    routes = [Route(path, _document, Role.GUEST) for path in ("api", "api/", "api/openapi.json")]
    for name, declared in COMMANDS.items():
        role = Role.ADMINISTRATOR if declared.ACCESS == "admin" else Role.GUEST
        sees: UsersSee = "own" if declared.ACCESS == "jobs" else "totals"
        routes += [
            Route(f"api/{name}", partial(_json, declared, turns), role, users_see=sees),
            Route(f"{name}.csv", partial(_csv, declared), role, users_see=sees),
        ]
    return [*routes, Route("api/<path:name>", _unknown, Role.GUEST)]
