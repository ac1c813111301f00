"""Negotiator: its cycles, and how its statistics differ from what happened."""

import pandas as pd
from dash import html

from caraway.analysis.pool.cycles import CycleSummary, cut_short, restart_times, summarise_cycles
from caraway.analysis.series.derived import SeriesReader
from caraway.findings.cycles import NEGOTIATOR
from caraway.model.kinds import KINDS
from caraway.text.counts import count_of
from dashboard.charts import charts
from dashboard.charts.charts import Chart, Panel
from dashboard.charts.profile import profile_parts
from dashboard.context.view import View
from dashboard.pages.page import Page
from dashboard.widgets import as_of, blocks, controls, readable
from dashboard.widgets.blocks import Part
from dashboard.widgets.findings import findings_list
from dashboard.widgets.tables import Column, table

MAX_LISTED_CYCLES = 500
PACE_KNOBS = ("NEGOTIATOR_INTERVAL", "NEGOTIATOR_CYCLE_DELAY")

TIMELINE = Panel(
    "Cycles and their phases",
    {
        "Phase1Duration": "fetch ads",
        "Phase2Duration": "accounting",
        "Phase3Duration": "sort submitters",
        "Phase4Duration": "negotiate",
    },
    "One bar at the start of each cycle. HTCondor counts whole seconds, so a quick one is a tick",
    "bars",
)
PANELS = (
    Panel(
        "Matches and rejections",
        {"Matches": "matches", "Rejections": "rejections"},
        "Per cycle. One rejection stands for a whole autocluster",
    ),
    Panel(
        "Job starts by cycle",
        {"StartsByMatch": "by a match", "StartsByReuse": "on a reused claim or leftovers"},
        "A schedd starts jobs on claims that it holds without asking the negotiator",
        "bars",
    ),
    Panel("Cycle duration", {"Duration": "duration"}, "From a cycle's start to its end"),
)
CYCLE_COLUMNS = (
    Column("Period", "Period", "duration", "Empty where the cycle before it was never seen"),
    Column("Duration", "Duration", "duration"),
    Column("Matches", "Matches"),
    Column("Rejections", "Rejections"),
    Column("NumIdleJobs", "Idle jobs seen"),
    Column("CandidateSlots", "Candidate slots"),
    Column("ActiveSubmitterCount", "Submitters"),
)
CYCLE_METRICS = [column.key for column in CYCLE_COLUMNS]


def _charts(view: View, name: str) -> list[Chart]:
    palette = charts.palette_of(view)
    period = Chart(
        "True and published period",
        [
            view.query("cycle", ["Period"], [name]),
            view.query("negotiator", ["OldestCyclePeriod"], [name]),
        ],
        "HTCondor publishes 0 for the oldest cycle in its ad, which drags any mean down",
        labels={"Period": "true period", "OldestCyclePeriod": "published for the oldest cycle"},
        colours={"Period": palette.blue, "OldestCyclePeriod": palette.red},
    )
    idle = Chart(
        "Idle jobs",
        [
            view.query("schedd", ["TotalIdleJobs"], total=True),
            view.query("cycle", ["NumIdleJobs"], [name]),
        ],
        "The negotiator counts from submitter ads, which may be SCHEDD_INTERVAL old",
        "steps",
        {"NumIdleJobs": "as the negotiator saw them", "TotalIdleJobs": "the schedds' own count"},
        {"NumIdleJobs": palette.blue},
    )
    others = [panel.chart(view, "cycle", [name]) for panel in PANELS]
    return [TIMELINE.chart(view, "cycle", [name]), period, idle, *others]


def _pace(view: View) -> Part:
    """Which knob decides how often cycles run, where the negotiator's config is known."""
    state = as_of.state_shown(view, "negotiator")
    config = state.config if state else None
    if config is None:
        return blocks.intro(
            "Cycles start every NEGOTIATOR_INTERVAL, or sooner when jobs are submitted, but never"
            " within NEGOTIATOR_CYCLE_DELAY of the last one's end. Neither is known here."
        )
    interval, delay = (config.integer(knob, NEGOTIATOR) for knob in PACE_KNOBS)
    if interval <= delay:
        return blocks.intro(
            f"A cycle starts {delay} s after the last has ended (NEGOTIATOR_CYCLE_DELAY), so the"
            f" NEGOTIATOR_INTERVAL of {interval} s has no effect."
        )
    return blocks.intro(
        f"A cycle starts every {interval} s (NEGOTIATOR_INTERVAL), or sooner when jobs are"
        f" submitted, but never within {delay} s of the last one's end (NEGOTIATOR_CYCLE_DELAY)."
    )


