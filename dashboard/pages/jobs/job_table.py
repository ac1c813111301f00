"""A table of jobs, of which the server sends one page. It also sorts and filters a longer one."""

from collections.abc import Mapping, Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from caraway.analysis.jobs.job_figures import job_figures
from caraway.analysis.jobs.job_order import MAX_JOBS_SORTED, ORDERS, STATES, arranged, narrowed
from caraway.analysis.jobs.listing import has_several_schedds
from caraway.model.jobs.job import JobFilter
from caraway.model.jobs.record import JobRecord
from caraway.text.times import format_time
from dashboard.context.view import View
from dashboard.pages.jobs.waiting import asked_time, job_address
from dashboard.widgets import blocks
from dashboard.widgets.blocks import Part
from dashboard.widgets.controls import Paging
from dashboard.widgets.tables import Column, Row, table

PAGE_SIZE = 50
# In the URL: each table's page, and its order and state.
TABLE_PARAMS = tuple(f"{key}{part}" for key in ("page", "queued") for part in ("", "-by", "-state"))

_COLUMNS = (
    Column("name", "Job", "name"),
    Column("node", "Node", "text"),
    Column("submitter", "Submitter", "text"),
    Column("outcome", "State", "text"),
    Column("ended", "Ended", "text"),
    Column("wait", "Wait", "duration"),
    Column("run_time", "Run time", "duration"),
    Column("cpus", "Cores"),
    Column("memory", "Memory (MiB)"),
    Column("memory_used", "Peak (MiB)"),
    Column("cpu_efficiency", "CPU used", "percent"),
    Column("schedd", "Schedd", "text"),
)


def table_choices(view: View, param: str) -> dict[str, str]:
    """The order and state that the URL asks for, as a CSV's address has them."""
    order, state = (view.params.get(f"{param}-{part}", "") for part in ("by", "state"))
    return {"by": order if order in ORDERS else "", "state": state if state in STATES else ""}


def job_table(
    view: View,
    param: str,
    title: str,
    jobs: Sequence[JobRecord],
    help: str,
    csv: tuple[str, Mapping[str, Any]] | None,
    nodes: Mapping[str, str] | None = None,
    paging: Paging | None = None,
) -> Component:
    """`csv` is the route that gives all of them, and its parameters. `nodes` are by job.

    With `paging`, the jobs are already that page of those chosen.
    """
    choices = table_choices(view, param)
    if paging is None:
        chosen = arranged(jobs, **choices)
        paging = Paging(view, param, len(chosen), PAGE_SIZE)
        jobs = chosen[paging.first : paging.last]
    address = view.link(csv[0], {"pool": view.pool.name, **csv[1], **choices}) if csv else ""
    rows = [_row(view, job) | {"node": (nodes or {}).get(job.name) or None} for job in jobs]
    # There is room for one of these.
    is_of_one = "submitter" in view.params or "workflow" in view.params
    hidden = {"submitter" if is_of_one else "cpu_efficiency"}
    if "workflow" in view.params or not has_several_schedds(view.history, view.pool.name):
        hidden.add("schedd")
    filled = {key for row in rows for key, cell in row.items() if cell is not None} | {"name"}
    columns = [column for column in _COLUMNS if column.key in filled - hidden]
    if len({row["name"] for row in rows}) < len(rows):
        columns.sort(key=lambda column: column.key not in ("name", "schedd"))
    is_part = paging.total > PAGE_SIZE or any(choices.values())
    tools = _choosers(view, param, title) if is_part else None
    card = table(param, title, columns, rows, help, csv_address=address, server_tools=tools)
    return html.Div([card, paging.links(title)], className="stack")


def stored_table(view: View, title: str, where: JobFilter) -> Part:
    """The newest first, unless the viewer has chosen another order."""
    history, pool, choices = view.history, view.pool.name, table_choices(view, "page")
    chosen = narrowed(where, choices["state"])
    if not (total := history.count_jobs(pool, chosen)) and not choices["state"]:
        return None
    asked = {name: getattr(where, name) for name in ("submitter", "schedd", "cluster")}
    csv = {name: str(value) for name, value in asked.items() if value is not None}
    csv |= {} if where.end is None else {"to": format_time(where.end)}
    paging = None if choices["by"] else Paging(view, "page", total, PAGE_SIZE)
    first, most = (paging.first, PAGE_SIZE) if paging else (0, MAX_JOBS_SORTED)
    read = history.jobs(pool, chosen, newest_first=True, offset=first, limit=most, with_ads=False)
    jobs = [job.record for job in read]
    help = f"Of the newest {most:,}" if choices["by"] and total > most else ""
    return job_table(view, "page", title, jobs, help, ("finished-jobs.csv", csv), paging=paging)


def finished_table(view: View, submitter: str | None) -> Part:
    where = JobFilter(end=asked_time(view), submitter=submitter, finished=True)
    return stored_table(view, "Finished jobs", where)


def _row(view: View, job: JobRecord) -> dict[str, Any]:
    own: Row = {
        "id": repr(job.id),
        "href": job_address(view, job.name, job.id.schedd, job.id.submitted),
    }
    return {**job_figures(job)._asdict(), **own, "ended": job.ended and view.moment(job.ended)}


def _choosers(view: View, param: str, title: str) -> Component:
    chosen = table_choices(view, param)

    def links(label: str, part: str, options: Mapping[str, str]) -> Component:
        items = [
            html.Strong(text)
            if value == chosen[part]
            else blocks.link(
                text,
                view.href({f"{param}-{part}": value or None, param: None}),
                aria_label=f"{title}: {label.lower()} {text}",
            )
            for value, text in options.items()
        ]
        return html.P([html.Span(label, className="help"), *items], className="links")

    unfinished = ("running", "idle", "held")
    states = [s for s in STATES if title != "Finished jobs" or s not in unfinished]
    states = list(unfinished) if param == "queued" else states
    orders = {"": "number" if param == "queued" else "newest"}
    orders |= {name: order.label for name, order in ORDERS.items()}
    return html.Div(
        [
            links("Show", "state", {"": "all"} | {s: s for s in states}),
            links("Sort by", "by", orders),
        ],
        className="side-by-side",
    )
