"""Fair share's stacks as CSV. Their names are too many for a link, so they are found again."""

from flask import Response, request

from caraway.analysis.pool.shares import CORES_HELD, Accounts
from caraway.analysis.series.export import export_csv
from caraway.analysis.series.lookup import find_pool
from caraway.analysis.series.query import Query
from caraway.errors import InputError
from caraway.text.times import parse_time
from dashboard.context.console import Console
from dashboard.http.routes import csv_response


def cores_held_csv(console: Console) -> Response:
    args, store = request.args, console.store
    pool = find_pool(store, args.get("pool", "")).name
    start, end = (parse_time(args.get(name, "now"), console.clock()) for name in ("from", "to"))
    accounts = Accounts(store, pool, args.get("name", ""), start, end)
    of = "groups" if args.get("of") == "groups" else "submitters"
    names = accounts.groups if of == "groups" else accounts.submitters
    if not names:
        raise InputError(f"that negotiator reported no {of} in this range")
    query = Query((pool,), "accounting", tuple(names), (CORES_HELD,), start, end)
    return csv_response(export_csv(store, query), f"{pool}-cores-held-by-{of}")
