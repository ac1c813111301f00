"""Sorts the jobs of imported queues into a snapshot for each schedd and time."""

from dataclasses import dataclass, field

from caraway.condor.ads.ad import Ad
from caraway.ingest.queue_groups import QueueGrouper
from caraway.model.jobs.record import JobRecord
from caraway.model.snapshots import SUMMARY_CAVEAT, QueueSnapshot

# Jobs that were seen within this long of each other are one queue, even from several files.
_SAME_QUEUE_SECONDS = 10


@dataclass(slots=True)
class _Queue:
    time: int
    is_dated: bool
    jobs: set[str] = field(default_factory=set)
    grouper: QueueGrouper = field(default_factory=QueueGrouper)


def is_group_ad(ad: Ad) -> bool:
    """Whether it is a line of condor_q -autocluster."""
    return {"jobcount", "jobids"} <= set(map(str.lower, ad))


class QueueSnapshots:
    def __init__(self) -> None:
        self._queues: dict[str, list[_Queue]] = {}
        self._groups: dict[object, Ad] = {}
        self._factories: dict[tuple[str, int], tuple[int, Ad]] = {}
        self._summary_time = 0

    def add_job(self, record: JobRecord, ad: Ad) -> None:
        if record.source != "queue":
            return
        if record.role == "factory":
            self._factories[record.id.schedd, record.id.cluster] = record.as_of, ad
            self._summary_time = max(self._summary_time, record.as_of)
            return
        queue = self._queue_of(record, "servertime" in map(str.lower, reversed(ad)))
        if record.name not in queue.jobs:
            queue.jobs.add(record.name)
            queue.time = max(queue.time, record.as_of)
            queue.grouper.add_job(ad, record)

    def add_group(self, ad: Ad, time: int | None) -> None:
        self._groups[frozenset(ad.items())] = ad
        self._summary_time = max(self._summary_time, time or 0)

    def take(self, fallback_time: int) -> list[QueueSnapshot]:
        """Ads of groups tell less than those of jobs, and count only without them."""
        for (schedd, _), (time, ad) in self._factories.items():
            for queue in self._queues.get(schedd, ()):
                if abs(time - queue.time) <= _SAME_QUEUE_SECONDS:
                    queue.grouper.add_factory(ad)
        snapshots = [
            queue.grouper.snapshot(schedd, queue.time)
            for schedd, queues in self._queues.items()
            for queue in queues
        ]
        if not snapshots and (self._groups or self._factories):
            grouper = QueueGrouper()
            for ad in self._groups.values():
                grouper.add_group(ad)
            for _, ad in self._factories.values():
                grouper.add_factory(ad)
            snapshots = [grouper.snapshot("", self._summary_time or fallback_time, SUMMARY_CAVEAT)]
        return snapshots

    def _queue_of(self, record: JobRecord, is_dated: bool) -> _Queue:
        """Jobs with no ServerTime are all one queue, as of the last change to any of them."""
        queues = self._queues.setdefault(record.id.schedd, [])
        for queue in reversed(queues):
            is_near = abs(record.as_of - queue.time) <= _SAME_QUEUE_SECONDS
            is_later_look = record.name in queue.jobs and record.as_of != queue.time
            if queue.is_dated == is_dated and (not is_dated or (is_near and not is_later_look)):
                return queue
        queues.append(_Queue(record.as_of, is_dated))
        return queues[-1]
