"""A query as lines for a chart: few enough points to draw, with every tooth, spike and gap."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from caraway.analysis.series.buckets import bucket_width, thin, with_gaps
from caraway.analysis.series.derived import SeriesReader
from caraway.analysis.series.long_lines import LongLines
from caraway.analysis.series.query import (
    TOTAL,
    Query,
    names_in,
    read_total,
    readers,
    spelled_as_stored,
)
from caraway.errors import InputError
from caraway.model.history import History
from caraway.model.samples import Positions, Samples, Times, Values, add, merge_times
from caraway.model.usage.table import HOUR
from caraway.state.current import Presence
from caraway.state.staleness import overdue_times, silences

OTHERS = "others"

MAX_LINES = 600
MAX_CHART_DAYS = 800
# Buckets that would be this wide or wider are a whole number of hours, as summaries are.
MIN_ROUNDED_WIDTH = 3 * HOUR // 4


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
    presence: Presence

    def hold(self, grid: Times) -> Samples:
        return self.presence.hold(self.name, self.samples, grid)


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
    if shared:
        return _stacked(
            [daemon for pool in pools for daemon in _held(*pool, query)], query, buckets
        )
    return [line for pool in pools for line in _separate(*pool, query, buckets)]


def stack_with_others(
    history: History, query: Query, rest: Sequence[str], others: Samples | None, buckets: int
) -> list[Line]:
    """Shared lines of one pool's names and, last, one named OTHERS for a total of the `rest`.

    `others` is that total, where the caller has it already.
    """
    [reader] = readers(history, query)
    if others is None:
        others = read_total(reader, replace(query, names=tuple(rest), total=True), query.metrics)
    _check_size([(reader, list(query.names))], query)
    daemons = _held(reader, list(query.names), query)
    presence = daemons[0].presence
    samples = others.rows(~np.isin(others.times, presence.failures))
    return _stacked([*daemons, _Daemon(reader.pool, OTHERS, samples, presence)], query, buckets)


def _check_size(pools: Sequence[tuple[SeriesReader, list[str]]], query: Query) -> None:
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


def _read(
    reader: SeriesReader, name: str, query: Query, start: int | None, end: int | None
) -> Samples:
    metrics = spelled_as_stored(query.metrics, reader.stored)
    if query.total:
        return read_total(reader, query, metrics)
    return reader.read(name, metrics, start, end)


def _held(reader: SeriesReader, names: list[str], query: Query) -> list[_Daemon]:
    """Each daemon from as far back as a value can be held into the range."""
    presence = Presence(reader.history, reader.pool, query.kind, query.start, query.end)
    first, last = presence.first, presence.last
    return [
        _Daemon(reader.pool, name, _read(reader, name, query, first, last), presence)
        for name in names
    ]


def _separate(reader: SeriesReader, names: list[str], query: Query, buckets: int) -> Iterator[Line]:
    start, end = query.start, query.end
    presence = Presence(reader.history, reader.pool, query.kind, start, end)
    for name in names:
        if span := _long_span(reader, name, query, buckets):
            width = round(bucket_width(*span, buckets) / HOUR) * HOUR
            metrics = spelled_as_stored(query.metrics, reader.stored)
            points = LongLines(reader, presence, name, buckets, width).points(metrics, *span)
        else:
            samples = _read(reader, name, query, start, end)
            points = _thinned(samples, presence.breaks(name, samples.times), buckets)
        for metric, times, values, gaps in points:
            yield Line(reader.pool, name, metric, *with_gaps(times, values, gaps))


def _long_span(
    reader: SeriesReader, name: str, query: Query, buckets: int
) -> tuple[int, int] | None:
    """The daemon's part of the range, if its buckets are wide."""
    start, end = query.start or 0, sys.maxsize if query.end is None else query.end
    if query.total or bucket_width(start, end, buckets) < MIN_ROUNDED_WIDTH:
        return None
    first, last = reader.history.span(reader.pool, query.kind, name) or (0, 0)
    span = max(first, start), min(last, end)
    return span if bucket_width(*span, buckets) >= MIN_ROUNDED_WIDTH else None


def _thinned(
    samples: Samples, breaks: Positions, buckets: int
) -> Iterator[tuple[str, Times, Values, Positions]]:
    for metric, values in samples.columns.items():
        kept, gaps = thin(samples.times, values, breaks, buckets)
        yield metric, samples.times[kept], values[kept], gaps


def _stacked(daemons: Sequence[_Daemon], query: Query, buckets: int) -> list[Line]:
    grid = merge_times(each.presence.moments({each.name: each.samples}) for each in daemons)
    grid = Samples(grid, {}).since(query.start).until(query.end).times
    held = (daemon.hold(grid) for daemon in daemons)
    total = add((values for samples in held for values in samples.columns.values()), len(grid))
    kept, gaps = thin(grid, total, silences(query.kind, grid), buckets)
    # A band is filled up to its gap, so the gap must begin where the values stopped holding.
    starts = overdue_times(query.kind, grid)[kept[gaps - 1]]
    stacked = []
    for daemon in daemons:
        points = daemon.hold(grid[kept])
        stacked += [
            Line(
                daemon.pool,
                daemon.name,
                metric,
                *with_gaps(points.times, points[metric], gaps, starts),
            )
            for metric in daemon.samples.columns
        ]
    return stacked
