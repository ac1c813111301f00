"""Adds up daemons that report at different times, each for as long as it is current."""

from collections.abc import Mapping, Sequence

import numpy as np

from caraway.model.samples import Samples, add
from caraway.state.current import Presence


def add_up(daemons: Mapping[str, Samples], metrics: Sequence[str], presence: Presence) -> Samples:
    grid = presence.moments(daemons)
    totals = {metric: np.full(len(grid), np.nan) for metric in metrics}
    for name, samples in daemons.items():
        held = presence.hold(name, samples, grid)
        totals = {metric: add([totals[metric], held[metric]], len(grid)) for metric in metrics}
    return Samples(grid, totals)
