"""A few jobs' ads, fetched from their schedd when a page asks. No viewer can make it ask often."""

import threading
import time
from collections.abc import Callable, Sequence

from caraway.condor.ads.values import format_value
from caraway.model.history import History
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.from_ad import job_from_ad
from caraway.model.jobs.job import Job, JobFilter
from caraway.model.jobs.privacy import without_private
from caraway.model.snapshots import QueueSnapshot
from caraway.state import PoolState
from collectors.live.jobs.poll import busy_duty_cycle
from collectors.live.jobs.questions import JOB_ATTRIBUTES, QueueQuery, ScheddAddress, projection
from collectors.live.query import QueryError, QueryProcess
from collectors.lookup import MAX_JOBS_LOOKED_UP, QueuedJobs, groups_of, queued_jobs

MAX_LOOKUP_SECONDS = 8.0
# For each schedd, within the time for which its replies and failures are remembered.
MAX_LOOKUPS = 10
CACHE_SECONDS = 60

_MAX_JOB_NUMBER = 2**31


class LiveQueueReader:
    """Puts one query at a time to a pool. It needs only the store, so any process can use it."""

    def __init__(
        self,
        pool: str,
        history: History,
        attributes: Sequence[str] = (),
        new_process: Callable[[], QueryProcess] = QueryProcess,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._pool = pool
        self._history = history
        self._names = projection(JOB_ATTRIBUTES, attributes)
        self._process = new_process()
        self._clock = clock
        self._asking = threading.Lock()
        # By schedd and constraint: when it was asked, and the reply. Replaced, never changed.
        self._replies: dict[tuple[str, str], tuple[float, QueuedJobs]] = {}

    def read(self, wanted: JobFilter, queue: QueueSnapshot) -> QueuedJobs:
        constraint = _constraint(wanted, queue)
        if constraint is None:
            return QueuedJobs()
        if known := self._remembered(queue.schedd, constraint):
            return known
        if not self._asking.acquire(timeout=MAX_LOOKUP_SECONDS / 4):
            return _not_asked(queue.schedd, "another query is under way")
        try:
            known = self._remembered(queue.schedd, constraint)
            return known or self._ask(queue.schedd, constraint, wanted)
        finally:
            self._asking.release()

    def close(self) -> None:
        self._process.close()

    def _recent(self) -> dict[tuple[str, str], tuple[float, QueuedJobs]]:
        now = self._clock()
        return {k: kept for k, kept in self._replies.items() if 0 <= now - kept[0] < CACHE_SECONDS}

    def _remembered(self, schedd: str, constraint: str) -> QueuedJobs | None:
        """The reply to this question, or else a failure of any that was put to the schedd."""
        replies = {key[1]: reply for key, (_, reply) in self._recent().items() if key[0] == schedd}
        failures = (reply for reply in replies.values() if reply.time is None)
        return replies.get(constraint) or next(failures, None)

    def _ask(self, name: str, constraint: str, wanted: JobFilter) -> QueuedJobs:
        recent = self._recent()
        if sum(schedd == name for schedd, _ in recent) >= MAX_LOOKUPS:
            return _not_asked(name, f"it has been asked {MAX_LOOKUPS} times in the last minute")
        schedd = PoolState(self._history, self._pool).schedds.get(name)
        ad = schedd.ad if schedd else {}
        if not ad.get("MyAddress"):
            return _not_asked(name, "it is not reporting")
        if duty := busy_duty_cycle(ad):
            return _not_asked(name, f"its duty cycle is {duty}")
        query = QueueQuery(ScheddAddress.of(ad), constraint, self._names, MAX_JOBS_LOOKED_UP + 1)
        try:
            ads = self._process.ask(query, MAX_LOOKUP_SECONDS)
        except QueryError as error:
            reply = QueuedJobs(notes=(f"The schedd {name} {error}.",))
        else:
            now = int(self._clock())
            jobs = (Job(job_from_ad(JobAttributes(ad), now), without_private(ad)) for ad in ads)
            wanted = wanted._replace(schedd=None)
            reply = queued_jobs((job for job in jobs if wanted.passes(job.record)), now)
        self._replies = recent | {(name, constraint): (self._clock(), reply)}
        return reply


def _not_asked(schedd: str, cause: str) -> QueuedJobs:
    return QueuedJobs(notes=(f"The schedd {schedd} was not asked, because {cause}.",))


def _constraint(wanted: JobFilter, queue: QueueSnapshot) -> str | None:
    """None if the schedd need not be asked. A name that no snapshot has reaches no schedd."""
    if wanted.submitter is None:
        numbers = wanted.cluster or 0, wanted.proc or 0
        is_job = all(0 <= number < _MAX_JOB_NUMBER for number in numbers)
        return "ClusterId == {} && ProcId == {}".format(*numbers) if is_job else None
    groups = groups_of(queue, wanted)
    owners = {_owner(JobAttributes(group.ad), group.submitter) for group in groups}
    return (
        f"JobStatus != 3 && JobStatus != 4 && ({' || '.join(sorted(owners))})" if owners else None
    )


def _owner(group: JobAttributes, submitter: str) -> str:
    name = format_value(submitter.rpartition("@")[0] or submitter)
    if group.value("niceuser") is True:
        return f"NiceUser =?= true && Owner =?= {format_value(group.text('owner'))}"
    return f"(AccountingGroup ?: Owner) =?= {name}"
