"""Schedulers: a list of a pool's schedds, and each one's performance."""

import math
from dataclasses import replace

from dash.development.base_component import Component

from caraway.analysis.series.query import metric_names
from caraway.condor.ads.ad import figure
from caraway.model.metrics import describe, histogram_labels
from caraway.model.records import LatestAd
from dashboard.charts import charts
from dashboard.charts.charts import Chart, Panel
from dashboard.charts.figures import bucket_figure
from dashboard.charts.side_by_side import MAX_ROWS
from dashboard.pages.page import Page
from dashboard.shell.view import View
from dashboard.widgets import blocks, controls
from dashboard.widgets.blocks import Part
from dashboard.widgets.tables import Column, Row, table


def _flow(prefix: str) -> dict[str, str]:
    return {f"{prefix}Jobs{step}": step.lower() for step in ("Submitted", "Started", "Completed")}


def _exits(prefix: str) -> dict[str, str]:
    return {f"{prefix}JobsExited": "exits", f"{prefix}JobsExitException": "shadow exceptions"}


def _means(prefix: str) -> dict[str, str]:
    return {f"{prefix}MeanTimeToStart": "time to start", f"{prefix}MeanRunningTime": "running time"}


RATES = {
    "JobSubmissionRate": "submitted",
    "JobStartRate": "started",
    "JobCompletionRate": "completed",
}
# Between two samples a rate is mostly noise. The longest range for each mean, and its name.
RATE_MEANS = (
    (3 * 3600, "1m", "minute"),
    (2 * 86_400, "10m", "10 minutes"),
    (math.inf, "1h", "hour"),
)
QUEUE = Panel(
    "Jobs in the queue",
    {"TotalRunningJobs": "running", "TotalIdleJobs": "idle", "TotalHeldJobs": "held"},
    "Recounted whenever a schedd sends its ad to the pool collector",
    "steps",
)
PANELS = (
    QUEUE,
    Panel(
        "True and naive submission rate",
        {"JobSubmissionRate": "true", "NaiveJobSubmissionRate": "naive"},
        "The naive RecentJobsSubmitted / RecentStatsLifetime has teeth, and reads low",
    ),
    Panel(
        "Duty cycle",
        {"RecentDaemonCoreDutyCycle": "recent", "DaemonCoreDutyCycle": "since the start"},
        "The share of its time that the schedd is busy. Near 100% it cannot keep up",
    ),
    Panel("Recent jobs", _flow("Recent"), "As published: counts over the statistics window"),
    Panel("Jobs since the start", _flow(""), "Lifetime counters. A restart sets them to zero"),
    Panel("Recent exits", _exits("Recent"), "Ends of runs, and those where the shadow failed"),
    Panel("Exits since the start", _exits(""), "Ends of runs, and those where the shadow failed"),
    Panel("Recent mean times", _means("Recent"), "From submission to first start, and per run"),
    Panel("Mean times since the start", _means(""), "From submission to first start, and per run"),
    Panel(
        "Shadows and their limit",
        {"ShadowsRunning": "shadows", "MaxJobsRunning": "MAX_JOBS_RUNNING"},
        "One shadow per running job. Click the limit in the legend to hide it",
        "steps",
    ),
    Panel("Autoclusters", {"Autoclusters": "autoclusters"}, "Kinds of job to be matched", "steps"),
)
HISTOGRAMS = {"Run times": "Runtimes", "Image sizes": "Sizes"}
OUTCOMES = {"Completed": "completed", "Running": "running now", "Badput": "badput"}

COLUMNS = (
    Column("name", "Schedd", "name"),
    Column("NumUsers", "Users"),
    Column("TotalRunningJobs", "Running"),
    Column("TotalIdleJobs", "Idle"),
    Column("TotalHeldJobs", "Held"),
    Column("RecentDaemonCoreDutyCycle", "Duty cycle", "percent"),
    Column("Autoclusters", "Autoclusters"),
    Column("StatsLifetime", "Up for", "duration"),
    Column("age", "Age of ad", "duration"),
)


