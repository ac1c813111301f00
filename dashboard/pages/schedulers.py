"""Schedulers: a list of a pool's schedds, and each one's performance."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import get_args

from dash import html
from dash.development.base_component import Component

from caraway.analysis.pool.summary import (
    ScheddSummary,
    last_histograms,
    leading_names,
    summarise_schedds,
)
from caraway.analysis.recent.sawtooth import measure
from caraway.analysis.series.query import metric_names
from caraway.findings.thresholds import SEVERITIES
from caraway.findings.verdicts import State, Verdict, schedd_verdicts
from caraway.model.metrics import describe, histogram_labels
from caraway.state import PoolState
from caraway.text.counts import count_of, some_of
from dashboard.charts import charts
from dashboard.charts.charts import Chart, Panel
from dashboard.charts.figures import bucket_figure
from dashboard.charts.panels import QUEUE, rates
from dashboard.charts.profile import profile_parts
from dashboard.charts.side_by_side import MAX_ROWS
from dashboard.charts.teeth import measured_range
from dashboard.context.view import View
from dashboard.pages.page import Page
from dashboard.widgets import as_of, blocks, controls
from dashboard.widgets.blocks import Part
from dashboard.widgets.findings import local_times
from dashboard.widgets.tables import Column, Row, table

MAX_SCHEDDS_DRAWN = 8


def _counter_panels(is_recent: bool) -> list[Panel]:
    """What Cumin draws of a schedd's statistics, over the window or since its start."""
    prefix = "Recent" if is_recent else ""
    flow = {f"{prefix}Jobs{step}": step.lower() for step in STEPS}
    exits = {f"{prefix}JobsExited": "exits", f"{prefix}JobsExitException": "shadow exceptions"}
    means = {
        f"{prefix}MeanTimeToStart": "time to start",
        f"{prefix}MeanRunningTime": "running time",
    }
    counted = "Lifetime counters. A restart sets them to zero"
    if is_recent:
        counted = AS_PUBLISHED
    return [
        Panel(
            f"Recent {what}" if is_recent else f"{what.capitalize()} since the start", lines, help
        )
        for what, lines, help in (
            ("jobs", flow, counted),
            ("exits", exits, "Ends of runs, and those where the shadow failed"),
            ("mean times", means, "From submission to first start, and per run"),
        )
    ]


AS_PUBLISHED = "Counts over the statistics window, which fall each time a quantum leaves it"
STEPS = ("Submitted", "Started", "Completed")
NAIVE_RATE = Panel(
    "True and naive submission rate",
    {"JobSubmissionRate": "true", "NaiveJobSubmissionRate": "naive"},
    "Naive is RecentJobsSubmitted / RecentStatsLifetime. It lags, and has teeth",
)
LOAD = (
    QUEUE,
    Panel(
        "Duty cycle",
        {"DutyCycle": "true", "RecentDaemonCoreDutyCycle": "recent, as published"},
        "The share of its time that the schedd is busy. Near 100% it cannot keep up",
    ),
    Panel(
        "Shadows and their limit",
        {"ShadowsRunning": "shadows", "MaxJobsRunning": "MAX_JOBS_RUNNING"},
        "One shadow per running job. Click the limit in the legend to hide it",
        "steps",
    ),
)
AUTOCLUSTERS = Panel(
    "Autoclusters", {"Autoclusters": "autoclusters"}, "Kinds of job to be matched", "steps"
)
HISTOGRAMS = {"Run times": "Runtimes", "Image sizes": "Sizes"}
OUTCOMES = {"Completed": "completed", "Running": "running now", "Badput": "badput"}

