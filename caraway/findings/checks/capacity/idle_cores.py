"""Jobs that stay idle beside cores that stay free."""

from collections.abc import Iterator

import numpy as np

from caraway.findings.changes import spell_start
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.checks.jobs.never_run import stuck_jobs
from caraway.findings.collapse import CAUSES, WAIT_SECONDS, idle_after_a_cycle, running_collapse
from caraway.findings.groups import is_held_by_quota, waiting_groups
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Threshold
from caraway.findings.wording import most_first
from caraway.model.samples import Samples, Times, Values, add, carried, divide, merge_times
from caraway.state.workload import core_totals, count, job_totals, submitters
from caraway.text.times import format_time

_FEWEST_CORES = 2
# Once begun, it lasts until the share is down to this much of the threshold.
_EASING = 0.6
# A pool in which the unused cores shrink by this much in each wait is still filling.
_FILLING = 0.1
_REMEDY = (
    "# Ask condor_q -better-analyze about an idle job. Usual causes: it asks for more than any\n"
    "# free slot has, its Requirements or the slots' START say no, or a concurrency limit or\n"
    "# a user's ceiling is reached."
)


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    threshold = pool.thresholds.of("idle-cores", "slots")
    total, slots = job_totals(pool), core_totals(pool)
    if not len(total) or not len(slots) or min(total["idle"][-1], slots["free"][-1]) < 1:
        return
    stuck = stuck_jobs(pool)
    explained = sum(stuck.values())
    unused = _unused(pool, total, slots, explained)
    share = np.where(unused["cores"] >= _FEWEST_CORES, unused["share"], 0)
    since = spell_start(unused.times, share > threshold.lowest, share > _EASING * threshold.lowest)
    if since is None or not _stands_still(unused.since(since)):
        return
    least = _EASING * threshold.lowest * slots["usable"][-1]
    if idle_after_a_cycle(pool, since) - explained <= least:
        return
    idle, free = int(total["idle"][-1]) - explained, int(slots["free"][-1])
    waiting = [(each.name, count(each, "IdleJobs")) for each in submitters(pool)]
    whose = most_first([*waiting, *((name, -number) for name, number in stuck.items())])
    summary = (
        f"Jobs have stayed idle beside free cores since {format_time(since)}: {idle:,} jobs, "
        f"and {free:,} of {slots['usable'][-1]:,.0f} cores"
    )
    evidence: Evidence = {"idle_jobs": idle, "free_cores": free, "submitters": whose}
    severity = threshold.severity(np.nanmax(unused.since(since)["share"])) or "info"
    if fall := running_collapse(pool):
        summary += f"; running jobs fell from {fall.before:,.0f} to {total['running'][-1]:,.0f}"
        severity = pool.thresholds.of("running-collapse", "schedd").severity(1) or severity
    summary += f"; most are of {', '.join(whose)}" if whose else ""
    yield Observation(severity, pool.pool, summary, evidence, _REMEDY, since)


def _unused(pool: Inspection, total: Samples, slots: Samples, stuck: int) -> Samples:
    """The free `cores` that idle jobs would take at a core each, and their `share` of the pool."""
    times = merge_times([total.times, slots.times])
    if not pool.is_polled:
        # The ads of a snapshot are of different ages, and only its slots are all of one time.
        times = slots.times
    waiting = carried(total, "startable", times) - _over_quota(pool, times) - stuck
    unused = np.minimum(waiting, carried(slots, "free", times))
    share = divide(unused, carried(slots, "usable", times))
    return Samples(times, {"cores": unused, "share": share})


def _over_quota(pool: Inspection, times: Times) -> Values:
    """What groups ask for beyond their quota waits by design."""
    parts = []
    for name, group in waiting_groups(pool).items():
        wanted = group["Requested"] - group["WeightedResourcesUsed"]
        excess = Samples(group.times, {"excess": wanted * is_held_by_quota(pool, name)})
        parts.append(carried(excess, "excess", times))
    return np.nan_to_num(add(parts, len(times))).clip(min=0)


def _stands_still(unused: Samples) -> bool:
    """Whether, at some time in the spell, a whole wait had passed with little progress."""
    earlier = carried(unused, "cores", unused.times - WAIT_SECONDS)
    return bool((unused["cores"] >= (1 - _FILLING) * earlier).any())


CHECK = Check(
    id="idle-cores",
    help="Jobs stay idle although much of the pool is free",
    cause=(
        "Negotiation cycles have come and gone without putting these jobs on the free cores. Jobs "
        "that wait for a group's quota or their schedd's limit, or that can run on no machine, are "
        "not counted."
    ),
    kind="slots",
    metrics=("Cpus",),
    thresholds=[Threshold("ratio", "Cores free beside idle jobs", warning=0.25)],
    in_pool=_in_pool,
    symptom_of=CAUSES,
)
