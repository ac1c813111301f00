"""Usage: who used the pool in a period, and how much of that was wasted."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from itertools import islice

from caraway.analysis.usage.grouping import Grouping
from caraway.analysis.usage.report import UsageReport, usage_report
from caraway.analysis.usage.timeline import usage_timeline
from caraway.analysis.usage.year_before import with_year_before
from caraway.api.arguments import month_range
from caraway.errors import InputError
from caraway.limits import MAX_JOBS_READ_FOR_A_PAGE
from caraway.model.usage.table import DAY, HOUR, PERIODS, Usage
from caraway.reports.wording import money
from caraway.text.counts import sentence
from caraway.text.spelling import short_names
from caraway.text.times import format_time
from dashboard.charts.usage import UsageCharts
from dashboard.context.view import WHOLE_RANGE, Changes, View
from dashboard.pages.page import Page
from dashboard.widgets import blocks, controls, readable
from dashboard.widgets.blocks import Part
from dashboard.widgets.tables import Column, Row, table

MAX_ROWS = 1000
MAX_COLUMNS_OFFERED = 4

DEFAULT_RANGE = "now-30d", 30 * DAY

FIGURES = (
    Column("jobs", "Jobs", help="Those that ran in this range"),
    Column("core_hours", "Core-hours"),
    Column("share", "Share", "percent", "Of all the core-hours in this range"),
    Column("cost", "Cost", "money", "Core-hours and GPU-hours at the site's prices"),
    Column("core_hours_year_before", "A year before", help="Core-hours in the same period then"),
    Column("goodput_core_hours", "Goodput core-hours", help="The work that was kept"),
    Column("gpu_hours", "GPU-hours"),
    Column("cpu_efficiency", "CPU used", "percent", "CPU time over the time of the cores held"),
    Column("memory_efficiency", "Memory used", "percent", "Peak memory over the memory held"),
    Column("gpu_efficiency", "GPU used", "percent", "GPUs busy over the GPUs held"),
    Column(
        "median_wait", "Median wait", "duration", "Of the jobs that first started in this range"
    ),
    Column("failed_jobs", "Failed", help="Jobs that ended with an error or a signal"),
)
WASTE = (
    Column("unused_gib_hours", "Unused GiB-hours", help="Memory held above the jobs' peaks"),
    Column("unused_share", "Share of all unused", "percent"),
    Column("held_gib_hours", "GiB-hours held"),
    Column("memory_efficiency", "Memory used", "percent"),
    Column("idle_core_hours", "Idle core-hours", help="Cores held, less CPU time"),
    Column("lost_core_hours", "Lost core-hours", help="Runs that were evicted or removed"),
    Column("failed_core_hours", "Failed core-hours", help="Of every run of the jobs that failed"),
)


def prepare(view: View) -> None:
    """Usage outlives samples, and an hour of it says little."""
    view.default_range = DEFAULT_RANGE
    if view.pools and not view.shows_run:
        view.span = view.history.usage_span(view.pool.name) or view.span


def _months(view: View) -> Part:
    today = datetime.fromtimestamp(view.now, view.tzinfo)
    days = {"This month": today, "Last month": today.replace(day=1) - timedelta(days=1)}
    links = []
    for text, day in days.items():
        start, end = map(format_time, month_range(f"{day:%Y-%m}", view.tzinfo))
        is_shown = view.range_params == (start, end)
        links.append((text, view.href({"from": start, "to": end}), is_shown))
    return controls.segments("Month", links)


def draw_controls(view: View) -> list[Part]:
    by = view.params.get("by", "submitter")
    accounts = view.console.billing().accounts
    columns = accounts.columns[:MAX_COLUMNS_OFFERED] if accounts else ()
    keys = {key.lower(): key for key in (*PERIODS, *columns)}
    groupings = [(_heading(k), view.href({"by": k}), low == by.lower()) for low, k in keys.items()]
    others = "" if by.lower() in keys else by
    field = controls.field("by", "by", "or attributes and keys", others, "ProjectName")
    return [
        *controls.pool_choice(view),
        *(() if view.shows_run else (_months(view), _report_button(view))),
        controls.segments("Group by", groupings),
        controls.form("by", [field], "Apply", "inline"),
    ]


def _report_button(view: View) -> Part:
    asked = {"by": view.params.get("by"), "steps_in": str(view.tzinfo)}
    address = view.download("report.html", asked)
    return blocks.download("Report", address, "Download a report of this range", "button")


def set_grouping(view: View, fields: Mapping[str, str]) -> Changes:
    return {"by": str(Grouping.named(fields["by"], view.console.billing().accounts))}


def _report(view: View) -> UsageReport:
    where, (start, end) = (view.history, view.pool.name), view.range
    by, billing = view.params.get("by", "submitter"), view.console.billing()
    most = MAX_JOBS_READ_FOR_A_PAGE
    try:
        report = usage_report(*where, by, start, end, billing=billing, most_jobs=most)
    except InputError as error:
        view.warn(f"This is by submitter, because {error}.")
        report = usage_report(*where, "submitter", start, end, billing=billing)
    return with_year_before(*where, report, start, min(end, int(view.now)), most_jobs=most)


def _csv_address(view: View, report: UsageReport, path: str, **more: str) -> str:
    """A run is not in the store, where the download would look for it."""
    return "" if view.shows_run else view.download(path, {"by": report.by, **more})


def _name_cells(view: View, report: UsageReport) -> Callable[[str], Row]:
    by, grouping = report.by, report.grouping
    path = None if grouping.columns else {"submitter": "jobs", "machine": "slots/machine"}.get(by)
    href = view.visits(path, view.pool.name, by) if path else None
    return lambda name: {
        "name": grouping.label(name),
        "href": href(name) if href and name else None,
    }


def _heading(by: str) -> str:
    return by[:1].upper() + by[1:]


def _name_column(by: str) -> Column:
    return Column("name", _heading(by), "name")


def _figures(view: View, report: UsageReport) -> Part:
    name_cell = _name_cells(view, report)
    rows = [{**figures, **name_cell(name)} for name, figures in islice(report.records(), MAX_ROWS)]
    known = [each for each in FIGURES if any(row.get(each.key) is not None for row in rows)]
    help = f"From {view.moment(view.range[0])} to {view.moment(view.range[1])}"
    if report.running_until:
        help += f". Jobs that still run count up to {view.moment(report.running_until)}"
    elif report.table is not None:
        help += ". A job that still runs counts up to its last reading"
    if len(report.rows) > MAX_ROWS:
        help += f". The first {MAX_ROWS:,} of {len(report.rows):,}; the CSV has them all"
    columns, title = [_name_column(report.by), *known], f"Usage by {report.by}"
    address = _csv_address(view, report, "usage.csv", compare="1")
    return table("usage", title, columns, rows, help, csv_address=address)


def _waste(view: View, report: UsageReport) -> Part:
    ranked = sorted(report.rows.items(), key=lambda row: -(row[1].unused_gib_hours or 0))
    name_cell = _name_cells(view, report)
    all_unused = sum(usage.unused_gib_hours or 0 for _, usage in ranked)
    rows = [
        {
            **name_cell(name),
            **{each.key: getattr(usage, each.key) for each in WASTE if each.key != "unused_share"},
            "unused_share": unused / all_unused if unused is not None and all_unused else None,
        }
        for name, usage in ranked[:MAX_ROWS]
        if usage.jobs
        for unused in [usage.unused_gib_hours]
    ]
    help = "What jobs held and did not use, most unused memory first"
    return table("waste", f"Waste by {report.by}", [_name_column(report.by), *WASTE], rows, help)


def _tiles(report: UsageReport, total: Usage) -> Part:
    settled = total.core_seconds - total.running_core_seconds
    kept = total.goodput_core_seconds / settled if settled >= 1 else None
    # A job counts on each machine that it ran on.
    jobs = "Jobs on machines" if "machine" in report.grouping.job_keys else "Jobs"
    cost = report.figures(total).get("cost")
    currency = report.prices.currency if report.prices else ""
    return blocks.tiles(
        [
            ("Core-hours", total.core_seconds / HOUR),
            ("GPU-hours", total.gpu_seconds / HOUR),
            *([] if cost is None else [(f"Cost {currency}".strip(), money(cost))]),
            (jobs, total.jobs),
            ("Failed", total.failed),
            ("Goodput", readable.percent(kept)),
            ("CPU used", readable.percent(total.cpu_efficiency)),
            ("Memory used", readable.percent(total.memory_efficiency)),
        ]
    )


def _charts(view: View, report: UsageReport) -> Part:
    timeline = usage_timeline(view.history, view.pool.name, report, *view.range, view.tzinfo)
    labels = {name: report.grouping.label(name) for name in report.rows}
    if report.by == "submitter":
        labels |= short_names([name for name in report.rows if name])
    address = _csv_address(view, report, "usage-steps.csv", steps_in=str(view.tzinfo))
    charts = UsageCharts(view, timeline, labels, address, report.running_until)
    return blocks.grid(charts.cards(report.by), "halves")


def draw_body(view: View) -> list[Part]:
    report = _report(view)
    sentences = [sentence(note, view.pool.name) for note in report.notes]
    if not report.rows:
        has_any = view.history.usage_span(view.pool.name) is not None
        everything = blocks.link("Show all", view.href({"from": WHOLE_RANGE, "to": None}))
        return [blocks.notice([" ".join([*sentences, ""]), everything if has_any else None])]
    notes = blocks.notice(" ".join(sentences)) if sentences else None
    total = report.total
    if report.table is None:
        return [notes, _figures(view, report)]
    return [
        notes,
        _tiles(report, total),
        _figures(view, report),
        _charts(view, report),
        _waste(view, report),
    ]


PAGE = Page(
    "usage",
    "Usage",
    draw_body,
    draw_controls,
    forms={"by": set_grouping},
    refresh_seconds=30,
    prepare=prepare,
    users_see="own",
)
