"""Running jobs that suddenly dwindle although others wait."""

from collections.abc import Iterator

from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.collapse import (
    CAUSES,
    WAIT_SECONDS,
    idle_after_a_cycle,
    last_refilled,
    running_collapse,
)
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Threshold
from caraway.state.polls import REFILL_SECONDS
from caraway.state.workload import core_totals, is_new_work, job_totals
from caraway.text.times import format_time

_REMEDY = (
    "# Ask condor_q -better-analyze about an idle job. The SchedLog and ShadowLog say why runs\n"
    "# ended, and whether claims are being refused."
)


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    fall = running_collapse(pool)
    if fall is None:
        return
    waiting_since = max(fall.since, _cores_returned(pool), last_refilled(pool, fall))
    if not pool.has_lasted(waiting_since, WAIT_SECONDS):
        return
    total = job_totals(pool).since(fall.since)
    # Snapshots far apart are believed. Close together, they may have caught a change of jobs.
    is_sparse = not pool.is_polled and fall.since - fall.previous > REFILL_SECONDS
    if is_sparse and total.times[-1] - fall.since <= REFILL_SECONDS and is_new_work(pool):
        return
    if not is_sparse and idle_after_a_cycle(pool, waiting_since) < total["startable"][-1] / 2:
        return
    running, idle = int(total["running"][-1]), int(total["idle"][-1])
    lost = 1 - total["running"].min() / fall.before
    summary = (
        f"Running jobs fell from {fall.before:,.0f} at {format_time(fall.since)}, "
        f"and are now {running:,} with {idle:,} idle"
    )
    evidence: Evidence = {
        "running_jobs": running,
        "running_before": int(fall.before),
        "idle_jobs": idle,
    }
    severity = pool.thresholds.of("running-collapse", "schedd").severity(lost) or "info"
    yield Observation(severity, pool.pool, summary, evidence, _REMEDY, fall.since)


def _cores_returned(pool: Inspection) -> int:
    """When the pool last had under half its present cores: new ones take a cycle to fill."""
    slots = core_totals(pool)
    return int(slots.times[slots["usable"] < slots["usable"][-1:] / 2].max(initial=0))


CHECK = Check(
    id="running-collapse",
    help="Most running jobs have stopped at once, and those that wait do not start",
    cause=(
        "Jobs were evicted or have ended, and nothing takes their place, for no reason that "
        "another finding shows. A queue that empties because its work is done is not reported."
    ),
    kind="schedd",
    metrics=("TotalRunningJobs", "TotalIdleJobs"),
    thresholds=[Threshold("ratio", "Fall in ten minutes", critical=0.75)],
    in_pool=_in_pool,
    needs_onset=True,
    symptom_of=(*CAUSES, "idle-cores", "schedd-gone"),
)
