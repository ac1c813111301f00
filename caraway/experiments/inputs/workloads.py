"""Several workloads as one, a workload with its jobs changed, and how far one reaches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from caraway.errors import InputError
from caraway.limits import MAX_WORKLOADS
from caraway.text.source import Source
from caraway.text.spelling import near
from caraway.twin.workload import Mixture, Replay, Submission, Workload, read_workload

_TYPICAL_SECONDS, _TYPICAL_SUBMISSIONS = 86_400, 1000


@dataclass(frozen=True, slots=True)
class Edited:
    """`edit` keeps the jobs in time order, and gives about `scale` times as many."""

    original: Workload
    edit: Callable[[Iterator[Submission]], Iterator[Submission]]
    notes: list[str]
    scale: float = 1
    # If set, the jobs are those of this seed, whatever the pool's.
    seed: int | None = None

    def submissions(self, seed: int) -> Iterator[Submission]:
        return self.edit(self.original.submissions(seed if self.seed is None else self.seed))

    def jobs_within(self, seconds: float) -> int:
        return round(self.original.jobs_within(seconds) * self.scale)


def merged_workload(sources: Sequence[Source]) -> Workload:
    """All of them at once, each from the start of the run."""
    if len(sources) > MAX_WORKLOADS:
        raise InputError(
            f"{len(sources)} workloads were given, and the limit is {MAX_WORKLOADS}",
            option="workload",
        )
    parts = [read_workload(source) for source in sources]
    if len(parts) == 1:
        return parts[0]
    return Mixture(parts, [note for part in parts for note in part.notes])


def listed_jobs(workload: Workload) -> list[Replay]:
    """The parts that came from a file of jobs, and so have an end."""
    if isinstance(workload, Edited):
        return listed_jobs(workload.original)
    if isinstance(workload, Mixture):
        return [replay for part in workload.parts for replay in listed_jobs(part)]
    return [workload] if isinstance(workload, Replay) else []


def typical_jobs(workload: Workload) -> Iterator[Submission]:
    """All that a file lists, and the first of each endless pattern, in no order."""
    if isinstance(workload, Edited):
        yield from workload.edit(typical_jobs(workload.original))
    elif isinstance(workload, Mixture):
        for part in workload.parts:
            yield from typical_jobs(part)
    elif isinstance(workload, Replay):
        yield from workload.listed
    else:
        jobs = islice(workload.submissions(0), _TYPICAL_SUBMISSIONS)
        yield from islice(jobs, 1)
        yield from takewhile(lambda job: job.time < _TYPICAL_SECONDS, jobs)


def idle_factors(workload: Workload, submitters: Sequence[str]) -> list[str]:
    """A warning for each of those with a set factor who has no job."""
    if not submitters:
        return []
    names = {job.submitter.partition("@")[0] for job in typical_jobs(workload)}
    warnings = []
    for submitter in submitters:
        if (name := submitter.partition("@")[0]) not in names:
            close = near(name, names)
            advice = f"; did you mean {close[0]}?" if close else ""
            warnings.append(f"a factor is set for {submitter}, who has no job{advice}")
    return warnings
