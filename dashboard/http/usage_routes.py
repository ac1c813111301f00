"""The downloads of the Usage page that no command's rows give."""

from dataclasses import replace

from flask import Response, request

from caraway.analysis.usage.report import usage_report
from caraway.analysis.usage.timeline import usage_timeline
from caraway.api.arguments import period
from caraway.api.options import from_url
from caraway.api.report import Report
from caraway.errors import ForbiddenError, InputError
from caraway.limits import MAX_JOBS_READ_FOR_A_PAGE
from caraway.reports.page import file_name, report_html
from caraway.text.times import format_time
from dashboard.context.console import Console, Role
from dashboard.context.zone import named_zone
from dashboard.http.command_routes import context_of
from dashboard.http.route import Route
from dashboard.http.routes import attachment, csv_response


def _steps(console: Console) -> Response:
    """What Usage's charts draw, in steps of the zone `steps_in`."""
    args, store = request.args, console.store
    pool, by = args.get("pool", ""), args.get("by", "submitter")
    start, end = period(console.clock(), start=args.get("from"), end=args.get("to"))
    if start is None or end is None:
        raise InputError("give both ends of the range, as from and to")
    billing, most = console.billing(), MAX_JOBS_READ_FOR_A_PAGE
    report = usage_report(store, pool, by, start, end, billing=billing, most_jobs=most)
    name = f"{pool}-usage-by-{report.by}-{format_time(start)[:10]}-to-{format_time(end)[:10]}"
    timeline = usage_timeline(store, pool, report, start, end, named_zone(args.get("steps_in", "")))
    return csv_response(timeline.csv(), f"{name}-steps")


def _report(console: Console) -> Response:
    args = request.args.to_dict(flat=False)
    zone = named_zone(args.pop("steps_in", [""])[0])
    command = from_url(Report, args)
    if console.role == Role.USER:
        # Their store has only their jobs, which must not pass for the whole pool's.
        if command.user not in (None, console.user, console.user.partition("@")[0]):
            raise ForbiddenError("you see only your own report", option="user")
        command = replace(command, user=console.user)
    figures = command.figures(context_of(console), zone)
    return attachment(report_html(figures), "text/html", file_name(figures), ".html")


USAGE_ROUTES = (
    Route("usage-steps.csv", _steps, Role.GUEST, users_see="own"),
    Route("report.html", _report, Role.GUEST, users_see="own"),
)
