"""A machine on which jobs end at once, so that it takes one after another."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from statistics import median
from typing import NamedTuple

from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.per_snapshot import per_snapshot
from caraway.findings.thresholds import Threshold
from caraway.model.jobs.job import JobFilter, last_machine
from caraway.model.jobs.record import JobRecord
from caraway.model.machines.slots import amount, job_age, machine_name, slot_submitter
from caraway.model.snapshots import MachineSnapshot

MAX_JOBS_READ = 2000

_SHORT_SECONDS = 60
_FEWEST_JOBS = 10
# One wave of short jobs, a job to a core, is no sign of a fault.
_FEWEST_JOBS_PER_CORE = 2
_MOSTLY, _SELDOM = 0.8, 0.2
_MEAN = "RecentJobBusyTimeAvg"


class _Turnover(NamedTuple):
    """The jobs that ended on a machine within its statistics window."""

    jobs: float
    mean_seconds: float
    cores: float


class _Outcome(NamedTuple):
    machine: str
    submitter: str
    cluster: str
    failed: bool


@per_snapshot
def _in_pool(pool: Inspection) -> Iterator[Observation]:
    where = JobFilter(start=pool.start, end=pool.until, finished=True)
    ended = defaultdict(list)
    read = pool.history.jobs(
        pool.pool, where, newest_first=True, limit=MAX_JOBS_READ, with_ads=False
    )
    for job in read:
        if job.record.status == "completed" and last_machine(job.record):
            ended[last_machine(job.record)].append(job.record)
    snapshot = pool.machines
    found = [*_failing(pool, ended), *(_too_quick(pool, snapshot, ended) if snapshot else ())]
    yield from {each.name: each for each in reversed(found)}.values()


def _too_quick(
    pool: Inspection, snapshot: MachineSnapshot, ended: dict[str, list[JobRecord]]
) -> Iterator[Observation]:
    turnovers = {}
    for shared, slots in snapshot.classes:
        for own in slots if _MEAN in shared else (own for own in slots if _MEAN in own):
            names = "RecentJobBusyTimeCount", _MEAN, "TotalCpus"
            turnover = _Turnover(*(amount(own, n) or amount(shared, n) or 0 for n in names))
            if turnover.jobs:
                turnovers[machine_name(own)] = turnover
    lengths: dict[str, float] = {}
    threshold = pool.thresholds.of("black-hole", "slots")
    for name, (jobs, seconds, cores) in turnovers.items():
        if seconds > _SHORT_SECONDS or jobs < max(_FEWEST_JOBS, _FEWEST_JOBS_PER_CORE * cores):
            continue
        if sum(not job.failed for job in ended.get(name, ())) >= jobs / 2:
            continue
        lengths = lengths or _ages(snapshot) | {n: e.mean_seconds for n, e in turnovers.items()}
        usual = median([each for other, each in lengths.items() if other != name] or [0])
        if usual > _SHORT_SECONDS and (severity := threshold.severity(usual / max(seconds, 1))):
            summary = (
                f"{name} has lately ended {jobs:,.0f} jobs after {seconds:.0f} s on average; "
                f"on other machines jobs run {usual:,.0f} s"
            )
            evidence: Evidence = {"jobs": jobs, "mean_seconds": seconds, "usual_seconds": usual}
            yield Observation(severity, name, summary, evidence, _remedy(name))


def _ages(snapshot: MachineSnapshot) -> dict[str, float]:
    """By machine, the median age of its running jobs."""
    ages = defaultdict(list)
    for own in (own for each in snapshot.classes for own in each.slots):
        if (age := job_age(own, snapshot.time)) is not None:
            ages[machine_name(own)].append(age)
    return {name: median(each) for name, each in ages.items()}


def _failing(pool: Inspection, ended: dict[str, list[JobRecord]]) -> Iterator[Observation]:
    """Where the same submitters' jobs succeed on other machines."""
    severity = pool.thresholds.of("black-hole", "slots").severity(float("inf"))
    outcomes = cache(lambda: list(_outcomes(pool.machines, ended)))
    for name, all_jobs in ended.items():
        jobs = _failing_streak(all_jobs)
        failed = list(filter(_failed_at_once, jobs))
        if severity is None or len(failed) < _FEWEST_JOBS:
            continue
        clusters = {(job.submitter, str(job.id.cluster)) for job in failed}
        submitters = {submitter for submitter, _ in clusters}
        elsewhere = [
            each.failed
            for each in outcomes()
            if each.machine != name
            and each.submitter in submitters
            # One faulty cluster may all land on one machine, so only its own jobs can clear it.
            and (len(clusters) > 1 or (each.submitter, each.cluster) in clusters)
        ]
        if len(elsewhere) >= _FEWEST_JOBS / 2 and sum(elsewhere) <= _SELDOM * len(elsewhere):
            summary = (
                f"{len(failed):,} of the last {len(jobs):,} jobs on {name} failed within "
                f"{_SHORT_SECONDS} s; elsewhere {sum(elsewhere):,} of the same submitters' "
                f"{len(elsewhere):,} failed"
            )
            evidence: Evidence = {"jobs": len(jobs), "failed": len(failed)}
            since = failed[-1].runs[-1].start
            yield Observation(severity, name, summary, evidence, _remedy(name), since)


def _outcomes(
    snapshot: MachineSnapshot | None, ended: dict[str, list[JobRecord]]
) -> Iterator[_Outcome]:
    """A job that has outlived its first minute has not failed at once."""
    for machine, jobs in ended.items():
        for job in jobs:
            yield _Outcome(machine, job.submitter, str(job.id.cluster), job.failed)
    if snapshot is None:
        return
    for slot in (slot for each in snapshot.classes for slot in each.slots):
        if (job_age(slot, snapshot.time) or 0) > _SHORT_SECONDS:
            cluster = str(slot.get("JobId")).partition(".")[0]
            yield _Outcome(machine_name(slot), slot_submitter(slot), cluster, False)


def _failing_streak(jobs: list[JobRecord]) -> list[JobRecord]:
    """The latest to start, back to the earliest failure since which most have failed at once.

    Jobs that began before a machine broke may still end well.
    """
    jobs = sorted(jobs, key=lambda job: -job.runs[-1].start)
    places = (place for place, job in enumerate(jobs, 1) if _failed_at_once(job))
    lengths = (place for failed, place in enumerate(places, 1) if failed >= _MOSTLY * place)
    return jobs[: max(lengths, default=0)]


def _failed_at_once(job: JobRecord) -> bool:
    return job.failed and job.runs[-1].seconds <= _SHORT_SECONDS


def _remedy(machine: str) -> str:
    return (
        f"# Read the StarterLog on {' '.join(machine.split())}, and check its disks and mounts.\n"
        "# Until it is mended, keep jobs away in its own config:\n"
        "START = false"
    )


CHECK = Check(
    id="black-hole",
    help="Jobs end or fail at once on one machine, and run well on the others",
    cause=(
        "A machine with a full disk or a lost mount fails each job within seconds. It is then "
        "free again, so it can use up a whole queue."
    ),
    kind="slots",
    metrics=("Slots",),
    thresholds=[Threshold("times", "Usual job length over its own", warning=10)],
    in_pool=_in_pool,
)
