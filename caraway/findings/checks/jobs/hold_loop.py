"""Jobs that are held and released over and over."""

from collections import defaultdict
from collections.abc import Iterator

from caraway.analysis.jobs.holds import describe_hold
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.per_snapshot import per_snapshot, unread_queues
from caraway.findings.thresholds import Threshold
from caraway.findings.wording import first_jobs
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.snapshots import QueueGroup
from caraway.state import PoolState
from caraway.state.readings import HOUR

_BY_ITS_USER = 1
_REMEDY = (
    "# Mend what holds them. Then have periodic_release, or SYSTEM_PERIODIC_RELEASE, give up in\n"
    "# the end, by adding `&& NumHolds < 5` to it."
)


@per_snapshot
def _in_pool(pool: Inspection) -> Iterator[Observation]:
    yield from unread_queues(pool)
    threshold = pool.thresholds.of("hold-loop", "submitter")
    often_held = _often_held(pool, threshold.lowest)
    if not often_held:
        return
    earlier = _hour_earlier(pool)
    before = _often_held(earlier, 0) if earlier else {}
    for name, groups in often_held.items():
        holds = _holds(groups[0])
        has_risen = earlier and holds > max(map(_holds, before.get(name, ())), default=0)
        recent = (g for g in groups if g.status == "held" and (g.since or 0) > pool.time - HOUR)
        if not (has_risen or any(recent)):
            continue
        summary = (
            f"Jobs of {name} are held and released in a loop. The schedd counts {holds:,} holds "
            f"of one{_last_cause(groups)}"
        )
        evidence: Evidence = {"holds": holds, "jobs": first_jobs(groups)}
        yield Observation(threshold.severity(holds) or "info", name, summary, evidence, _REMEDY)


def _hour_earlier(pool: Inspection) -> PoolState | None:
    """At the first round of queues in the last hour, if every schedd was read by then."""
    schedds = {queue.schedd for queue in pool.queues.queues}
    times = pool.history.queue_times(pool.pool, pool.time - HOUR, pool.time)[: len(schedds)]
    earlier = PoolState(pool.history, pool.pool, max(times, default=0))
    return earlier if schedds <= {queue.schedd for queue in earlier.queues.queues} else None


def _often_held(state: PoolState, least: float) -> dict[str, list[QueueGroup]]:
    """By submitter, the most often held first. A user who holds a job has stopped its loop."""
    found = defaultdict(list)
    for group in sorted(state.queues.groups, key=_holds, reverse=True):
        is_stopped = group.status == "held" and group.ad.get("HoldReasonCode") == _BY_ITS_USER
        if _holds(group) > least and not is_stopped:
            found[group.submitter].append(group)
    return found


def _holds(group: QueueGroup) -> int:
    holds = group.ad.get("NumHolds")
    return holds if type(holds) is int else 0


def _last_cause(groups: list[QueueGroup]) -> str:
    for job in (JobAttributes(each.ad) for each in groups if each.status == "held"):
        hold = describe_hold(job.whole("holdreasoncode"), job.whole("holdreasonsubcode"))
        return f", and they are now held because {hold.cause}"
    return ""


CHECK = Check(
    id="hold-loop",
    help="Jobs are held and released over and over",
    cause=(
        "A release policy lets a held job go again although what held it has not changed. Each "
        "round takes a slot and loads the schedd, and the counts of held jobs look harmless."
    ),
    kind="submitter",
    metrics=("HeldJobs", "IdleJobs", "RunningJobs"),
    # A schedd can count one periodic hold three times, and two holds are no loop.
    thresholds=[Threshold("holds", "Holds of one job", warning=8)],
    in_pool=_in_pool,
    own_page=("jobs", "submitter"),
)
