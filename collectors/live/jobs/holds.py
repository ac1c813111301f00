"""When jobs were held and released, which only the queue tells, and only while it lasts."""

from cachetools import LRUCache

from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.events import join_events
from caraway.model.jobs.from_ad import job_from_ad
from caraway.model.jobs.job import Job
from caraway.model.jobs.record import JobEvent
from collectors.live.jobs.workflows import Query

# Of one schedd: in one read, and remembered until they have ended.
MAX_HOLDS_READ = 2000
MAX_JOBS_FOLLOWED = 20_000

_NAMES = (
    *("ClusterId", "ProcId", "QDate", "JobStatus", "LastJobStatus", "EnteredCurrentStatus"),
    *("HoldReason", "ReleaseReason"),
)
_CHANGED = (
    "(JobStatus == 5 || (JobStatus == 1 && LastJobStatus == 5)) && EnteredCurrentStatus >= {}"
)


class HoldLog:
    def __init__(self) -> None:
        self._events: LRUCache[object, tuple[JobEvent, ...]] = LRUCache(MAX_JOBS_FOLLOWED)
        self._newest = 0

    def read(self, query: Query) -> None:
        """Notes the holds and releases since the last one that was seen."""
        ads = query(_CHANGED.format(self._newest), "Default", _NAMES, MAX_HOLDS_READ)
        for record in (job_from_ad(JobAttributes(ad)) for ad in ads):
            key = record.id[1:]
            self._events[key] = join_events(self._events.get(key, ()), record.events)
            self._newest = max([self._newest, *(event.time for event in record.events)])

    def added_to(self, job: Job) -> Job:
        events = self._events.get(job.record.id[1:])
        return job._replace(record=job.record._replace(events=events)) if events else job
