"""Idle jobs that no machine of the pool would take, even if it were empty."""

from collections import defaultdict
from collections.abc import Iterator
from typing import cast

from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.per_snapshot import per_snapshot, unread_queues, unseen
from caraway.findings.thresholds import Threshold
from caraway.findings.wording import example_job, first_jobs
from caraway.why import Explainer


@per_snapshot
def _in_pool(pool: Inspection) -> Iterator[Observation]:
    idle = [group for group in pool.queues.groups if group.status == "idle" and group.size]
    yield from unseen(pool)
    yield from unread_queues(pool)
    if not idle or pool.machines is None:
        return
    explainer = Explainer(pool)
    stuck = defaultdict(list)
    for group in sorted(idle, key=lambda group: -group.size):
        reason = explainer.lasting_reason(group)
        if reason and reason.lasting:
            stuck[group.submitter].append((group, reason))
        elif reason:
            yield Observation.unknown(group.submitter, "no machine takes its jobs at present")
    counts = {name: sum(group.size for group, _ in some) for name, some in stuck.items()}
    threshold = pool.thresholds.of("jobs-never-run", "submitter")
    for name in sorted(counts, key=lambda name: -counts[name]):
        if severity := threshold.severity(counts[name]):
            group, reason = stuck[name][0]
            summary = (
                f"{counts[name]:,} idle {'job' if counts[name] == 1 else 'jobs'} of {name} can "
                f"run on no machine of the pool. {example_job(group)}: "
                f"{reason.summary.removesuffix('.')}"
            )
            alike = sum(each.size for each, why in stuck[name] if why.summary == reason.summary)
            if others := counts[name] - alike:
                summary += f". {others:,} of them {'has' if others == 1 else 'have'} another reason"
            evidence: Evidence = {
                "idle_jobs": counts[name],
                "causes": sorted({reason.cause for _, reason in stuck[name]}),
                "jobs": first_jobs(group for group, _ in stuck[name]),
            }
            remedy = f"# {' '.join(reason.remedy.split())}"
            yield Observation(severity, name, summary, evidence, remedy)


def stuck_jobs(pool: Inspection) -> dict[str, int]:
    """By submitter, how many idle jobs this check reports."""
    seen = (each for each in _in_pool(pool) if not each.undecided)
    return {each.name: cast(int, each.evidence["idle_jobs"]) for each in seen}


CHECK = Check(
    id="jobs-never-run",
    help="Idle jobs are too large for every machine, or fail its START or their own Requirements",
    cause=(
        "HTCondor keeps a job that matches nothing for ever, in case a suitable machine joins. "
        "Nobody is told, and the negotiator tries it again in every cycle."
    ),
    kind="submitter",
    metrics=("IdleJobs",),
    thresholds=[Threshold("jobs", "Jobs of one submitter", warning=0)],
    in_pool=_in_pool,
    own_page=("jobs", "submitter"),
)
