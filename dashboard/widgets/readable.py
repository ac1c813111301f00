"""Numbers and durations as people read them."""

import math

from caraway.text.times import rounded_duration

GAP = "–"


def number(value: float | None) -> str:
    if value is None or not math.isfinite(value):
        return GAP
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def percent(fraction: float | None) -> str:
    return GAP if fraction is None or math.isnan(fraction) else f"{fraction:.0%}"


def duration(seconds: float | None) -> str:
    return GAP if seconds is None or math.isnan(seconds) else rounded_duration(seconds)


def seconds(value: float | None) -> str:
    """Never rounded to minutes, for figures that are checked against a daemon's."""
    return GAP if number(value) == GAP else f"{number(value)} s"
