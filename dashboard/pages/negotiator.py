"""Negotiator: its cycles, and how its statistics differ from what happened."""

import numpy as np
import pandas as pd

from caraway.analysis.series.query import series
from caraway.findings.cycles import restart_times
from dashboard.charts import charts, names
from dashboard.charts.charts import Chart, Panel
from dashboard.pages.page import Page
from dashboard.shell.view import View
from dashboard.widgets import blocks, controls, readable
from dashboard.widgets.blocks import Part
from dashboard.widgets.tables import Column, Row, table

MAX_LISTED_CYCLES = 500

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
    Column("start", "Start", "name"),
    Column("Period", "Period", "duration", "Empty where the cycle before it was never seen"),
    Column("Duration", "Duration", "duration"),
    Column("Matches", "Matches"),
    Column("Rejections", "Rejections"),
    Column("NumIdleJobs", "Idle jobs seen"),
    Column("CandidateSlots", "Candidate slots"),
    Column("ActiveSubmitterCount", "Submitters"),
)
# The best clue to why a job is idle is in these lists of names.
STOPPED = {
    "SubmittersShareLimit": "Stopped by their fair share",
    "SubmittersOutOfTime": "Submitters out of time",
    "ScheddsOutOfTime": "Schedds out of time",
    "SubmittersFailed": "Could not be reached",
}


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


def _tiles(cycles: pd.DataFrame) -> Part:
    return blocks.tiles(
        [
            ("Cycles seen", readable.number(len(cycles))),
            ("Mean period", readable.seconds(cycles["Period"].mean())),
            ("Mean duration", readable.seconds(cycles["Duration"].mean())),
            ("Matches", readable.number(cycles["Matches"].sum(min_count=1))),
            ("Rejections", readable.number(cycles["Rejections"].sum(min_count=1))),
        ]
    )


def _missed(view: View, name: str, cycles: pd.DataFrame) -> Part:
    restarts = restart_times(view.history.events(view.pool.name, *view.range), name)
    # The first cycle after a restart has no period either.
    lives = np.searchsorted(restarts, cycles.index.astype("int64"), "right")
    breaks = int((cycles["Period"].isna().to_numpy()[1:] & (np.diff(lives) == 0)).sum())
    if not breaks:
        return None
    return blocks.notice(
        f"Cycles may have been missed in {readable.count(breaks, 'place')}: an ad holds only the"
        " last few. NEGOTIATOR_UPDATE_AFTER_CYCLE = true publishes every one."
    )


def _stopped(view: View, name: str) -> Part:
    ad = names.current_ads(view.history, view.pool.name, "negotiator").get(name, {})
    rows: list[Row] = [
        {"id": f"{attribute} {who}", "who": who, "why": reason}
        for attribute, reason in STOPPED.items()
        if isinstance(listed := ad.get(f"LastNegotiationCycle{attribute}0"), str)
        for who in listed.replace(",", " ").split()
    ]
    columns = (Column("who", "Submitter or schedd", "name"), Column("why", "Why", "text"))
    return table("stopped", "Cut short in the newest cycle", columns, rows) if rows else None


def draw_controls(view: View) -> list[Part]:
    return [*controls.pool_choice(view), controls.name_choice(view, "negotiator", "Negotiator")]


def draw_body(view: View) -> list[Part]:
    name = view.chosen_name("negotiator") or view.chosen_name("cycle")
    if name is None:
        return [blocks.no_ads(view.pool, "negotiator", "condor_status -negotiator -l")]
    metrics = [column.key for column in CYCLE_COLUMNS[1:]]
    cycles = series(view.history, view.pool.name, "cycle", name, metrics, *view.range)
    newest = cycles.iloc[::-1].head(MAX_LISTED_CYCLES)
    rows = [
        {"start": view.zone.text(time.timestamp()), **dict(zip(metrics, values, strict=True))}
        for time, values in zip(newest.index, newest.to_numpy().tolist(), strict=True)
    ]
    cut = f"The newest {len(rows)} of {len(cycles)}" if len(rows) < len(cycles) else ""
    return [
        _tiles(cycles),
        _missed(view, name, cycles),
        blocks.grid(charts.chart_cards(view, _charts(view, name))),
        _stopped(view, name),
        table("cycles", "Cycles", CYCLE_COLUMNS, rows, cut),
    ]


PAGE = Page("negotiator", "Negotiator", draw_body, draw_controls)
