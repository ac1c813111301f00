"""Adds up daemons that report at different times, without holding on to one that has gone."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from caraway.model.history import History
from caraway.model.records import AD_LIFETIME
from caraway.model.samples import Samples, Times, Values

_NEVER: Times = np.empty(0, np.int64)


class Interruptions(NamedTuple):
    """When polls failed, and by name, when daemons left a good reply or restarted."""

    failures: Times
    gone: Mapping[str, Sequence[int]]
    restarts: Mapping[str, Sequence[int]]

    def of(self, name: str) -> Times:
        """Every moment across which one daemon's samples must not be joined."""
        own = [*self.gone.get(name, ()), *self.restarts.get(name, ())]
        return np.append(self.failures, np.array(own, np.int64))


def read_interruptions(
    history: History, pool: str, kind: str, start: int | None, end: int | None
) -> Interruptions:
    times: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for event in history.events(pool, start, end):
        if event.kind == kind:
            times[event.what][event.name].append(event.time)
    failures = np.array([poll.time for poll in history.failures(pool, start, end)], np.int64)
    return Interruptions(failures, times["gone"], times["restart"])


def moments(daemons: Mapping[str, Samples], interruptions: Interruptions) -> Times:
    """The times at which a total of these daemons can change."""
    departures = [time for name in daemons for time in interruptions.gone.get(name, ())]
    sampled = [samples.times for samples in daemons.values()]
    return merge_times([interruptions.failures, np.array(departures, np.int64), *sampled])


def merge_times(parts: Iterable[Times]) -> Times:
    # A stable sort merges runs that are already in order, which beats np.unique many times over.
    times = np.sort(np.concatenate([_NEVER, *parts]), kind="stable")
    return times[np.diff(times, prepend=times[:1] - 1) > 0]


def hold(name: str, samples: Samples, grid: Times, interruptions: Interruptions) -> Samples:
    """The daemon's latest values at each time of the grid, for as long as they can be trusted.

    That is until it leaves a good reply or its ad expires. A failed poll is a gap, but once
    polls succeed again a daemon that has not gone is known to have the same ad as before.
    """
    if not len(samples):
        return Samples(grid, {})
    gone = np.array([*interruptions.gone.get(name, ()), np.iinfo(np.int64).max])
    next_gone = gone[np.searchsorted(gone, samples.times, "right")]
    last_valid = np.minimum(samples.times + AD_LIFETIME, next_gone - 1)
    latest = np.searchsorted(samples.times, grid, "right") - 1
    valid = (latest >= 0) & (grid <= last_valid[latest])
    if len(interruptions.failures):
        valid &= ~np.isin(grid, interruptions.failures)
    return Samples(
        grid, {k: np.where(valid, values[latest], np.nan) for k, values in samples.columns.items()}
    )


def add(parts: Iterable[Values], length: int) -> Values:
    """The sum of the known values of each row; a gap where none is known."""
    total, any_known = np.zeros(length), np.zeros(length, bool)
    for values in parts:
        known = np.isfinite(values)
        np.add(total, values, out=total, where=known)
        any_known |= known
    total[~any_known] = np.nan
    return total


def add_up(
    daemons: Mapping[str, Samples], metrics: Sequence[str], interruptions: Interruptions
) -> Samples:
    grid = moments(daemons, interruptions)
    totals = {metric: np.full(len(grid), np.nan) for metric in metrics}
    for name, samples in daemons.items():
        held = hold(name, samples, grid, interruptions)
        totals = {metric: add([totals[metric], held[metric]], len(grid)) for metric in metrics}
    return Samples(grid, totals)
