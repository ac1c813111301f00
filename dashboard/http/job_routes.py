"""The whole of the Jobs page's paged tables, as CSV. Internal: scripts use `caraway jobs`."""

from collections.abc import Iterable
from itertools import islice

from flask import Response, request

from caraway.analysis.jobs.job_figures import figures_csv
from caraway.analysis.jobs.job_order import MAX_JOBS_SORTED, arranged, narrowed
from caraway.analysis.series.lookup import find_pool
from caraway.api.arguments import integer
from caraway.model.jobs.job import JobFilter
from caraway.model.jobs.record import JobRecord
from caraway.state import PoolState
from caraway.text.times import parse_time
from caraway.workflows.listing import MAX_JOBS_OF_ONE, list_workflows
from dashboard.context.console import Console, Role
from dashboard.http.route import Route
from dashboard.http.routes import csv_response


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


JOB_ROUTES = (
    Route("finished-jobs.csv", _stored_jobs, Role.GUEST, users_see="own"),
    Route("queued-jobs.csv", _queued_jobs, Role.GUEST, users_see="own"),
    Route("workflow-jobs.csv", _workflow_jobs, Role.GUEST, users_see="own"),
)
