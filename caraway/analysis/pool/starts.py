"""Job starts during each negotiation cycle: those that its matches explain, and the rest."""

import numpy as np

from caraway.analysis.series.rates import CLOCKS, Uptime
from caraway.model.history import History
from caraway.model.samples import Samples, Times, Values

# How far past a cycle to look for the next one, and for the schedd samples that follow that.
LOOK_AHEAD = 3600


def starts_by_cause(history: History, pool: str, name: str, cycles: Times) -> tuple[Values, Values]:
    """Starts by match and other starts, from each of a negotiator's cycles until its next.

    Both are gaps where the next cycle was not seen or the schedds' samples are too far apart.
    """
    by_match, other = np.full((2, len(cycles)), np.nan)
    if not len(cycles):
        return by_match, other
    start, end = int(cycles[0]), int(cycles[-1]) + LOOK_AHEAD
    seen = history.read(pool, "cycle", name, ["Period"], start, end)
    seen = seen.rows(slice(len(cycles) + 1))
    started = _started(history, pool, seen.times, end + LOOK_AHEAD)
    started[np.isnan(seen["Period"][1:])] = np.nan
    matched = np.minimum(_matched(history, pool, seen.times), started)
    by_match[: len(started)] = matched
    other[: len(started)] = started - matched
    return by_match, other


def _matched(history: History, pool: str, bounds: Times) -> Values:
    """Matches between the bounds, by every negotiator, since a start does not name its own."""
    start, end = int(bounds[0]), int(bounds[-1])
    total = np.zeros(len(bounds) - 1)
    for name in history.names(pool, "cycle", start, end):
        cycles = history.read(pool, "cycle", name, ["Matches"], start, end)
        before = np.append(0.0, np.nancumsum(cycles["Matches"]))
        total += np.diff(before[np.searchsorted(cycles.times, bounds)])
    return total


def _started(history: History, pool: str, bounds: Times, end: int) -> Values:
    start = int(bounds[0])
    attributes = ["JobsStarted", *CLOCKS]
    schedds = [
        history.read(pool, "schedd", name, attributes, start, end, lead_in=True)
        for name in history.names(pool, "schedd", start, end)
    ]
    total = np.zeros(len(bounds) - 1)
    covered = np.zeros(len(bounds) - 1, bool)
    for schedd in schedds:
        if len(schedd) > 1 and not np.isnan(schedd["JobsStarted"]).all():
            total += _started_at(schedd, bounds)
            covered |= (bounds[:-1] >= schedd.times[0]) & (bounds[1:] <= schedd.times[-1])
    return np.where(covered, total, np.nan)


def _started_at(schedd: Samples, bounds: Times) -> Values:
    """Starts count in the cycle in which a sample first shows them.

    Interpolating instead would leak the burst that follows a match into the cycle before.
    """
    growth = np.nan_to_num(Uptime(schedd).increase(schedd["JobsStarted"]))
    following = np.searchsorted(schedd.times, bounds)
    started: Values = np.diff(np.append(0.0, np.cumsum(growth))[following])
    # At each bound, the length of the interval across it, if any job started in that.
    blur = np.append(np.diff(schedd.times, prepend=schedd.times[0]) * (growth > 0), 0)[following]
    started[np.maximum(blur[:-1], blur[1:]) > np.diff(bounds)] = np.nan
    return started
