"""Keeps the lowest and highest sample of each bucket of time, and both ends of every break."""

from typing import NamedTuple

import numpy as np

from caraway.model.samples import Mask, Positions, Times, Values, merge_times


class Points(NamedTuple):
    times: Times
    values: Values
    # True where a point must not be joined to the one before.
    broken: Mask
    # How many samples with a value they stand for.
    samples: int


def thin(
    times: Times,
    values: Values,
    breaks: Positions,
    buckets: int,
    width: int | None = None,
    samples: int = 0,
) -> tuple[Positions, Positions]:
    """Which samples to keep, and before which of those kept the line breaks.

    Given outlines, and how many `samples` they stand for, it keeps what it would of them all.
    """
    rows, times, values, breaks = _known(times, values, breaks)
    if max(len(times), samples) <= 2 * buckets:
        kept = np.arange(len(times))
    else:
        width = width or bucket_width(times[0], times[-1], buckets)
        if len(breaks) > buckets:
            breaks = breaks[times[breaks] - times[breaks - 1] > width]
        kept = _kept(times, values, breaks, width)
    return kept if rows is None else rows[kept], np.searchsorted(kept, breaks)


def outline(times: Times, values: Values, breaks: Positions, buckets: int, width: int) -> Points:
    """All that `thin` might keep of these samples, if they are part of a longer line."""
    _, times, values, breaks = _known(times, values, breaks)
    is_many = len(times) > 2 * buckets
    kept = _kept(times, values, breaks, width) if is_many else np.arange(len(times))
    broken = np.zeros(len(kept), bool)
    broken[np.searchsorted(kept, breaks)] = True
    return Points(times[kept], values[kept], broken, len(times))


def bucket_width(first: int, last: int, buckets: int) -> int:
    return (last - first) // buckets + 1


def first_extremes(values: Values, bounds: Positions) -> Positions:
    """Two rows: where the lowest and the highest value first stand between each two bounds."""
    firsts, sizes = bounds[:-1], np.diff(bounds)
    extremes = []
    for extreme in (np.minimum, np.maximum):
        hits = np.flatnonzero(values == extreme.reduceat(values, firsts).repeat(sizes))
        extremes.append(hits[np.searchsorted(hits, firsts)])
    return np.array(extremes)


def _known(
    times: Times, values: Values, breaks: Positions
) -> tuple[Positions | None, Times, Values, Positions]:
    """The rows that have a value (None for all), and the line of them, which breaks at each gap."""
    known, rows = np.isfinite(values), None
    if not known.all():
        rows = np.flatnonzero(known)
        holes = np.flatnonzero(np.diff(rows) > 1) + 1
        times, values = times[rows], values[rows]
        breaks = np.append(holes, np.searchsorted(rows, breaks))
    return rows, times, values, np.unique(breaks[(breaks > 0) & (breaks < len(times))])


def _kept(times: Times, values: Values, breaks: Positions, width: int) -> Positions:
    # Buckets lie on multiples of their width, so that a live chart does not shimmer as it moves.
    edges = np.arange(times[0] - times[0] % width, times[-1] + width + 1, width)
    extremes = first_extremes(values, merge_times([np.searchsorted(times, edges)]))
    return merge_times([*extremes, breaks - 1, breaks, np.array([0, len(times) - 1])])


def with_gaps(
    times: Times, values: Values, gaps: Positions, starts: Times | None = None
) -> tuple[Times, Values]:
    """With a NaN before each of `gaps`: at `starts`, or else halfway from the point before."""
    if not len(gaps):
        return times, values
    if starts is None:
        starts = (times[gaps - 1] + times[gaps]) // 2
    return np.insert(times, gaps, starts), np.insert(values, gaps, np.nan)
