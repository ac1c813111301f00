"""Finds when a level fell, rose or began to hold, for as long as it has not gone back."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from caraway.model.samples import Mask, Times, Values, time_index
from caraway.state.staleness import LONGEST_HOLD

# A change within this time is sudden.
SUDDEN_SECONDS = 600
# Across a long gap between samples a pool may have shrunk slowly, so only this much counts.
_SHARE_ACROSS_A_GAP = 0.85
# A fall is over when this much of the share that made it one has been regained.
_REGAINED = 0.25


class Fall(NamedTuple):
    """`previous` is the time of the last sample before it was low."""

    since: int
    previous: int
    before: float


def falls(times: Times, values: Values, share: float, least: float) -> list[Fall]:
    """The sudden falls by more than a share and by at least `least` that still hold, in order."""
    if len(times) < 2 or not values[-1] < (1 - share * (1 - _REGAINED)) * values.max():
        return []
    before = recent_peaks(times, values)
    needed = np.where(follows_a_gap(times), max(share, _SHARE_ACROSS_A_GAP), share)
    fell = (before - values > needed * before) & (before - values >= least)
    highest_since = np.maximum.accumulate(values[::-1])[::-1]
    fell &= highest_since < (1 - share * (1 - _REGAINED)) * before
    return [Fall(int(times[i]), int(times[i - 1]), float(before[i])) for i in run_starts(fell)]


def recent_peaks(times: Times, values: Values) -> Values:
    """At each sample, the highest value that held in the `SUDDEN_SECONDS` up to it."""
    window = pd.Series(values, time_index(times)).rolling(f"{SUDDEN_SECONDS}s")
    peaks: Values = np.fmax(window.max().to_numpy(), values[_row_before_window(times)])
    return peaks


def follows_a_gap(times: Times) -> Mask:
    """At each sample, whether what held `SUDDEN_SECONDS` earlier was long out of date."""
    stale: Mask = times - times[_row_before_window(times)] > SUDDEN_SECONDS + LONGEST_HOLD
    return stale


def _row_before_window(times: Times) -> Times:
    return (np.searchsorted(times, times - SUDDEN_SECONDS, "right") - 1).clip(min=0)


def run_starts(holds: Mask) -> list[int]:
    return [int(row) for row in np.flatnonzero(holds & ~np.append(False, holds[:-1]))]


def spell_start(times: Times, begins: Mask, goes_on: Mask) -> int | None:
    """When the spell that lasts to the last sample began, if one does.

    It takes more to begin a spell than to keep it going, so a level near a limit does not flap.
    """
    breaks = np.flatnonzero(~(begins | goes_on))
    first = breaks[-1] + 1 if len(breaks) else 0
    rows = np.flatnonzero(begins[first:])
    return int(times[first + rows[0]]) if len(rows) else None
