"""Keeps the lowest and highest sample of each bucket of time, and both ends of every break."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from caraway.analysis.series.rhythm import LONGEST_HOLD
from caraway.model.samples import NO_TIMES, Mask, Positions, Samples, Times, Values


class Points(NamedTuple):
    times: Times
    values: Values
    # True where a point must not be joined to the one before.
    broken: Mask


def thin_stretches(
    stretches: Iterable[Samples],
    find_breaks: Callable[[Times], Positions],
    buckets: int,
    width: int | None = None,
) -> dict[str, Points]:
    """By metric, what is kept of one daemon's consecutive stretches."""
    parts: dict[str, list[Points]] = defaultdict(list)
    previous = NO_TIMES
    ends_known: dict[str, bool] = {}
    for samples in stretches:
        times = np.append(previous, samples.times)
        breaks = find_breaks(times) - len(previous)
        for metric, values in samples.columns.items():
            kept, gaps = thin(samples.times, values, breaks, buckets, width)
            broken = np.zeros(len(kept), bool)
            broken[gaps] = True
            if len(samples):
                broken[:1] = 0 in breaks or not np.isfinite(values[0]) or not ends_known.get(metric)
                ends_known[metric] = np.isfinite(values[-1])
            parts[metric].append(Points(samples.times[kept], values[kept], broken))
        if len(samples):
            previous = times[np.searchsorted(times, times[-1] - LONGEST_HOLD) :].copy()
    return {
        metric: Points(*map(np.concatenate, zip(*each, strict=True)))
        for metric, each in parts.items()
    }


def thin(
    times: Times, values: Values, breaks: Positions, buckets: int, width: int | None = None
) -> tuple[Positions, Positions]:
    """Which samples to keep, and before which of those kept the line breaks."""
    known = np.isfinite(values)
    if not known.all():
        rows = np.flatnonzero(known)
        holes = np.flatnonzero(np.diff(rows) > 1) + 1
        breaks = np.append(holes, np.searchsorted(rows, breaks))
        kept, gaps = thin(times[rows], values[rows], breaks, buckets, width)
        return rows[kept], gaps
    breaks = np.unique(breaks[(breaks > 0) & (breaks < len(times))])
    if len(times) <= 2 * buckets:
        return np.arange(len(times)), breaks
    width = width or bucket_width(times[0], times[-1], buckets)
    if len(breaks) > buckets:
        breaks = breaks[times[breaks] - times[breaks - 1] > width]
    ends = [0, len(times) - 1]
    kept = np.unique(np.concatenate([_extremes(times, values, width), breaks - 1, breaks, ends]))
    return kept, np.searchsorted(kept, breaks)


def bucket_width(first: int, last: int, buckets: int) -> int:
    return (last - first) // buckets + 1


def _extremes(times: Times, values: Values, width: int) -> Positions:
    # Buckets lie on multiples of their width, so that a live chart does not shimmer as it moves.
    edges = np.arange(times[0] - times[0] % width, times[-1] + width + 1, width)
    bounds = np.unique(np.searchsorted(times, edges))
    firsts, sizes = bounds[:-1], np.diff(bounds)
    extremes = []
    for extreme in (np.minimum, np.maximum):
        hits = np.flatnonzero(values == extreme.reduceat(values, firsts).repeat(sizes))
        extremes.append(hits[np.searchsorted(hits, firsts)])
    return np.concatenate(extremes)


def with_gaps(
    times: Times, values: Values, gaps: Positions, starts: Times | None = None
) -> tuple[Times, Values]:
    """With a NaN before each of `gaps`: at `starts`, or else halfway from the point before."""
    if not len(gaps):
        return times, values
    if starts is None:
        starts = (times[gaps - 1] + times[gaps]) // 2
    return np.insert(times, gaps, starts), np.insert(values, gaps, np.nan)
