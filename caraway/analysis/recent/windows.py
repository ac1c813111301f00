"""Sums over a window, worked out from a lifetime counter."""

from itertools import pairwise

import numpy as np

from caraway.analysis.series.rates import Uptime
from caraway.model.recent_window import RecentWindow
from caraway.model.records import AD_LIFETIME
from caraway.model.samples import Samples, Values, first_known

WINDOW_ATTRIBUTES = (
    "RecentWindowMax",
    "RecentStatsLifetime",
    "DCRecentWindowMax",
    "DCRecentStatsLifetime",
    "DCStatsLifetime",
)


def is_daemon_core(counter: str) -> bool:
    return counter.startswith("DC")


def published_window(samples: Samples, daemon_core: bool) -> Values:
    """The window of each sample, or as much of it as had filled if the ad does not state it."""
    own = first_known(samples["RecentWindowMax"], samples["RecentStatsLifetime"])
    if not daemon_core:
        return own
    covered = samples["DCRecentStatsLifetime"]
    full = np.where(covered < samples["DCStatsLifetime"], covered, np.nan)
    return first_known(samples["DCRecentWindowMax"], full, own)


def redraw(counter: Values, uptime: Uptime, ring: RecentWindow, daemon_core: bool) -> Values:
    """The counter's Recent twin as a daemon with this ring would have published it."""
    phase = first_known(uptime.age, uptime.times.astype(np.float64)) % ring.quantum
    covered = ring.covered_seconds(daemon_core) - ring.quantum + phase
    # A sample taken in an edge's own second already counts towards the slot that opens there.
    return count_within(counter, uptime, covered + 1)


def count_within(counter: Values, uptime: Uptime, seconds: Values) -> Values:
    """At each sample, the growth in the last `seconds`, or since the daemon started if later."""
    counts = np.full(len(counter), np.nan)
    known = np.flatnonzero(np.isfinite(counter))
    lives = np.cumsum(uptime.restarted)[known]
    resets = np.flatnonzero((np.diff(lives) > 0) | (np.diff(counter[known]) < 0)) + 1
    for first, last in pairwise([0, *resets, len(known)] if len(known) else []):
        rows = known[first:last]
        clock, values = uptime.age[rows], counter[rows]
        has_age = not np.isnan(clock).any()
        clock = np.maximum.accumulate(clock) if has_age else uptime.times[rows].astype(np.float64)
        counts[rows] = values - _earlier(clock, values, seconds[rows], has_age)
    return counts


def _earlier(clock: Values, values: Values, seconds: Values, starts_at_zero: bool) -> Values:
    """The counter `seconds` before each sample, on a straight line between the samples there."""
    moments = clock - seconds
    if starts_at_zero and 0 < clock[0] <= np.fmax.reduce(seconds):
        clock, values = np.append(0.0, clock), np.append(0.0, values)
    earlier: Values = np.interp(moments, clock, values, left=np.nan)
    # A straight line says too little about a moment inside a long silence.
    longest = 2 * np.fmax(seconds, AD_LIFETIME)
    if len(clock) > 1 and np.diff(clock).max() > longest.min():
        after = np.searchsorted(clock, moments).clip(1, len(clock) - 1)
        inside = (clock[after - 1] < moments) & (moments < clock[after])
        earlier[inside & (clock[after] - clock[after - 1] > longest)] = np.nan
    if starts_at_zero:
        earlier[moments < 0] = 0
    return earlier
