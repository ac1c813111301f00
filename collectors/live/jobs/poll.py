"""When each schedd is asked for its jobs. Asking goes on beside the polls, which only collect."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from queue import LifoQueue
from typing import NamedTuple

from caraway.condor.ads.ad import Ad
from caraway.errors import CarawayError
from caraway.ingest.ad_fields import kind_of, name_of
from caraway.ingest.queue_groups import grouping_attributes, policies_of
from caraway.model.history import History
from caraway.model.jobs.job import Job
from caraway.model.records import Batch
from caraway.model.snapshots import MachineSnapshot, QueueSnapshot
from caraway.state import PoolState
from collectors.live.jobs.history import FinishedJobs, HistoryReader
from collectors.live.jobs.holds import HoldLog
from collectors.live.jobs.questions import JOB_ATTRIBUTES, Ask, ScheddAddress, projection
from collectors.live.jobs.queue import MAX_STARTED_JOBS, put_query, read_queue, read_started
from collectors.live.query import QueryError, QueryProcess
from collectors.live.retry import Retry

QUEUE_SECONDS = 120
HISTORY_SECONDS = 60
MAX_QUEUE_PAUSE_SECONDS = 600
STARTED_SECONDS = 240
MAX_STARTED_PAUSE_SECONDS = 1800
MAX_DUTY_CYCLE = 0.9
MAX_SCHEDDS_AT_ONCE = 3

# A schedd that is slow to answer rests for this many times as long.
_REST_FACTOR = 20
# A schedd with many jobs that have started is asked for them less often.
_STARTED_JOBS_PER_SECOND = 5
# Which attributes matter to matching is known only once the machines are.
_WAIT_FOR_MACHINES_SECONDS = 60


@dataclass(slots=True)
class _Replies:
    queue: QueueSnapshot | None = None
    finished: FinishedJobs | None = None
    started: list[Job] | None = None


@dataclass(slots=True)
class _Schedd:
    name: str
    reader: HistoryReader
    queue: Retry = field(default_factory=Retry)
    history: Retry = field(default_factory=Retry)
    # The attributes that its queue was last grouped by.
    matching: tuple[str, ...] = ()
    started: Retry = field(default_factory=Retry)
    holds: HoldLog = field(default_factory=HoldLog)
    visit: Future[_Replies] | None = None
    is_listed: bool = True
    # Why its queue is left alone, or why the last one that was read may not be whole.
    overload: str = ""
    caveat: str = ""


class JobPoll:
    """A schedd is visited by one thread at a time, which puts one query at a time to it."""

    def __init__(
        self,
        pool: str,
        history: History,
        attributes: Sequence[str] = (),
        new_process: Callable[[], QueryProcess] = QueryProcess,
        executor: Executor | None = None,
    ) -> None:
        self._pool = pool
        self._history = history
        self._attributes = attributes
        self._executor = executor or ThreadPoolExecutor(MAX_SCHEDDS_AT_ONCE, "schedd-jobs")
        self._processes = [new_process() for _ in range(MAX_SCHEDDS_AT_ONCE)]
        # The one used last is used again, so a small pool never starts the others.
        self._free: LifoQueue[QueryProcess] = LifoQueue()
        for process in self._processes:
            self._free.put(process)
        self._schedds: dict[str, _Schedd] = {}
        self._machines: MachineSnapshot | None = None
        self._matching: tuple[str, ...] | None = None
        self._has_new_config = False
        self._first_time: float | None = None
        self._closing = threading.Lock()
        self._closed = False

    @property
    def problems(self) -> list[str]:
        return [
            problem
            for each in self._schedds.values()
            for problem in (
                each.overload or each.queue.problem or each.caveat,
                each.history.problem or each.started.problem,
            )
            if problem and each.is_listed
        ]

    def collect(self, batch: Batch, ads: Sequence[Ad] | None, now: float) -> None:
        """Adds the replies that are in, and starts the visits that are due.

        `ads` is the poll's reply, if it had one, and `now` is by the pool collector's clock.
        """
        is_ready = self._follow_machines(batch, now)
        # A config is in the store from the poll after its own.
        self._matching = None if self._has_new_config else self._matching
        self._has_new_config = bool(batch.configs)
        # The next visit reads the stored cursor, so it must wait until this batch is stored.
        just_read = {name for name, each in self._schedds.items() if self._take(each, batch)}
        if ads is None or not is_ready:
            return
        listed = {name_of(ad, "schedd"): ad for ad in ads if kind_of(ad) == "schedd"}
        for name, schedd in list(self._schedds.items()):
            schedd.is_listed = name in listed
            if not schedd.is_listed and schedd.visit is None:
                del self._schedds[name]
        for name, ad in listed.items():
            schedd = self._schedds.setdefault(name, _Schedd(name, HistoryReader(name)))
            schedd.overload = _overload(name, ad)
            if schedd.visit is None and name not in just_read and ad.get("MyAddress"):
                self._start_visit(schedd, ad, now)

    def close(self) -> None:
        """Safe from any thread; queries in flight fail at once."""
        with self._closing:
            self._closed = True
            self._executor.shutdown(wait=False)
        for process in self._processes:
            process.close()

    def _follow_machines(self, batch: Batch, now: float) -> bool:
        """False while the first snapshot of the machines is worth waiting for."""
        if batch.machines:
            self._machines, self._matching = policies_of(batch.machines[-1]), None
        self._first_time = self._first_time or now
        return bool(self._machines) or not 0 <= now - self._first_time < _WAIT_FOR_MACHINES_SECONDS

    def _take(self, schedd: _Schedd, batch: Batch) -> bool:
        if schedd.visit is None or not schedd.visit.done():
            return False
        replies, schedd.visit = schedd.visit.result(), None
        if replies.queue:
            batch.queues.append(replies.queue)
            caveat = replies.queue.caveat
            schedd.caveat = caveat and f"schedd {schedd.name}: {caveat}"
        if replies.started is not None:
            batch.started[schedd.name] = replies.started
        if replies.finished:
            batch.jobs += replies.finished.jobs
            batch.gaps += replies.finished.gaps
            batch.cursors[schedd.name] = replies.finished.cursor
        return True

    def _start_visit(self, schedd: _Schedd, ad: Ad, now: float) -> None:
        matching = self._matching = self._matching or grouping_attributes(
            self._machines, PoolState(self._history, self._pool).config
        )
        # An attribute that a new policy reads would seem undefined until the next reading.
        is_lacking = not (set(matching) <= set(schedd.matching) or schedd.queue.problem)
        is_due = is_lacking or schedd.queue.is_due(now, MAX_QUEUE_PAUSE_SECONDS)
        wants_queue = is_due and not schedd.overload
        # With the queue too, or a job that ended between the two readings would be in neither.
        wants_history = schedd.history.is_due(now) or (wants_queue and not schedd.history.problem)
        if not (wants_queue or wants_history):
            return
        if wants_queue:
            schedd.matching = matching
        started = time.monotonic()

        def visit() -> _Replies:
            process, replies = self._free.get(), _Replies()
            asking = _Visit(process.ask, schedd, ad, lambda: now + time.monotonic() - started)
            try:
                if wants_queue:
                    replies.queue = asking.queue(matching)
                names = projection(JOB_ATTRIBUTES, self._attributes, matching)
                # They are read only with a queue, so with the one nearest to when they are due.
                soon = now + QUEUE_SECONDS / 2
                if replies.queue and schedd.started.is_due(soon, MAX_STARTED_PAUSE_SECONDS):
                    replies.started = asking.started(names)
                if wants_history:
                    replies.finished = asking.finished(names, self._history, self._pool)
            finally:
                self._free.put(process)
            return replies

        with self._closing:
            if not self._closed:
                schedd.visit = self._executor.submit(visit)


class _Visit(NamedTuple):
    """The questions of one visit. Each gives None if it fails, and notes when to ask again."""

    ask: Ask
    schedd: _Schedd
    ad: Ad
    clock: Callable[[], float]

    def queue(self, matching: Sequence[str]) -> QueueSnapshot | None:
        schedd, address, began = self.schedd, ScheddAddress.of(self.ad), int(self.clock())
        with self._noting_failure(schedd.queue, "queue"):
            queue = read_queue(self.ask, schedd.name, address, matching, began)
            if any(group.status == "held" or group.ad.get("NumHolds") for group in queue.groups):
                schedd.holds.read(partial(put_query, self.ask, address))
            pause = max(QUEUE_SECONDS, _REST_FACTOR * (self.clock() - began))
            schedd.queue = Retry(next_try=began + min(pause, MAX_QUEUE_PAUSE_SECONDS))
            return queue
        return None

    def started(self, names: Sequence[str]) -> list[Job] | None:
        schedd, address, began = self.schedd, ScheddAddress.of(self.ad), int(self.clock())
        with self._noting_failure(schedd.started, "running jobs"):
            jobs = read_started(partial(put_query, self.ask, address), names, began)
            pause = max(STARTED_SECONDS, len(jobs) / _STARTED_JOBS_PER_SECOND)
            schedd.started = Retry(next_try=began + min(pause, MAX_STARTED_PAUSE_SECONDS))
            if len(jobs) >= MAX_STARTED_JOBS:
                problem = f"usage counts only {len(jobs):,} queued jobs of {schedd.name}"
                schedd.started.problem = problem
            return jobs
        return None

    def finished(self, names: tuple[str, ...], history: History, pool: str) -> FinishedJobs | None:
        schedd, began = self.schedd, int(self.clock())
        with self._noting_failure(schedd.history, "finished jobs"):
            cursor = history.history_cursors(pool).get(schedd.name)
            finished = schedd.reader.read(self.ask, self.ad, names, cursor, began)
            schedd.history = Retry(next_try=0 if schedd.reader.behind else began + HISTORY_SECONDS)
            return finished._replace(jobs=list(map(schedd.holds.added_to, finished.jobs)))
        return None

    @contextmanager
    def _noting_failure(self, retry: Retry, what: str) -> Iterator[None]:
        try:
            yield
        except CarawayError as error:
            cause = f"it {error}" if isinstance(error, QueryError) else error
            retry.fail(f"no {what} of schedd {self.schedd.name}: {cause}", self.clock())


def _overload(name: str, ad: Ad) -> str:
    duty = busy_duty_cycle(ad)
    return f"the queue of schedd {name} is not read while its duty cycle is {duty}" if duty else ""


def busy_duty_cycle(ad: Ad) -> str:
    """A schedd's duty cycle as a percentage, if that is too high for its queue to be queried."""
    duty = ad.get("RecentDaemonCoreDutyCycle")
    return f"{duty:.0%}" if isinstance(duty, int | float) and duty > MAX_DUTY_CYCLE else ""
