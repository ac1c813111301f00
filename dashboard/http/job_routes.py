"""The whole of the Jobs page's paged tables, as CSV. Internal: scripts use `caraway jobs`."""

from flask import Response, request

from caraway.analysis.jobs.job_figures import figures_csv
from caraway.analysis.series.lookup import find_pool
from caraway.model.jobs.job import JobFilter
from caraway.text.times import parse_time
from dashboard.context.console import Console, Role
from dashboard.http.route import Route
from dashboard.http.routes import csv_response


def _pool(console: Console) -> str:
    return find_pool(console.store, request.args.get("pool", "")).name


def _finished_jobs(console: Console) -> Response:
    end = parse_time(request.args["to"], console.clock()) if "to" in request.args else None
    where = JobFilter(end=end, submitter=request.args.get("submitter"), finished=True)
    jobs = console.store.jobs(_pool(console), where, newest_first=True, with_ads=False)
    return csv_response(figures_csv(job.record for job in jobs), "finished-jobs.csv")


def _queued_jobs(console: Console) -> Response:
    jobs = console.lookup.of_submitter(_pool(console), request.args.get("submitter", "")).jobs
    return csv_response(figures_csv(job.record for job in jobs), "queued-jobs.csv")


JOB_ROUTES = (
    Route("finished-jobs.csv", _finished_jobs, Role.GUEST),
    Route("queued-jobs.csv", _queued_jobs, Role.GUEST),
)
