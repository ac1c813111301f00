"""Whether running jobs have collapsed while others wait, which two checks need to know."""

import numpy as np

from caraway.findings.changes import SUDDEN_SECONDS, Fall, falls
from caraway.findings.cycles import negotiated_by
from caraway.findings.inspection import Inspection
from caraway.model.samples import carried
from caraway.state.polls import REFILL_SECONDS
from caraway.state.readings import once
from caraway.state.workload import core_totals, job_counts, job_totals

# Findings that explain why jobs do not start.
CAUSES = ("no-negotiator", "cores-collapse", "transfer-queue")
# Jobs may wait this long, for a cycle and a start, with nothing wrong.
WAIT_SECONDS = 240

_FEWEST_JOBS = 4
# The jobs that wait must come to this share of those that ran.
_WANTED = 0.25


@once
def running_collapse(pool: Inspection) -> Fall | None:
    total = job_totals(pool)
    share = pool.thresholds.of("running-collapse", "schedd").lowest
    for fall in falls(total.times, total["running"], share, _FEWEST_JOBS):
        least = max(_FEWEST_JOBS, _WANTED * fall.before) + _unmatched_before(pool, fall)
        # Between snapshots, the schedds' counts change one after another.
        settled = fall.since if pool.is_polled else fall.since + REFILL_SECONDS
        waiting = total.since(min(settled, total.times[-1]))["startable"]
        if (waiting >= least).all() and not _cores_are_in_use(pool, fall):
            return fall
    return None


def idle_after_a_cycle(pool: Inspection, since: int) -> float:
    """The startable jobs that schedds have counted again since those of a time had their turn."""
    turn = negotiated_by(pool, since)
    if turn is None:
        return 0
    recounted = (queue for queue in job_counts(pool).values() if queue.times[-1] >= turn)
    return float(np.nansum([queue["startable"][-1] for queue in recounted]))


def _unmatched_before(pool: Inspection, fall: Fall) -> float:
    """Jobs that were idle beside free cores even then are no sign of work left undone."""
    then = np.array([fall.previous - SUDDEN_SECONDS, fall.previous])
    unmatched = np.minimum(
        carried(job_totals(pool), "idle", then), carried(core_totals(pool), "free", then)
    )
    return float(np.nan_to_num(unmatched).max())


def last_refilled(pool: Inspection, fall: Fall) -> int:
    """When the cores that a fall freed were last seen claimed again, or 0.

    Cores that came free only long after it say nothing, unless some jobs were running again.
    """
    if not len(core_totals(pool)):
        return 0
    slots = core_totals(pool).since(fall.previous)
    lowest = job_totals(pool).since(fall.since)["running"].min()
    is_low = slots["claimed"] < _half_of_claimed(pool, fall)
    has_resumed = carried(job_totals(pool), "running", slots.times) > lowest
    freed = slots.times[is_low & (has_resumed | (slots.times <= fall.since + REFILL_SECONDS))]
    if not len(freed):
        return 0
    return int(slots.times[~is_low & (slots.times > freed[0])].max(initial=0))


def _half_of_claimed(pool: Inspection, fall: Fall) -> float:
    slots = core_totals(pool)
    then = np.array([fall.previous - SUDDEN_SECONDS, fall.previous]).clip(min=slots.times[0])
    return float(carried(slots, "claimed", then).max() / 2)


def _cores_are_in_use(pool: Inspection, fall: Fall) -> bool:
    """By fewer and larger jobs, or by new ones that the schedds have yet to report."""
    slots, running = core_totals(pool), job_totals(pool)["running"][-1]
    if not len(slots) or slots["claimed"][-1] < _half_of_claimed(pool, fall):
        return False
    have_a_job_each = running > 0 and not slots["claimed_slots"][-1] > 2 * running
    return bool(last_refilled(pool, fall) or have_a_job_each)
