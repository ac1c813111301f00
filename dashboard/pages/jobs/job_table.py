"""A table of jobs, of which the server sends one page."""

from collections.abc import Iterable

from dash import html
from dash.development.base_component import Component

from caraway.analysis.jobs.job_figures import job_figures
from caraway.model.jobs.job import Job, JobFilter
from caraway.model.jobs.record import JobRecord
from caraway.text.times import format_time
from dashboard.context.view import View
from dashboard.pages.jobs.waiting import asked_time
from dashboard.widgets import blocks
from dashboard.widgets.blocks import Part
from dashboard.widgets.tables import Column, Row, table

PAGE_SIZE = 50

_COLUMNS = (
    Column("name", "Job", "name"),
    Column("submitter", "Submitter", "text"),
    Column("outcome", "State", "text"),
    Column("ended", "Ended", "text"),
    Column("wait", "Wait", "duration"),
    Column("run_time", "Run time", "duration"),
    Column("cpus", "Cores"),
    Column("memory", "Memory (MiB)"),
    Column("memory_used", "Peak (MiB)"),
    Column("cpu_efficiency", "CPU used", "percent"),
)


def job_address(view: View, job: JobRecord) -> str:
    """Cluster numbers come round again, so the address holds the time of submission too."""
    name = f"{job.name}/{job.id.schedd}".removesuffix("/")
    return view.visit(
        "jobs", view.pool.name, {"job": name, "submitted": str(job.id.submitted or "")}
    )


def page_number(view: View, param: str, total: int) -> int:
    """From 0. An address outlives the jobs that it lists, so one past the end gives the last."""
    text = view.params.get(param, "")
    asked = int(text) - 1 if text.isdecimal() and len(text) < 12 else 0
    return max(0, min(asked, (total - 1) // PAGE_SIZE))


def job_table(
    view: View, param: str, title: str, jobs: Iterable[Job], total: int, help: str, csv: str = ""
) -> Component:
    """`jobs` are those of the page that the URL's `param` names, out of `total`."""
    rows = [_row(view, job.record) for job in jobs]
    # There is room for one of these.
    hidden = "submitter" if "submitter" in view.params else "cpu_efficiency"
    filled = {key for row in rows for key, cell in row.items() if cell is not None}
    columns = [column for column in _COLUMNS if column.key in filled - {hidden}]
    card = table(param, title, columns, rows, help, csv_address=csv)
    return html.Div([card, _pager(view, param, title, total)], className="stack")


def finished_table(view: View, submitter: str | None) -> Part:
    history, pool, end = view.history, view.pool.name, asked_time(view)
    where = JobFilter(end=end, submitter=submitter, finished=True)
    if not (total := history.count_jobs(pool, where)):
        return None
    first = page_number(view, "page", total) * PAGE_SIZE
    jobs = history.jobs(
        pool, where, newest_first=True, offset=first, limit=PAGE_SIZE, with_ads=False
    )
    to = None if end is None else format_time(end)
    csv = view.link("finished-jobs.csv", {"pool": pool, "submitter": submitter, "to": to})
    return job_table(view, "page", "Finished jobs", jobs, total, "The newest first", csv)


def _row(view: View, job: JobRecord) -> Row:
    own = {"id": repr(job.id), "href": job_address(view, job)}
    return job_figures(job)._asdict() | own | {"ended": job.ended and view.moment(job.ended)}


def _pager(view: View, param: str, title: str, total: int) -> Part:
    if total <= PAGE_SIZE:
        return None
    page = page_number(view, param, total)
    first, last = page * PAGE_SIZE + 1, min(total, (page + 1) * PAGE_SIZE)

    def turn(text: str, to: int) -> Component:
        address = view.href({param: str(to + 1) if to else None})
        return blocks.link(text, address, aria_label=f"{text} page of {title}")

    return html.P(
        [
            html.Span(f"{first:,} to {last:,} of {total:,}", className="help"),
            turn("Previous", page - 1) if page else None,
            turn("Next", page + 1) if last < total else None,
        ],
        className="links",
    )
