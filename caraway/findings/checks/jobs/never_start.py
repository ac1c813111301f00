"""Jobs that are matched again and again, and never start."""

from collections import defaultdict
from collections.abc import Iterator

from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.per_snapshot import per_snapshot, unread_queues
from caraway.findings.thresholds import Threshold
from caraway.findings.wording import example_job, first_jobs
from caraway.model.jobs.attempts import failed_starts
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.snapshots import QueueGroup
from caraway.text.counts import count_of
from caraway.why import Explainer

# For this long, a job that reads as running may be in another attempt that will fail.
_ATTEMPT_SECONDS = 120
_REMEDY = (
    "# The job's event log and the ShadowLog say what fails: often a transfer of input, or one\n"
    "# faulty machine. Until that is mended, condor_hold keeps the jobs from taking slots."
)


@per_snapshot
def _in_pool(pool: Inspection) -> Iterator[Observation]:
    yield from unread_queues(pool)
    threshold = pool.thresholds.of("jobs-never-start", "submitter")
    failing: dict[str, list[tuple[int, QueueGroup]]] = defaultdict(list)
    for queue in pool.queues.queues:
        for group in queue.groups:
            if group.status == "idle" and group.size:
                failures = failed_starts(JobAttributes(group.ad))
                if failures > threshold.lowest:
                    failing[group.submitter].append((failures, group))
            elif group.status == "running" and queue.time - (group.since or 0) < _ATTEMPT_SECONDS:
                yield Observation.unknown(group.submitter, "its jobs are being tried again")
    if not failing:
        return
    explainer = Explainer(pool)
    for name, found in failing.items():
        found.sort(key=lambda each: -each[0])
        (failures, worst), groups = found[0], [group for _, group in found]
        jobs = sum(group.size for group in groups)
        told = explainer.explain(worst)
        why = next((e.summary for e in told if e.cause == "failing-start"), None)
        summary = (
            f"{count_of(jobs, 'job')} of {name} {'keeps' if jobs == 1 else 'keep'} failing to "
            f"start. {example_job(worst)}: {why or f'It has failed {failures:,} times'}"
        )
        evidence: Evidence = {"idle_jobs": jobs, "failures": failures, "jobs": first_jobs(groups)}
        severity = threshold.severity(failures) or "info"
        yield Observation(severity, name, summary.removesuffix("."), evidence, _REMEDY)


CHECK = Check(
    id="jobs-never-start",
    help="Jobs are given slots again and again, and fail before they start",
    cause=(
        "After most failures of a shadow or a starter, the schedd makes the job idle and tries "
        "again without end. Each attempt holds a slot, and the job only ever looks idle."
    ),
    kind="submitter",
    metrics=("IdleJobs",),
    thresholds=[Threshold("times", "Failures of one job", warning=9)],
    in_pool=_in_pool,
    own_page=("jobs", "submitter"),
)
