"""Adds up daemons that report at different times, each for as long as it is current."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from caraway.model.samples import Samples, Values
from caraway.state.current import Presence


def add(parts: Iterable[Values], length: int) -> Values:
    """The sum of the known values of each row; a gap where none is known."""
    total, any_known = np.zeros(length), np.zeros(length, bool)
    for values in parts:
        known = np.isfinite(values)
        np.add(total, values, out=total, where=known)
        any_known |= known
    total[~any_known] = np.nan
    return total


def add_up(daemons: Mapping[str, Samples], metrics: Sequence[str], presence: Presence) -> Samples:
    grid = presence.moments(daemons)
    totals = {metric: np.full(len(grid), np.nan) for metric in metrics}
    for name, samples in daemons.items():
        held = presence.hold(name, samples, grid)
        totals = {metric: add([totals[metric], held[metric]], len(grid)) for metric in metrics}
    return Samples(grid, totals)
