"""Schedulers: a list of a pool's schedds, and each one's performance."""

from dataclasses import replace

from dash.development.base_component import Component

from caraway.analysis.pool.summary import (
    ScheddSummary,
    absent_names,
    last_histograms,
    summarise_schedds,
)
from caraway.analysis.series.query import metric_names
from caraway.model.metrics import describe, histogram_labels
from dashboard.charts import charts
from dashboard.charts.charts import Chart, Panel
from dashboard.charts.figures import bucket_figure
from dashboard.charts.panels import QUEUE, rates
from dashboard.charts.side_by_side import MAX_ROWS
from dashboard.context.view import View
from dashboard.pages.page import Page
from dashboard.widgets import as_of, blocks, controls
from dashboard.widgets.blocks import Part
from dashboard.widgets.tables import Column, Row, table

MAX_ABSENT_NAMED = 5


def _flow(prefix: str) -> dict[str, str]:
    return {f"{prefix}Jobs{step}": step.lower() for step in ("Submitted", "Started", "Completed")}


def _exits(prefix: str) -> dict[str, str]:
    return {f"{prefix}JobsExited": "exits", f"{prefix}JobsExitException": "shadow exceptions"}


def _means(prefix: str) -> dict[str, str]:
    return {f"{prefix}MeanTimeToStart": "time to start", f"{prefix}MeanRunningTime": "running time"}


PANELS = (
    QUEUE,
    Panel(
        "True and naive submission rate",
        {"JobSubmissionRate": "true", "NaiveJobSubmissionRate": "naive"},
        "The naive RecentJobsSubmitted / RecentStatsLifetime has teeth, and reads low",
    ),
    Panel(
        "Duty cycle",
        {"DutyCycle": "true", "RecentDaemonCoreDutyCycle": "recent, as published"},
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
    Column("users", "Users"),
    Column("running", "Running"),
    Column("idle", "Idle"),
    Column("held", "Held"),
    Column("duty_cycle", "Duty cycle", "percent", "The median of the last five minutes"),
    Column("autoclusters", "Autoclusters"),
    Column("uptime", "Up for", "duration"),
    Column("age", "Age of ad", "duration"),
)


def _histogram(view: View, name: str, title: str, suffix: str) -> Component:
    palette = charts.palette_of(view)
    colours = dict(zip(OUTCOMES, (palette.green, palette.sky, palette.red), strict=True))
    outcomes = {f"Jobs{outcome}{suffix}": outcome for outcome in OUTCOMES}
    end = view.range[1]
    time, counts = last_histograms(view.history, view.pool.name, name, outcomes, suffix, end)
    bars = [
        (OUTCOMES[outcomes[histogram]], list(buckets.values()), colours[outcomes[histogram]])
        for histogram, buckets in counts.items()
    ]
    metrics = [bucket for buckets in counts.values() for bucket in buckets]
    query = replace(view.query("schedd", metrics, [name]), start=time, end=time)
    chart = Chart(title, [query], f"Runs since the schedd started, as of {view.zone.text(time)}")
    figure = bucket_figure(histogram_labels(suffix), bars, palette) if bars else None
    return charts.graph_card(view, title, chart, figure, "This schedd's ads hold no histogram.")


def _chosen_panels(view: View) -> list[Panel]:
    known = metric_names(view.history, view.pool.name, "schedd") if "metric" in view.params else []
    chosen = view.chosen("metric", known, MAX_ROWS)
    return [Panel(metric, {metric: metric}, describe("schedd", metric).help) for metric in chosen]


def _row(view: View, schedd: ScheddSummary) -> Row:
    # An import's whole range ends with its data, but its ads are as old as they are.
    until = view.range[1] if "to" in view.params else int(view.now)
    age = None if view.shows_run else max(0, min(until, int(view.now)) - schedd.heard)
    return {**schedd._asdict(), "href": view.href({"name": schedd.name}), "age": age}


def _listing(view: View, name: str | None) -> Component:
    history, pool = view.history, view.pool.name
    state = as_of.state_shown(view, "schedd")
    schedds = summarise_schedds(state) if state else []
    absent = absent_names(history, pool, "schedd", *view.range, (each.name for each in schedds))
    absent = [each for each in absent if name in (None, each)]
    help = as_of.caption(view, state.time if state else None)
    if absent:
        more = ", …" if len(absent) > MAX_ABSENT_NAMED else ""
        help += f". Not reporting then: {', '.join(absent[:MAX_ABSENT_NAMED])}{more}"
    rows = [_row(view, each) for each in schedds if name in (None, each.name)]
    return table("schedds", "Schedds", COLUMNS, rows, help)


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
    listing = _listing(view, name)
    if name is None:
        totals = [panel.chart(view, "schedd", total=True) for panel in (rates(view), QUEUE)]
        return [listing, blocks.grid(charts.chart_cards(view, totals), "halves")]
    panels = (*_chosen_panels(view), rates(view), *PANELS)
    drawn = [panel.chart(view, "schedd", [name]) for panel in panels]
    histograms = [_histogram(view, name, *histogram) for histogram in HISTOGRAMS.items()]
    return [listing, blocks.grid(charts.chart_cards(view, drawn) + histograms)]


PAGE = Page("schedulers", "Schedulers", draw_body, draw_controls, refresh_seconds=5)
