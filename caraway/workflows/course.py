"""A workflow's jobs over time, by what each was doing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from caraway.model.samples import Samples
from caraway.workflows.members import Member
from caraway.workflows.progress import status_at

STATUSES = ("done", "failed", "removed", "running", "held", "idle")

_POINTS = 300


def course(jobs: Iterable[Member], start: int, end: int) -> Samples:
    """A column of counts for each of STATUSES. A node's try counts until the next is submitted."""
    times = np.unique(np.linspace(start, end, _POINTS).round().astype(np.int64))
    changes: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
    for job, until in _until_replaced(list(jobs), end + 1):
        record = job.record
        edges = [edge for run in record.runs for edge in (run.start, run.end)]
        edges += [job.made, record.ended or job.made, *(event.time for event in record.events)]
        turns = sorted({edge for edge in edges if job.made <= edge < until})
        for begins, ends in zip(turns, [*turns[1:], until], strict=False):
            status = status_at(job, begins)
            changes[status, 1].append(begins)
            changes[status, -1].append(ends)

    def passed(status: str, sign: int) -> np.ndarray:
        return np.searchsorted(sorted(changes[status, sign]), times, side="right")

    return Samples(times, {s: (passed(s, 1) - passed(s, -1)).astype(float) for s in STATUSES})


def _until_replaced(jobs: list[Member], end: int) -> Iterator[tuple[Member, int]]:
    tries: defaultdict[str, dict[int, int]] = defaultdict(dict)
    for job in jobs:
        tries[job.node][job.record.id.cluster] = job.made
    for job in jobs:
        own = tries[job.node].items() if job.node else ()
        yield job, min([end, *(made for cluster, made in own if cluster > job.record.id.cluster)])
