"""When each schedd is asked for its jobs. Asking goes on beside the polls, which only collect."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from queue import LifoQueue

from caraway.condor.ads.ad import Ad
from caraway.errors import CarawayError
from caraway.ingest.ad_fields import kind_of, name_of
from caraway.ingest.queue_groups import grouping_attributes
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
        self._is_ready = False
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
            self._machines, self._matching = batch.machines[-1], None
        self._first_time = self._first_time or now
        if batch.machines:
            self._is_ready = True
        return self._is_ready or not 0 <= now - self._first_time < _WAIT_FOR_MACHINES_SECONDS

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
        address = ScheddAddress.of(ad)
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

        def clock() -> float:
            return now + time.monotonic() - started

        def visit() -> _Replies:
            process, replies = self._free.get(), _Replies()
            try:
                if wants_queue:
                    replies.queue = _read_queue(process.ask, schedd, address, matching, clock)
                names = projection(JOB_ATTRIBUTES, self._attributes, matching)
                if replies.queue and schedd.started.is_due(now, MAX_STARTED_PAUSE_SECONDS):
                    replies.started = _read_started(process.ask, schedd, address, names, clock)
                if wants_history:
                    replies.finished = self._read_history(process.ask, schedd, ad, names, clock)
            finally:
                self._free.put(process)
            return replies

        with self._closing:
            if not self._closed:
                schedd.visit = self._executor.submit(visit)

    def _read_history(
        self,
        ask: Ask,
        schedd: _Schedd,
        ad: Ad,
        names: tuple[str, ...],
        clock: Callable[[], float],
    ) -> FinishedJobs | None:
        began = int(clock())
        try:
            cursor = self._history.history_cursors(self._pool).get(schedd.name)
            finished = schedd.reader.read(ask, ad, names, cursor, began)
        except CarawayError as error:
            cause = f"it {error}" if isinstance(error, QueryError) else error
            schedd.history.fail(f"no finished jobs of schedd {schedd.name}: {cause}", clock())
            return None
        schedd.history = Retry(next_try=0 if schedd.reader.behind else began + HISTORY_SECONDS)
        return finished._replace(jobs=list(map(schedd.holds.added_to, finished.jobs)))


def _read_queue(
    ask: Ask,
    schedd: _Schedd,
    address: ScheddAddress,
    matching: Sequence[str],
    clock: Callable[[], float],
) -> QueueSnapshot | None:
    began = int(clock())
    try:
        queue = read_queue(ask, schedd.name, address, matching, began)
        if any(group.status == "held" or group.ad.get("NumHolds") for group in queue.groups):
            schedd.holds.read(partial(put_query, ask, address))
    except QueryError as error:
        schedd.queue.fail(f"no queue of schedd {schedd.name}: it {error}", clock())
        return None
    pause = min(max(QUEUE_SECONDS, _REST_FACTOR * (clock() - began)), MAX_QUEUE_PAUSE_SECONDS)
    schedd.queue = Retry(next_try=began + pause)
    return queue


def _read_started(
    ask: Ask,
    schedd: _Schedd,
    address: ScheddAddress,
    names: Sequence[str],
    clock: Callable[[], float],
) -> list[Job] | None:
    began = int(clock())
    try:
        jobs = read_started(partial(put_query, ask, address), names, began)
    except QueryError as error:
        schedd.started.fail(f"no running jobs of schedd {schedd.name}: it {error}", clock())
        return None
    pause = max(STARTED_SECONDS, len(jobs) / _STARTED_JOBS_PER_SECOND)
    schedd.started = Retry(next_try=began + min(pause, MAX_STARTED_PAUSE_SECONDS))
    if len(jobs) >= MAX_STARTED_JOBS:
        schedd.started.problem = f"usage counts only {len(jobs):,} queued jobs of {schedd.name}"
    return jobs


def _overload(name: str, ad: Ad) -> str:
    duty = busy_duty_cycle(ad)
    return f"the queue of schedd {name} is not read while its duty cycle is {duty}" if duty else ""


def busy_duty_cycle(ad: Ad) -> str:
    """A schedd's duty cycle as a percentage, if that is too high for its queue to be queried."""
    duty = ad.get("RecentDaemonCoreDutyCycle")
    return f"{duty:.0%}" if isinstance(duty, int | float) and duty > MAX_DUTY_CYCLE else ""
