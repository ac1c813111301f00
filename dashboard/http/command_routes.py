"""Each command's rows as CSV, from its declaration."""

from functools import partial

from flask import Response, request

from caraway.api.command import Command, Context
from caraway.api.commands.export import Export
from caraway.api.options import from_url
from caraway.api.reader import COMMANDS
from caraway.limits import MAX_JOBS_READ_FOR_A_PAGE
from dashboard.context.console import Console, Role
from dashboard.http.route import Route
from dashboard.http.routes import csv_filename, csv_response


def context_of(console: Console) -> Context:
    return Context(lambda: console.store, console.clock(), most_jobs=MAX_JOBS_READ_FOR_A_PAGE)


def _csv(declared: type[Command], console: Console) -> Response:
    command, context = from_url(declared, request.args.to_dict(flat=False)), context_of(console)
    chunks = command.rows(context).csv()
    if isinstance(command, Export):
        return csv_response(chunks, csv_filename(command.query(context.now), command.steps()))
    others = (f"{name}-{text:.30}" for name, text in request.args.items() if name != "pool")
    return csv_response(chunks, "-".join([request.args.get("pool", ""), command.NAME, *others]))


COMMAND_ROUTES = [
    Route(f"{name}.csv", partial(_csv, declared), Role.GUEST) for name, declared in COMMANDS.items()
]
