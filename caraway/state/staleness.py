"""How long a sample, a queue or a snapshot of slots holds before the next one is overdue."""

import numpy as np

from caraway.model.records import AD_LIFETIME
from caraway.model.samples import Positions, Times, usual_step

# HTCondor's lifetime of an ad, and one poll in which to fetch the next.
POLL_SECONDS = 15
LONGEST_HOLD = AD_LIFETIME + POLL_SECONDS
# A schedd that is slow to answer is asked for its queue seldom.
MAX_QUEUE_AGE = 3600
# A large pool's machines are stored every 900 s, and one snapshot may be missed.
MACHINES_HOLD = 1800

# A busy schedd reports every 5 s and then, with nothing wrong, not for 300 s. So however quick
# a series has been, it is allowed its daemon's stock interval and a margin. Cycles reach us
# late, in the negotiator's ad.
_STOCK_HOLDS = {"negotiator": 480, "collector": LONGEST_HOLD, "cycle": LONGEST_HOLD}
_STOCK_HOLD = 360
_STEPS_ALLOWED = 2


def is_fresh(time: int | None, now: float) -> bool:
    """Whether a pool's last news is recent enough to speak for the present."""
    return time is not None and now - time <= AD_LIFETIME


def shortest_hold(kind: str) -> int:
    """No sample of this kind is overdue sooner."""
    return _STOCK_HOLDS.get(kind, _STOCK_HOLD)


def holds(kind: str, times: Times, rows: Positions) -> Times:
    """The seconds for which the samples at `rows` hold, by the steps that led up to each."""
    firsts = np.searchsorted(times, times[rows] - LONGEST_HOLD)
    steps = np.diff(times, append=times[-1:])
    longest = np.maximum.reduceat(steps, np.column_stack([firsts, rows]).ravel())[::2]
    seconds = np.where(firsts < rows, _STEPS_ALLOWED * longest, AD_LIFETIME)
    return np.clip(seconds, shortest_hold(kind), LONGEST_HOLD)


def overdue_times(kind: str, times: Times) -> Times:
    """For each sample, when the next one came or, if that is sooner, became overdue."""
    ends = np.append(times[1:], times[-1:] + LONGEST_HOLD + 1)
    late = np.flatnonzero(ends - times > shortest_hold(kind))
    if len(late):
        ends[late] = np.minimum(ends[late], times[late] + holds(kind, times, late) + 1)
    return ends


def silences(kind: str, times: Times, typical: Times | None = None) -> Positions:
    """The samples that came overdue, which a line must not join to the one before.

    The usual step is that of the `typical` times, or else of them all.
    """
    steps = np.diff(times)
    late = np.flatnonzero(steps > shortest_hold(kind))
    if not len(late):
        return late
    late = late[steps[late] > holds(kind, times, late) + 1]
    typical = times if typical is None else typical
    if len(typical) > 3 and (steps[late] > AD_LIFETIME).any():
        # A history file or a long simulation may never have had samples closer together.
        late = late[(steps[late] <= AD_LIFETIME) | (steps[late] > 2 * usual_step(typical))]
    return late + 1
