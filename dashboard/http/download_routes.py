"""The pages' downloads that no command's rows give. Internal: scripts use the commands."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from flask import Response, request

from caraway.analysis.jobs.job_figures import figures_csv
from caraway.analysis.jobs.job_order import MAX_JOBS_SORTED, arranged, narrowed
from caraway.analysis.pool.shares import CORES_HELD, Accounts
from caraway.analysis.series.export import export_csv
from caraway.analysis.series.lookup import find_pool
from caraway.analysis.series.query import Query
from caraway.analysis.usage.report import usage_report
from caraway.analysis.usage.timeline import usage_timeline
from caraway.api.arguments import integer, period
from caraway.api.options import from_url
from caraway.api.report import Report
from caraway.errors import ForbiddenError, InputError
from caraway.limits import MAX_JOBS_READ_FOR_A_PAGE
from caraway.model.jobs.job import JobFilter
from caraway.model.jobs.record import JobRecord
from caraway.reports.page import file_name, report_html
from caraway.state import PoolState
from caraway.text.times import format_time, parse_time
from caraway.workflows.listing import MAX_JOBS_OF_ONE, list_workflows
from dashboard.context.console import Console, Role
from dashboard.context.zone import named_zone
from dashboard.http.command_routes import context_of
from dashboard.http.route import Route
from dashboard.http.routes import attachment, csv_response


def _state(console: Console) -> PoolState:
    pool = find_pool(console.store, request.args.get("pool", "")).name
    end = parse_time(request.args["to"], console.clock()) if "to" in request.args else None
    return PoolState(console.store, pool, end)


def _as_chosen(jobs: Iterable[JobRecord], name: str) -> Response:
    chosen = arranged(jobs, request.args.get("by", ""), request.args.get("state", ""))
    return csv_response(figures_csv(chosen), name)


def _stored_jobs(console: Console) -> Response:
    """Those of a cluster, or else the finished ones."""
    state, asked = _state(console), request.args
    cluster = integer("cluster", asked.get("cluster"))
    where = JobFilter(None, state.at, asked.get("submitter"), asked.get("schedd"), cluster=cluster)
    where = narrowed(where._replace(finished=cluster is None or None), asked.get("state", ""))
    jobs = console.store.jobs(state.pool, where, newest_first=True, with_ads=False)
    records = (job.record for job in jobs)
    if asked.get("by"):
        return _as_chosen(islice(records, MAX_JOBS_SORTED), "jobs.csv")
    return csv_response(figures_csv(records), "jobs.csv")


def _queued_jobs(console: Console) -> Response:
    found = console.lookup.of_submitter(_state(console).pool, request.args.get("submitter", ""))
    return _as_chosen((job.record for job in found.jobs), "queued-jobs.csv")


def _workflow_jobs(console: Console) -> Response:
    state = _state(console)
    found = list_workflows(state, request.args.get("workflow", "0"), MAX_JOBS_OF_ONE).found
    jobs = console.lookup.of_workflow(state.pool, *found[0], state.at) if found else []
    return _as_chosen((job.record for job in jobs), "workflow-jobs.csv")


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


def _cores_held(console: Console) -> Response:
    """Fair share's stacks. Their names are too many for a link, so they are found again."""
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


DOWNLOAD_ROUTES = (
    Route("finished-jobs.csv", _stored_jobs, Role.GUEST, users_see="own"),
    Route("queued-jobs.csv", _queued_jobs, Role.GUEST, users_see="own"),
    Route("workflow-jobs.csv", _workflow_jobs, Role.GUEST, users_see="own"),
    Route("usage-steps.csv", _steps, Role.GUEST, users_see="own"),
    Route("report.html", _report, Role.GUEST, users_see="own"),
    Route("cores-held.csv", _cores_held, Role.GUEST, users_see="nothing"),
)
