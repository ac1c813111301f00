"""Past jobs as a twin's workload. Of a start, only one from before the period is ever read."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from random import Random
from typing import NamedTuple

from caraway.clone.reading.jobs import PastJob, PastRun
from caraway.condor.ads.ad import Value
from caraway.twin.schedd.requests import deferral_prep
from caraway.twin.workload import Replay, Submission
from caraway.twin.workload.as_submitted import in_workflow, seconds_asleep
from caraway.twin.workload.membership import Place

# Fewer finished jobs than this say too little about a kind of job.
_LEAST_ALIKE = 3


class WorkloadRules(NamedTuple):
    """How the twin that gets the jobs is set up."""

    # Seconds that it adds to each run.
    overhead: float
    # Whether it evicts jobs by itself. If not, a job holds its slot for its lost runs too.
    evicts: bool
    counts_disk: bool
    # The number of each schedd, if there are several.
    schedds: Mapping[str, int]
    schedd_interval: int


class RunTimes:
    """How long finished jobs ran, from which those of unfinished ones are drawn."""

    def __init__(self, jobs: Iterable[PastJob]) -> None:
        self._times: defaultdict[Hashable, list[int]] = defaultdict(list)
        for job in jobs:
            if job.finished:
                for kind in _kinds(job):
                    self._times[kind].append(job.runs[-1].end - job.runs[-1].start)
        for times in self._times.values():
            times.sort()

    def draw(self, job: PastJob, random: Random) -> float:
        """From the most alike jobs that ran for longer than this one has so far."""
        so_far = job.runs[-1].end - job.runs[-1].start if job.running else -1
        for kind in _kinds(job):
            times = self._times.get(kind, [])
            first = bisect_right(times, so_far)
            if len(times) - first >= (_LEAST_ALIKE if kind else 1):
                return times[random.randrange(first, len(times))]
        return max(so_far, 1) * random.uniform(1, 3)


def workload_of(
    jobs: Sequence[PastJob],
    origin: int,
    start: int,
    rules: WorkloadRules,
    times: RunTimes,
    seed: int = 0,
) -> Replay:
    """The jobs as they stood at `start`, for a twin whose time 0 is the epoch second `origin`."""
    random = Random(f"run times {seed}")
    shared: dict[Hashable, Mapping[str, Value]] = {}
    listed, within_second = [], _within_second(jobs)
    for job in jobs:
        on_slot = _run_at(job, start)
        drawn = None if job.finished else round(times.draw(job, random))
        left = _seconds_left(job, start, rules.evicts, drawn) + (start - origin if on_slot else 0)
        if job.deferral and job.runs and not on_slot:
            left -= seconds_asleep(job.deferral, *job.runs[-1][:2])
        ran = 0 if job.runs and job.runs[0].start < start else None
        is_there = ran is not None or job.submitted < origin
        disk = job.disk if rules.counts_disk else 0
        key = id(job.attributes), job.schedd, disk
        if key not in shared:
            more = {"Schedd": rules.schedds.get(job.schedd), "RequestDisk": disk}
            shared[key] = {**job.attributes, **{name: v for name, v in more.items() if v}}
        submission = Submission(
            time=0 if is_there else job.submitted - origin + within_second[job[:3]],
            submitter=job.submitter,
            runtime=round(max(left - _overhead(job, rules.overhead), 0), 2),
            count=job.hosts,
            cpus=job.cpus,
            memory=job.memory,
            attributes=shared[key],
            origin=f"job {job.name}",
            removed=job.removed,
            name=job.name,
            memory_used=job.memory_used,
            waited=max(origin - job.submitted, 0),
            ran=max(origin - on_slot.start, 1) if on_slot else ran,
            machine=on_slot.machine if on_slot else "",
            held=max(job.released - job.submitted, 0) if ran is None else 0,
            deferral=max(job.deferral - job.submitted, 0) if ran is None else 0,
            apart=job.apart,
            partial=job.partial,
        )
        listed.append(
            _in_place(submission, job, job.place, origin, start) if job.place else submission
        )
    listed.sort(key=lambda each: (each.time, each.ran is None))
    return Replay(listed)


def ready_time(job: PastJob, rules: WorkloadRules) -> int:
    """From when it waited for a slot: after its hold, and once its deferral let it be matched."""
    early = deferral_prep(job.attributes) + rules.schedd_interval if job.deferral else 0
    return max(job.submitted, job.released, job.deferral - early)


def _in_place(
    submission: Submission, job: PastJob, place: Place, origin: int, start: int
) -> Submission:
    age, delay = max(origin - place.submitted, 0), place.delay
    if place.node and place.submitted < start and not place.parents:
        # Its delay counts from the period's start, and the twin's DAGMan starts before that.
        delay += max(min(job.submitted, start) - origin - 1, 0)
    # DAGMan draws its own moment within the second.
    time = 0 if place.submitted < start else place.submitted - origin + (0 if place.node else 0.5)
    place = place._replace(workflow=place.workflow._replace(age=age), delay=delay)
    return in_workflow(submission, place, time)


def _within_second(jobs: Sequence[PastJob]) -> dict[Hashable, float]:
    """When in its second each cluster came, by the start of its jobs' sort key.

    A QDate is rounded down. Clusters come one after another, and the first can prompt a cycle
    that misses the rest.
    """
    found: dict[Hashable, float] = {}
    for _, some in groupby(sorted({job[:3] for job in jobs}), itemgetter(0, 1)):
        clusters = list(some)
        found |= {each: 0.5 + place / len(clusters) / 2 for place, each in enumerate(clusters)}
    return found


def _overhead(job: PastJob, mean: float) -> float:
    """What comes off a job's time on its slot, for the twin to add `mean` again.

    A job's own is the difference of two rounded times. Close to the mean, it is only that rounding.
    """
    return job.overhead if job.overhead is not None and abs(job.overhead - mean) < 2 else mean


def _run_at(job: PastJob, time: int) -> PastRun | None:
    if job.running and job.runs[-1].start < time:
        return job.runs[-1]
    return next((run for run in job.runs if run.start < time <= run.end), None)


def _seconds_left(job: PastJob, time: int, evicts: bool, drawn: int | None) -> int:
    """For how long it still needs a slot. `drawn` is the length of a last run that is not over."""
    earlier = job.runs[:-1] if job.finished or job.running else job.runs
    left = sum(
        run.committed if evicts and run.start >= time else max(run.end - max(run.start, time), 0)
        for run in earlier
    )
    if len(earlier) == len(job.runs):
        return left + (drawn or 0)
    last = job.runs[-1]
    length = last.end - last.start if drawn is None else drawn
    return left + max(length - max(time - last.start, 0), 0)


def _kinds(job: PastJob) -> tuple[Hashable, ...]:
    return (job.schedd, job.cluster, ""), (job.submitter, job.cpus), (job.submitter,), ()