def _findings(view: View) -> Part:
    if view.shows_run:
        return None
    own = [each for each in view.findings(view.pool) if KINDS[each.kind].page == view.path]
    return blocks.card("Findings now", [findings_list(view, view.pool, own)]) if own else None


def _tiles(summary: CycleSummary) -> Part:
    return blocks.tiles(
        [
            ("Cycles seen", summary.cycles),
            ("Mean period", readable.seconds(summary.mean_period)),
            ("Mean duration", readable.seconds(summary.mean_duration)),
            ("Matches", summary.matches),
            ("Rejections", summary.rejections),
        ]
    )


def _missed_notice(breaks: int) -> Part:
    return blocks.notice(
        f"Cycles may have been missed in {count_of(breaks, 'place')}: an ad holds only the"
        " last few. NEGOTIATOR_UPDATE_AFTER_CYCLE = true publishes every one."
    )


def _cut_short_table(view: View, name: str) -> Part:
    """Only a negotiator's newest ad is kept whole, so a past range has no such table."""
    history, pool = view.history, view.pool.name
    state = as_of.state_shown(view, "negotiator")
    newest = {(each.name, each.time) for each in history.latest_ads(pool, "negotiator")}
    rows = [
        {"id": f"{why} {who}", "who": who, "why": why}
        for current in (state.ads("negotiator", ()) if state else ())
        if current.name == name and (name, current.time) in newest
        for who, why in cut_short(current.ad)
    ]
    columns = (Column("who", "Submitter or schedd", "name"), Column("why", "Why", "text"))
    return table("stopped", "Cut short in the newest cycle", columns, rows) if rows else None


def _cycles_table(view: View, name: str, cycles: pd.DataFrame) -> Part:
    newest = cycles.iloc[::-1].head(MAX_LISTED_CYCLES)
    rows = [
        {"start": view.moment(time.timestamp()), **dict(zip(CYCLE_METRICS, values, strict=True))}
        for time, values in zip(newest.index, newest.to_numpy().tolist(), strict=True)
    ]
    columns = (Column("start", "Start", "name"), *CYCLE_COLUMNS)
    if len(rows) == len(cycles):
        return table("cycles", "Cycles", columns, rows)
    address = charts.csv_address(view, view.query("cycle", CYCLE_METRICS, [name]))
    every = blocks.download("CSV of every cycle", address, "CSV of every cycle")
    note = html.P([f"The newest {len(rows)} of {len(cycles):,} ", every], className="help")
    return html.Div([table("cycles", "Cycles", columns, rows), note], className="stack")


def _collectors(view: View) -> list[Part]:
    """Every cycle begins by asking the pool collector, which has no page of its own."""
    history, pool = view.history, view.pool.name
    names = history.names(pool, "collector", *view.range)
    if not names or "DaemonCoreDutyCycle" not in history.attributes(pool, "collector"):
        return []
    name = view.params.get("collector", names[0])
    choice = controls.choice("Collector", "collector", names, name) if names[1:] else None
    return [blocks.section("The pool collector", choice), *profile_parts(view, "collector", name)]


def draw_controls(view: View) -> list[Part]:
    return [*controls.pool_choice(view), controls.name_choice(view, "negotiator", "Negotiator")]


def draw_body(view: View) -> list[Part]:
    name = view.chosen_name("negotiator") or view.chosen_name("cycle")
    if name is None:
        return [blocks.no_ads(view.pool, "negotiator", "condor_status -negotiator -l")]
    reader = SeriesReader(view.history, view.pool.name, "cycle")
    cycles = reader.read(name, CYCLE_METRICS, *view.range).frame()
    restarts = restart_times(view.history.events(view.pool.name, *view.range), name)
    summary = summarise_cycles(cycles, restarts)
    return [
        _pace(view),
        _findings(view),
        _tiles(summary),
        _missed_notice(summary.breaks) if summary.breaks else None,
        blocks.grid(charts.chart_cards(view, _charts(view, name))),
        *profile_parts(view, "negotiator", name),
        _cut_short_table(view, name),
        _cycles_table(view, name, cycles),
        *_collectors(view),
    ]


PAGE = Page("negotiator", "Negotiator", draw_body, draw_controls)
