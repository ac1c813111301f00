"""One submitter's page, written so that it can be sent to them."""

from dash import html

from caraway.state.queues import CurrentQueues
from caraway.why import WhyReport, why_idle
from caraway.why.queue_summary import (
    JobCounts,
    find_submitters,
    submitter_series,
)
from dashboard.charts import charts
from dashboard.charts.charts import Panel
from dashboard.context.view import View
from dashboard.pages.jobs import waiting
from dashboard.pages.jobs.job_table import finished_table, job_table
from dashboard.pages.jobs.workflow_table import recent_workflows
from dashboard.widgets import as_of, blocks, readable
from dashboard.widgets.blocks import Part, Tile

USAGE_DAYS = 30
MAX_CHOICES = 200

JOBS = Panel(
    "Jobs over time",
    {"RunningJobs": "running", "IdleJobs": "idle", "HeldJobs": "held"},
    "Without the local and scheduler universes",
    "steps",
)


def draw(view: View, typed: str) -> list[Part]:
    history, pool, at = view.history, view.pool.name, waiting.asked_time(view)
    found = find_submitters(history, pool, typed)
    if len(found) != 1:
        return [_choices(view, typed, found)]
    [name] = found
    queues, time, by_submitter = waiting.queue_shown(view)
    counts = by_submitter.get(name)
    report = why_idle(history, pool, name, at) if queues and counts else None
    series = submitter_series(history, pool, name)
    chart = (
        charts.chart_cards(view, [JOBS.chart(view, "submitter", series, True)]) if series else []
    )
    return [
        html.H2(name, className="section"),
        html.P(as_of.caption(view, time), className="help") if time else None,
        blocks.tiles(waiting.count_tiles(counts or JobCounts())) if time else None,
        recent_workflows(view, name, report),
        _reasons(view, queues, report),
        blocks.grid([*chart, usage_card(view, name)], "halves"),
        queued_table(view, name) if counts and at is None and not view.shows_run else None,
        finished_table(view, name),
    ]


def _choices(view: View, typed: str, found: list[str]) -> Part:
    if not found:
        return blocks.notice(f"{view.pool.label} has no submitter called {typed!r:.80}.")
    links = [blocks.link(name, view.href({"submitter": name})) for name in found[:MAX_CHOICES]]
    return blocks.card(f"Submitters that {typed} may mean", [html.P(links, className="links")])


def _reasons(view: View, queues: CurrentQueues | None, report: WhyReport | None) -> Part:
    if queues is None:
        return waiting.no_queue(view)
    if report is None:
        return blocks.notice(f"No job was in the queue at {view.moment(queues.read)}.")
    return waiting.reasons_card(view, report, of_one=True)


def usage_card(view: View, name: str | None) -> Part:
    """With no name, of all the jobs that the viewer may see."""
    history, pool = view.history, view.pool.name
    end = waiting.asked_time(view) or (history.usage_span(pool) or (0, 0))[1]
    start = max(0, end - USAGE_DAYS * 86_400)
    by, of = ("submitter", {"submitter": name}) if name else ("owner", {})
    usage = next(iter(history.usage(pool, by, start, end, of).totals().values()), None)
    if usage is None:
        return None
    tiles: list[Tile] = [
        ("Jobs", usage.jobs),
        ("Failed", usage.failed),
        ("Median wait", readable.duration(usage.median_wait)),
        ("Core-hours", usage.core_seconds / 3600),
        ("CPU used", readable.percent(usage.cpu_efficiency)),
        ("Memory used", readable.percent(usage.memory_efficiency)),
    ]
    help = f"Up to {view.moment(end)}. Use is against what their slots provided"
    return blocks.card(f"The last {USAGE_DAYS} days", [blocks.tiles(tiles)], help=help)


def queued_table(view: View, name: str) -> Part:
    found = view.console.lookup.of_submitter(view.pool.name, name)
    if not found.jobs:
        return blocks.notice(" ".join(found.notes)) if found.notes else None
    help = " ".join([*found.notes, as_of.caption(view, found.time)]).strip()
    jobs, csv = [job.record for job in found.jobs], ("queued-jobs.csv", {"submitter": name})
    return job_table(view, "queued", "Jobs in the queue", jobs, help, csv)
