"""A pool that suddenly loses most of its cores while it has work for them."""

from collections.abc import Iterator

import numpy as np

from caraway.findings.changes import SUDDEN_SECONDS, Fall, falls
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Threshold
from caraway.model.samples import carried
from caraway.state.polls import REFILL_SECONDS
from caraway.state.workload import core_totals, job_counts, job_totals
from caraway.text.times import format_time

_FEWEST_CORES = 2
# Machines that are back within this time were being restarted.
_RESTART_SECONDS = 180
# The cores are missed if the jobs without one come to this share of those that ran before.
_WANTED = 0.25
_REMEDY = (
    "# Slots shows which states the cores went to. If they left the pool, look for what the\n"
    "# machines share: power, network, a config or certificate change, or the glidein factory.\n"
    "# The CollectorLog shows updates that were refused."
)


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    threshold = pool.thresholds.of("cores-collapse", "slots")
    slots = core_totals(pool)
    for fall in falls(slots.times, slots["usable"], threshold.lowest, _FEWEST_CORES):
        left = slots["usable"][-1]
        if pool.has_lasted(fall.since, _RESTART_SECONDS) and _are_missed(pool, fall):
            lowest = slots.since(fall.since)["usable"].min()
            idle = int(job_totals(pool)["idle"][-1])
            summary = (
                f"Usable cores fell from {fall.before:,.0f} at {format_time(fall.since)}, "
                f"and are now {left:,.0f}; idle jobs: {idle:,}"
            )
            evidence: Evidence = {"cores": left, "cores_before": fall.before, "idle_jobs": idle}
            severity = threshold.severity(1 - lowest / fall.before) or "info"
            yield Observation(severity, pool.pool, summary, evidence, _REMEDY, fall.since)
            return


def _are_missed(pool: Inspection, fall: Fall) -> bool:
    """Glideins also leave when the work is done, and a queue that fills later is new work."""
    total = job_totals(pool)
    if not len(total) or total.times[-1] < fall.since - REFILL_SECONDS:
        return False
    moments = np.array([fall.previous - SUDDEN_SECONDS, fall.previous]).clip(min=total.times[0])
    ran, held = carried(total, "running", moments).max(), carried(total, "held", moments).min()
    least = max(1, _WANTED * ran)
    after = total.since(fall.since)
    if pool.is_polled and (after["running"] + after["idle"] + after["held"] <= held).any():
        return False
    is_recounted = all(queue.times[-1] >= fall.since for queue in job_counts(pool).values())
    if pool.is_polled and not is_recounted:
        # A schedd reports the end of its jobs only minutes later, but a backlog does not vanish.
        return bool(total["idle"][-1] >= max(ran, fall.before))
    # A schedd counts the jobs on a lost machine as running until their lease is over.
    # A count may be minutes old, so it is held against the cores of its time.
    counted = ((total.times - age).clip(min=fall.since) for age in (0, REFILL_SECONDS))
    cores_then = np.fmax(*(carried(core_totals(pool), "usable", times) for times in counted))
    stranded = (total["running"] - cores_then).clip(min=0)
    unserved = total["idle"] + (total["held"] - held).clip(min=0) + stranded
    settled = np.searchsorted(total.times, fall.since + REFILL_SECONDS, "right") - 1
    return bool((unserved[max(0, settled) :] >= least).all())


CHECK = Check(
    id="cores-collapse",
    help="Most of the pool's usable cores have gone at once, while jobs need them",
    cause=(
        "Machines have died, cannot reach the pool collector, or have stopped taking jobs. A pool "
        "that shrinks slowly, or because its work is done, is not reported."
    ),
    kind="slots",
    metrics=("Cpus",),
    thresholds=[Threshold("ratio", "Cores lost in ten minutes", critical=0.6)],
    in_pool=_in_pool,
    needs_onset=True,
)
