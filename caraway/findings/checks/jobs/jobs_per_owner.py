"""A user who will soon be refused further jobs."""

from collections import Counter
from collections.abc import Iterator

from caraway.condor.config.functions import number
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Threshold
from caraway.state.rounds import own_name, sender_of
from caraway.state.workload import count

_KNOB = "MAX_JOBS_PER_OWNER"
_STOCK_LIMIT = 100_000
_OF_A_SCHEDD = ("TotalJobAds", "TotalRunningJobs", "TotalIdleJobs", "TotalHeldJobs")
_OF_A_SUBMITTER = (
    *("RunningJobs", "IdleJobs", "HeldJobs", "FlockedJobs"),
    *(f"{each}Jobs{state}" for each in ("Local", "Scheduler") for state in ("Idle", "Running")),
)


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    threshold = pool.thresholds.of("jobs-per-owner", "submitter")
    for schedd in pool.ads("schedd", _OF_A_SCHEDD):
        config = pool.config_of("schedd", schedd.name)
        limit = number(config.text(_KNOB, "SCHEDD") or "") if config else None
        most = limit or _STOCK_LIMIT
        total, *parts = (count(schedd, name) for name in _OF_A_SCHEDD)
        if max(total, sum(parts)) <= threshold.lowest * most:
            continue
        for owner, jobs in _jobs_by_owner(pool, schedd.name).items():
            # More than the stock limit shows that it has been raised.
            if (severity := threshold.severity(jobs / most)) and (limit or jobs <= most):
                summary = (
                    f"{owner} has {jobs:,.0f} jobs in the queue of {schedd.name}, whose {_KNOB} "
                    f"is {most:,.0f}{'' if limit else ' unless that has been raised'}"
                )
                evidence: Evidence = {"jobs": jobs, "limit": most}
                remedy = (
                    "# With max_materialize in the submit file, only so many jobs exist at once.\n"
                    f"# If the schedd has the memory, raise the limit:\n{_KNOB} = {2 * most:.0f}"
                )
                severity = severity if limit else "info"
                yield Observation(severity, f"{owner}/{schedd.name}", summary, evidence, remedy)


def _jobs_by_owner(pool: Inspection, schedd: str) -> dict[str, float]:
    """One owner may submit under several accounting groups, which only the queue shows."""
    counts: dict[str, float] = {}
    for ad in pool.ads("submitter", _OF_A_SUBMITTER):
        if sender_of(ad.name) == schedd:
            counts[own_name(ad.name)] = sum(count(ad, name) for name in _OF_A_SUBMITTER)
    queued: Counter[str] = Counter()
    for queue in pool.queues.queues:
        for group in queue.groups if queue.schedd == schedd else ():
            queued[str(group.ad.get("User") or group.submitter)] += group.size
    # A saved queue may be only a part of the whole.
    is_whole = pool.is_polled or queued.total() >= sum(counts.values())
    return dict(queued) if queued and is_whole else counts


CHECK = Check(
    id="jobs-per-owner",
    help="A user's jobs in one queue are near MAX_JOBS_PER_OWNER",
    cause=(
        "A schedd refuses a whole submission that would take its owner past the limit. DAGMan "
        "then fails to submit its nodes, and a factory stops making jobs."
    ),
    kind="submitter",
    metrics=("IdleJobs", "RunningJobs", "HeldJobs"),
    thresholds=[Threshold("ratio", "Share of the limit", warning=0.9)],
    in_pool=_in_pool,
)