def _rates(view: View) -> Panel:
    start, end = view.range
    suffix, words = next(mean for longest, *mean in RATE_MEANS if end - start <= longest)
    help = f"Over the last {words}, from the lifetime counters: the quantum plays no part"
    return Panel("Job rates", {f"{rate}_{suffix}": label for rate, label in RATES.items()}, help)


def _histogram(view: View, name: str, title: str, suffix: str) -> Component:
    palette = charts.palette_of(view)
    colours = dict(zip(OUTCOMES, (palette.green, palette.sky, palette.red), strict=True))
    labels = histogram_labels(suffix)
    buckets = {o: [f"Jobs{o}{suffix}_{index}" for index in range(len(labels))] for o in OUTCOMES}
    metrics = [bucket for of_outcome in buckets.values() for bucket in of_outcome]
    end = view.range[1]
    last = view.history.read(view.pool.name, "schedd", name, metrics, end, end, lead_in=True).tail(
        1
    )
    counts = last.dropna(axis="columns").columns.tolist()
    bars = [
        (OUTCOMES[outcome], last[of_outcome].to_numpy()[0].tolist(), colours[outcome])
        for outcome, of_outcome in buckets.items()
        if len(last) and of_outcome[0] in counts
    ]
    time = int(last.index[0].timestamp()) if bars else end
    query = replace(view.query("schedd", counts, [name]), start=time, end=time)
    chart = Chart(title, [query], f"Runs since the schedd started, as of {view.zone.text(time)}")
    figure = bucket_figure(labels, bars, palette) if bars else None
    return charts.graph_card(view, title, chart, figure, "This schedd's ads hold no histogram.")


def _chosen_panels(view: View) -> list[Panel]:
    known = metric_names(view.history, view.pool.name, "schedd") if "metric" in view.params else []
    chosen = view.chosen("metric", known, MAX_ROWS)
    return [Panel(metric, {metric: metric}, describe("schedd", metric).help) for metric in chosen]


def _row(view: View, latest: LatestAd) -> Row:
    figures = {column.key: figure(latest.ad, column.key) for column in COLUMNS[1:]}
    age = None if view.shows_run else max(0, int(view.now) - latest.time)
    return {**figures, "name": latest.name, "href": view.href({"name": latest.name}), "age": age}


def _shown_schedd(view: View) -> str | None:
    """None when there are several and the URL names none."""
    several = len(view.history.names(view.pool.name, "schedd")) > 1
    return None if several and "name" not in view.params else view.chosen_name("schedd")


def draw_controls(view: View) -> list[Part]:
    schedds = view.history.names(view.pool.name, "schedd")
    name = _shown_schedd(view)
    found = controls.pool_choice(view)
    if schedds[1:]:
        options = {"": "All schedds"} | {schedd: schedd for schedd in schedds}
        found.append(controls.choice("Schedd", "name", options, name or ""))
    if name:
        metrics = sorted(metric_names(view.history, view.pool.name, "schedd"))
        chosen = view.params.getlist("metric")
        found.append(
            controls.choice(
                "Also chart", "metric", metrics, chosen, "Any attribute", limit=MAX_ROWS
            )
        )
    return found


def draw_body(view: View) -> list[Part]:
    if not view.history.names(view.pool.name, "schedd"):
        return [blocks.no_ads(view.pool, "schedd", "condor_status -schedd -l")]
    name = _shown_schedd(view)
    latest = view.history.latest_ads(view.pool.name, "schedd")
    rows = [_row(view, ad) for ad in latest if name in (None, ad.name)]
    listing = table("schedds", "Schedds", COLUMNS, rows)
    if name is None:
        totals = [panel.chart(view, "schedd", total=True) for panel in (_rates(view), QUEUE)]
        return [listing, blocks.grid(charts.chart_cards(view, totals), "halves")]
    panels = (*_chosen_panels(view), _rates(view), *PANELS)
    drawn = [panel.chart(view, "schedd", [name]) for panel in panels]
    histograms = [_histogram(view, name, *histogram) for histogram in HISTOGRAMS.items()]
    return [listing, blocks.grid(charts.chart_cards(view, drawn) + histograms)]


PAGE = Page("schedulers", "Schedulers", draw_body, draw_controls)