COLUMNS = (
    Column("name", "Schedd", "name"),
    Column("verdict", "Verdict", "text"),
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


def _row(view: View, schedd: ScheddSummary, verdict: Verdict | None) -> Row:
    # An import's whole range ends with its data, but its ads are as old as they are.
    until = view.range[1] if "to" in view.params else int(view.now)
    age = None if view.shows_run else max(0, min(until, int(view.now)) - schedd.heard)
    said = ": ".join(filter(None, (verdict.state, verdict.brief))) if verdict else ""
    return {
        **schedd._asdict(),
        "href": view.href({"name": schedd.name}),
        "age": age,
        "verdict": said,
    }


def _listing(
    view: View, state: PoolState | None, name: str | None, verdicts: Mapping[str, Verdict]
) -> Component:
    history, pool = view.history, view.pool.name
    schedds = summarise_schedds(state) if state else []
    gone = set(history.names(pool, "schedd", *view.range)) - {each.name for each in schedds}
    help = as_of.caption(view, state.time if state else None)
    if absent := sorted(each for each in gone if name in (None, each)):
        help += f". Not reporting then: {some_of(absent)}"
    rows = [
        _row(view, each, verdicts.get(each.name)) for each in schedds if name in (None, each.name)
    ]
    return table("schedds", "Schedds", COLUMNS, rows, help)


def _verdict(view: View, verdict: Verdict | None) -> Part:
    if verdict is None:
        return blocks.notice("This schedd was not reporting at the end of this range.")
    said: list[str | Component] = [
        html.Strong(f"{verdict.state.capitalize()}. "),
        local_times(view, verdict.told),
        " ",
    ]
    if verdict.state == "waiting for slots" and not view.shows_run:
        said.append(blocks.link("Why they wait", view.visit("jobs", view.pool.name)))
    remedy = blocks.config_lines(verdict.remedy) if verdict.remedy else None
    return blocks.notice([html.P(said), remedy], verdict.severity)


def _summary(verdicts: Mapping[str, Verdict]) -> Part:
    counts = Counter(each.state for each in verdicts.values())
    told = ", ".join(f"{counts[state]} {state}" for state in get_args(State) if counts[state])
    if not verdicts:
        return None
    worst = max(verdicts.values(), key=lambda each: SEVERITIES.index(each.severity))
    return blocks.notice(f"{count_of(len(verdicts), 'schedd')}: {told}.", worst.severity)


def _teeth(view: View, name: str) -> Part:
    """Explains the teeth of the first Recent count that has any."""
    place, span = (view.history, view.pool.name, name), measured_range(view)
    measured = (measure(*place, f"RecentJobs{step}", *span) for step in STEPS)
    teeth = next((each for each in measured if each.drop), None)
    if teeth is None:
        return None
    told = (
        f"The teeth are no change in the load. A Recent count {teeth.summary}, when the oldest "
        "STATISTICS_WINDOW_QUANTUM leaves its window at once. "
    )
    address = view.visit("compare/re-window", view.pool.name, {"name": name})
    link = None if view.shows_run else blocks.link("Compare quanta on this data", address)
    return html.P([told, link], className="intro")


def _counters(view: View, name: str, drawn: Sequence[Chart]) -> list[Part]:
    """`name` is the schedd whose teeth are measured."""
    switch = [
        (text, view.href({"counts": value}), _is_recent(view) == (value is None))
        for text, value in (("Recent", None), ("Lifetime", "lifetime"))
    ]
    return [
        blocks.section("Job statistics", controls.segments("Counts", switch)),
        _teeth(view, name) if _is_recent(view) else None,
        blocks.grid(charts.chart_cards(view, drawn)),
    ]


def _is_recent(view: View) -> bool:
    return view.params.get("counts") != "lifetime"


def _of_all(view: View) -> list[Part]:
    prefix = "Recent" if _is_recent(view) else ""
    ranked = leading_names(
        view.history, view.pool.name, "schedd", f"{prefix}JobsStarted", *view.range
    )
    totals = [panel.chart(view, "schedd", total=True) for panel in (rates(view), QUEUE)]
    whole: list[Part] = [
        blocks.section("All together"),
        blocks.grid(charts.chart_cards(view, totals), "halves"),
    ]
    if not ranked:
        return whole
    names = sorted(ranked[:MAX_SCHEDDS_DRAWN])
    which = "" if len(names) == len(ranked) else f". The {len(names)} that start most jobs"
    helps = {
        f"{prefix}Jobs{step}": AS_PUBLISHED if prefix else "Since each started" for step in STEPS
    }
    helps["DutyCycle"] = "The share of its time that each schedd is busy"
    drawn = [
        Chart(metric, [view.query("schedd", [metric], names)], help + which)
        for metric, help in helps.items()
    ]
    return [*_counters(view, ranked[0], drawn), *whole]


def _of_one(view: View, name: str) -> list[Part]:
    def drawn(panels: Sequence[Panel]) -> list[Chart]:
        return [panel.chart(view, "schedd", [name]) for panel in panels]

    chosen = drawn(_chosen_panels(view))
    return [
        blocks.grid(charts.chart_cards(view, chosen)) if chosen else None,
        *profile_parts(view, "schedd", name),
        *_counters(view, name, drawn([*_counter_panels(_is_recent(view)), NAIVE_RATE])),
        blocks.section("Load"),
        blocks.grid(charts.chart_cards(view, drawn([rates(view), *LOAD]))),
        blocks.section("Kinds of job"),
        blocks.grid(
            [_histogram(view, name, *each) for each in HISTOGRAMS.items()]
            + charts.chart_cards(view, drawn([AUTOCLUSTERS]))
        ),
    ]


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
    state = as_of.state_shown(view, "schedd")
    verdicts = schedd_verdicts(state, view.console.current_thresholds()) if state else {}
    listing = _listing(view, state, name, verdicts)
    if name is None:
        return [_summary(verdicts), listing, *_of_all(view)]
    return [_verdict(view, verdicts.get(name)), *_of_one(view, name), listing]


PAGE = Page("schedulers", "Schedulers", draw_body, draw_controls, refresh_seconds=5)
