"""A query as lines for a chart: few enough points to draw, with every tooth, spike and gap."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from condor_formats.errors import InputError
from timeseries.derived import Reader
from timeseries.history import History
from timeseries.query import TOTAL, Query, names_in, read_total, readers, spelled_as_stored
from timeseries.records import AD_LIFETIME
from timeseries.samples import Positions, Samples, Times, Values, usual_step
from timeseries.totals import Interruptions, add, hold, merge_times, moments, read_interruptions

MAX_LINES = 600
MAX_CHART_DAYS = 800


class Line(NamedTuple):
    """Points that are real samples, with a NaN wherever the line must break."""

    pool: str
    name: str
    metric: str
    times: Times
    values: Values


class _Daemon(NamedTuple):
    pool: str
    name: str
    samples: Samples
    interruptions: Interruptions


def lines(history: History, query: Query, buckets: int = 800, shared: bool = False) -> list[Line]:
    """A line per pool, daemon and metric, keeping the lowest and highest point of each bucket.

    With `shared`, all lines have the same times, so that they can be stacked: each holds its
    value as in a total, and the points kept are the extremes of their sum.
    """
    pools = [
        (reader, [TOTAL] if query.total else names_in(reader, query))
        for reader in readers(history, query)
    ]
    _check_size(pools, query)
    daemons = (daemon for pool in pools for daemon in _read(*pool, query, shared))
    if shared:
        return _stacked(list(daemons), query, buckets)
    return [line for daemon in daemons for line in _separate(daemon, buckets)]


def _check_size(pools: Sequence[tuple[Reader, list[str]]], query: Query) -> None:
    count = sum(len(names) for _, names in pools) * len(query.metrics)
    if count > MAX_LINES:
        raise InputError(f"{count} lines in one chart; choose up to {MAX_LINES}, or export CSV")
    longest = MAX_CHART_DAYS * 86_400
    start = -np.inf if query.start is None else query.start
    end = np.inf if query.end is None else query.end
    for reader, _ in pools if end - start > longest else ():
        span = reader.history.span(reader.pool, query.kind)
        if span and min(end, span[1]) - max(start, span[0]) > longest:
            raise InputError(
                f"a chart covers up to {MAX_CHART_DAYS} days; choose a shorter range, or export CSV"
            )


def _read(reader: Reader, names: list[str], query: Query, shared: bool) -> Iterator[_Daemon]:
    metrics = spelled_as_stored(query.metrics, reader.stored)
    start = query.start - AD_LIFETIME if shared and query.start else query.start
    interruptions = read_interruptions(reader.history, reader.pool, query.kind, start, query.end)
    for name in names:
        if query.total:
            samples = read_total(reader, query, metrics)
        else:
            samples = reader.read(name, metrics, start, query.end)
        yield _Daemon(reader.pool, name, samples, interruptions)


def _separate(daemon: _Daemon, buckets: int) -> Iterator[Line]:
    times = daemon.samples.times
    breaks = _breaks(times, daemon.interruptions.of(daemon.name))
    for metric, values in daemon.samples.columns.items():
        kept, gaps = _thin(times, values, breaks, buckets)
        yield Line(daemon.pool, daemon.name, metric, *_with_gaps(times[kept], values[kept], gaps))


def _stacked(daemons: Sequence[_Daemon], query: Query, buckets: int) -> list[Line]:
    grid = merge_times(moments({d.name: d.samples}, d.interruptions) for d in daemons)
    grid = Samples(grid, {}).since(query.start).times
    held = (hold(d.name, d.samples, grid, d.interruptions) for d in daemons)
    total = add((values for samples in held for values in samples.columns.values()), len(grid))
    kept, gaps = _thin(grid, total, _breaks(grid, grid[:0]), buckets)
    stacked = []
    for daemon in daemons:
        points = hold(daemon.name, daemon.samples, grid[kept], daemon.interruptions)
        stacked += [
            Line(daemon.pool, daemon.name, metric, *_with_gaps(points.times, points[metric], gaps))
            for metric in daemon.samples.columns
        ]
    return stacked


def _breaks(times: Times, interruptions: Times) -> Positions:
    """The samples that must not be joined to the one before."""
    steps = np.diff(times)
    silences = np.flatnonzero(steps > AD_LIFETIME)
    if len(steps) > 2 and len(silences):
        # A history file or a long simulation may never have had samples closer together.
        silences = silences[steps[silences] > 2 * usual_step(times)]
    return np.append(silences + 1, np.searchsorted(times, interruptions))


def _thin(
    times: Times, values: Values, breaks: Positions, buckets: int
) -> tuple[Positions, Positions]:
    """Which samples to keep, and before which of those kept the line breaks."""
    known = np.isfinite(values)
    if not known.all():
        rows = np.flatnonzero(known)
        holes = np.flatnonzero(np.diff(rows) > 1) + 1
        breaks = np.append(holes, np.searchsorted(rows, breaks))
        kept, gaps = _thin(times[rows], values[rows], breaks, buckets)
        return rows[kept], gaps
    breaks = np.unique(breaks[(breaks > 0) & (breaks < len(times))])
    if len(times) <= 2 * buckets:
        return np.arange(len(times)), breaks
    width = (times[-1] - times[0]) // buckets + 1
    if len(breaks) > buckets:
        breaks = breaks[times[breaks] - times[breaks - 1] > width]
    ends = [0, len(times) - 1]
    kept = np.unique(np.concatenate([_extremes(times, values, width), breaks - 1, breaks, ends]))
    return kept, np.searchsorted(kept, breaks)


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


def _with_gaps(times: Times, values: Values, gaps: Positions) -> tuple[Times, Values]:
    if not len(gaps):
        return times, values
    middles = (times[gaps - 1] + times[gaps]) // 2
    return np.insert(times, gaps, middles), np.insert(values, gaps, np.nan)
