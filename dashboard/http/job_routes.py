"""The whole of the Jobs page's paged tables, as CSV. Internal: scripts use `caraway jobs`."""

from flask import Flask, Response, request

from caraway.analysis.jobs.job_figures import figures_csv
from caraway.analysis.series.lookup import find_pool
from caraway.model.jobs.job import JobFilter
from caraway.text.times import parse_time
from dashboard.context.console import Console
from dashboard.http.routes import csv_response


def add_job_routes(server: Flask, console: Console) -> None:
    def pool() -> str:
        return find_pool(console.store, request.args.get("pool", "")).name

    def finished_jobs() -> Response:
        end = parse_time(request.args["to"], console.clock()) if "to" in request.args else None
        where = JobFilter(end=end, submitter=request.args.get("submitter"), finished=True)
        jobs = console.store.jobs(pool(), where, newest_first=True, with_ads=False)
        return csv_response(figures_csv(job.record for job in jobs), "finished-jobs.csv")

    def queued_jobs() -> Response:
        jobs = console.lookup.of_submitter(pool(), request.args.get("submitter", "")).jobs
        return csv_response(figures_csv(job.record for job in jobs), "queued-jobs.csv")

    server.add_url_rule(f"{console.url_prefix}finished-jobs.csv", view_func=finished_jobs)
    server.add_url_rule(f"{console.url_prefix}queued-jobs.csv", view_func=queued_jobs)
