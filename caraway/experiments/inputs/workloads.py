"""Several workloads as one, and how far a workload reaches."""

from collections.abc import Sequence

from caraway.errors import InputError
from caraway.limits import MAX_WORKLOADS
from caraway.text.source import Source
from caraway.twin.workload import Mixture, Replay, Workload, read_workload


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
    if isinstance(workload, Mixture):
        return [replay for part in workload.parts for replay in listed_jobs(part)]
    return [workload] if isinstance(workload, Replay) else []
