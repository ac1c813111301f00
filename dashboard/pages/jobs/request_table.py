"""What jobs used, and what they should request."""

from caraway.text.counts import count_of
from caraway.workflows.members import Member
from caraway.workflows.requests import RequestAdvice, advise_requests
from dashboard.widgets.blocks import Part
from dashboard.widgets.tables import Column, Row, table

MAX_SIZES = 20

_SPREAD = (("median", "Median"), ("p95", "95%"), ("most", "Most"))
_REQUEST_COLUMNS = (
    Column("size", "They request", "text"),
    Column("advice", "They should request", "prose"),
    Column("jobs", "Jobs"),
    *(Column(f"memory_used_{key}", text, group="Peak memory (MiB)") for key, text in _SPREAD),
    *(Column(f"cores_used_{key}", text, group="Cores used") for key, text in _SPREAD[:2]),
    *(Column(f"seconds_{key}", text, "duration", group="Run time") for key, text in _SPREAD[::2]),
)


def request_table(jobs: list[Member]) -> Part:
    rows = [_request_row(each) for each in advise_requests(jobs)[:MAX_SIZES]]
    help = (
        "From those that succeeded. Memory is a fifth above the 95th percentile, and fits them all"
    )
    return table("requests", "What the jobs used", _REQUEST_COLUMNS, rows, help) if rows else None


def _request_row(each: RequestAdvice) -> Row:
    size = count_of(each.cpus, "core") + (f", {each.memory:,.0f} MiB" if each.memory else "")
    figures = {
        f"{name}_{key}": getattr(spread, key)
        for name in ("memory_used", "cores_used", "seconds")
        if (spread := getattr(each, name))
        for key, _ in _SPREAD
    }
    return {"size": size, "jobs": each.jobs, "advice": _advice(each), **figures}


def _advice(each: RequestAdvice) -> str:
    hours = {"core-hour": each.saved_core_hours, "GiB-hour": each.saved_gib_hours}
    saved = " and ".join(count_of(round(n), unit) for unit, n in hours.items() if n >= 1)
    return f"{each.advice}, which would have saved {saved}" if saved else each.advice
