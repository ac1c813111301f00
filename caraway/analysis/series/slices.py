"""Reads a long range of many daemons one stretch of time after another, in bounded memory."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from caraway.analysis.series.derived import SeriesReader
from caraway.model.samples import Samples, add
from caraway.state.current import LOOK_BACK, Presence
from caraway.state.rounds import ROUND_SECONDS

MAX_VALUES_PER_SLICE = 4_000_000


class Slice(NamedTuple):
    start: int
    end: int
    daemons: dict[str, Samples]


def slices(
    reader: SeriesReader,
    names: Sequence[str],
    metrics: Sequence[str],
    start: int,
    end: int,
    reach: int,
) -> Iterator[Slice]:
    """Slices that cover the range. The samples of each begin `reach` seconds before it does.

    With a reach they also take in the whole of a round that straddles its end.
    """
    beyond = ROUND_SECONDS if reach else 0
    most_rows = max(1, MAX_VALUES_PER_SLICE // (len(metrics) + 1))
    # A daemon has at most one sample a second, so no single read can pass the limit.
    length = most_rows
    while start <= end:
        last = min(end, start + length - 1)
        daemons, rows = {}, 0
        for name in names:
            daemons[name] = reader.read(name, metrics, start - reach, last + beyond)
            rows += len(daemons[name].since(start).until(last))
            if rows > most_rows and last > start:
                length = max(1, (last - start + 1) // 4)
                break
        else:
            yield Slice(start, last, daemons)
            start = last + 1 if rows or reach else next_sample(reader, names, last + 1, end)
            if rows < most_rows // 4:
                length = min(2 * length, most_rows)


def total_slices(
    reader: SeriesReader, names: Sequence[str], metrics: Sequence[str], start: int, end: int
) -> Iterator[Samples]:
    """Adds up daemons that report at different times, each for as long as it is current."""
    for part in slices(reader, names, metrics, start, end, reach=LOOK_BACK):
        presence = Presence(reader.history, reader.pool, reader.kind, part.start, part.end)
        grid = presence.moments(part.daemons)
        totals = {metric: np.full(len(grid), np.nan) for metric in metrics}
        for name, samples in part.daemons.items():
            held = presence.hold(name, samples, grid)
            totals = {metric: add([totals[metric], held[metric]], len(grid)) for metric in metrics}
        yield Samples(grid, totals).since(part.start).until(part.end)


def next_sample(reader: SeriesReader, names: Sequence[str], start: int, end: int) -> int:
    """Skips a silence, which between two imported files can be years long."""
    length = 86_400
    while start <= end:
        found = [reader.read(name, (), start, start + length).times[:1] for name in names]
        if firsts := [int(times[0]) for times in found if len(times)]:
            return min(firsts)
        start, length = start + length + 1, 2 * length
    return start
