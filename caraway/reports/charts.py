"""A report's charts, as stacks of bars that its template draws with no script."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from caraway.model.usage.table import DAY, HOUR
from caraway.reports.figures import Figures
from caraway.reports.wording import Wording
from caraway.text.times import format_duration

# The style sheet has a colour for each, and a grey.
MOST_NAMES, GREY = 6, "grey"

_WAITS = {
    "under 1 min": 60,
    "1 to 10 min": 600,
    "10 to 60 min": HOUR,
    "1 to 6 h": 6 * HOUR,
    "6 to 24 h": DAY,
    "a day or more": math.inf,
}


class Series(NamedTuple):
    name: str
    colour: int | str
    # None is a gap.
    values: Sequence[float | None]


class Chart(NamedTuple):
    title: str
    # Of each stack.
    labels: Sequence[str]
    series: Sequence[Series]

    @property
    def totals(self) -> list[float | None]:
        stacks = zip(*(each.values for each in self.series), strict=True)
        return [None if set(each) == {None} else sum(filter(None, each)) for each in stacks]

    @property
    def ticks(self) -> list[float]:
        """Round values from 0 to above the highest stack."""
        highest = max(filter(None, self.totals), default=1)
        power = 10.0 ** math.floor(math.log10(highest / 4))
        step = next(each * power for each in (1, 2, 5, 10) if 4 * each * power >= highest)
        return [step * count for count in range(math.ceil(round(highest / step, 9)) + 1)]


def steps_chart(figures: Figures, words: Wording) -> Chart | None:
    found = figures.timeline.by_name("core_hours")
    if not found:
        return None
    names = [name for name in figures.usage.rows if name in found]
    shown = names if len(names) <= MOST_NAMES else names[: MOST_NAMES - 1]
    series = [Series(words.name(name), at, found[name].tolist()) for at, name in enumerate(shown)]
    if rest := [found[name] for name in names[len(shown) :]]:
        series.append(Series(f"{len(rest):,} others", GREY, np.sum(rest, axis=0).tolist()))
    return Chart(f"Core-hours {_each_step(figures)}", _step_labels(figures, words), series)


def months_chart(figures: Figures, words: Wording) -> Chart | None:
    months = [each for each in figures.trend if each.core_hours is not None]
    if not figures.subject.is_month or len(months) < 2:
        return None
    series = [
        Series(name, colour, [m.core_hours if m.is_whole == is_whole else None for m in months])
        for name, colour, is_whole in (("whole months", 0, True), ("in part", GREY, False))
        if any(month.is_whole == is_whole for month in months)
    ]
    return Chart("Core-hours by month", [words.clock(m.start, "%b %y") for m in months], series)


def waits_chart(figures: Figures) -> Chart | None:
    counts = np.diff(np.searchsorted(figures.waits, list(_WAITS.values())), prepend=0)
    series = [Series("jobs", 0, counts.tolist())]
    return Chart("Jobs by their wait", list(_WAITS), series) if counts.any() else None


def utilisation_chart(figures: Figures, words: Wording) -> Chart | None:
    found, edges = figures.utilisation, figures.timeline.edges
    if found is None or figures.timeline.step < found.step:
        return None

    def means(cores: "pd.Series[float]") -> list[float | None]:
        steps = (cores.loc[start : end - 1] for start, end in pairwise(edges))
        return [float(step.mean()) if len(step) else None for step in steps]

    claimed, present = found.claimed["Cpus"], found.present["Cpus"]
    series = [
        Series("held by jobs", 0, means(claimed)),
        Series("free or out of use", GREY, means((present - claimed).clip(0))),
    ]
    return Chart(f"Mean cores {_each_step(figures)}", _step_labels(figures, words), series)


def _each_step(figures: Figures) -> str:
    step = figures.timeline.step
    named = {HOUR: "by hour", DAY: "by day", 7 * DAY: "by week"}
    return named.get(step, f"in steps of {format_duration(step)}")


def _step_labels(figures: Figures, words: Wording) -> list[str]:
    edges, step, _, _ = figures.timeline
    form = "%d %b" if step >= DAY else "%d %b %H:%M" if step >= 60 else "%H:%M:%S"
    # Where a zone's days begin within an hour, a step begins that much earlier.
    lag = HOUR - 1 if step >= DAY else 0
    return [words.clock(edge + lag, form + " %y" * (step > DAY)) for edge in edges[:-1]]
