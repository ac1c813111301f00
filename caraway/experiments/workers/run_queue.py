"""What-ifs and other runs: queued, computed by worker processes, and remembered by their inputs.

Everyone who gives the same inputs shares one run, so nobody can cancel it for the others.
It goes on for as long as somebody keeps asking about it.
"""

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from typing import Any, Generic, Literal, NamedTuple, cast

from caraway.errors import CarawayError, InputError
from caraway.experiments.plan.run_plan import RunRequest
from caraway.experiments.run import MAX_HELD_VALUES
from caraway.experiments.workers.runners import start_fork_server, within_limits
from caraway.experiments.workers.work import Cloned, Result, WhatIf, Work
from caraway.limits import MAX_UNFINISHED_RUNS

MAX_WORKERS = 3
MAX_REMEMBERED_RUNS = 24
# More than the largest run, which would otherwise be forgotten as soon as it was done.
MAX_REMEMBERED_BYTES = 2 * MAX_HELD_VALUES
# A run stops when nobody has asked for this long. A hidden browser tab may ask once a minute.
ABANDONED_SECONDS = 90
# After one viewer gives it up, the others have this long to ask again.
RELEASED_SECONDS = 3
_WAIT_SECONDS = 0.2

log = logging.getLogger(__name__)


class RunStatus(NamedTuple, Generic[Result]):
    state: Literal["queued", "running", "done", "failed", "cancelled"]
    fraction: float = 0.0
    # Why it failed, or what it is doing.
    message: str = ""
    run: Result | None = None
    # At its pace so far, once it has made progress.
    seconds_left: float | None = None


CANCELLED: RunStatus[Any] = RunStatus("cancelled", message="This run was cancelled.")


class _Task:
    """A run's parts, each on its way through a worker."""

    def __init__(self, work: Work[Any], cloned: Cloned | None, clock: Callable[[], float]) -> None:
        self.work = work
        self._cloned = cloned
        self._asked = clock()
        self.wanted_until = self._asked + ABANDONED_SECONDS
        self.ended = threading.Event()
        self._clock = clock
        self.fractions = [0.0] * work.count_parts()
        self._status: RunStatus[Any] = RunStatus("queued")
        self._parts: dict[int, Any] = {}
        self._lock = threading.Lock()

    def status(self) -> RunStatus[Any]:
        if self._clock() > self.wanted_until:
            self.end(CANCELLED)
        status = self._status
        if status.state != "running":
            return status
        done = sum(self.fractions) / len(self.fractions)
        left = (self._clock() - self._asked) * (1 - done) / done if done else None
        return RunStatus("running", done, self.work.doing, seconds_left=left)

    def unfinished(self) -> bool:
        return self.status().state in ("queued", "running")

    def weight(self) -> int:
        return self.work.weight(self._status.run)

    def end(self, status: RunStatus[Any]) -> None:
        """The first ending counts."""
        with self._lock:
            if not self.ended.is_set():
                self._status = status
                self._parts.clear()
                self._cloned = None
                self.ended.set()

    def do(self, index: int) -> None:
        with self._lock:
            if not self.ended.is_set():
                self._status = RunStatus("running")

        def progress(fraction: float) -> None:
            self.fractions[index] = fraction
            if not self.unfinished():
                raise CancelledError

        try:
            progress(0)
            self._collect(
                index, within_limits(partial(self.work.do, index, self._cloned), progress)
            )
        except CancelledError:
            return
        except CarawayError as error:
            self.end(RunStatus("failed", message=str(error)))
        except Exception as error:
            # Otherwise the run would seem to be under way for ever.
            log.exception("a what-if failed")
            self.end(RunStatus("failed", message=f"the run failed: {error!r}"))

    def _collect(self, index: int, part: Any) -> None:
        with self._lock:
            if not self.ended.is_set():
                self._parts[index] = part
            if len(self._parts) < len(self.fractions):
                return
            parts = [self._parts[number] for number in sorted(self._parts)]
        self.end(RunStatus("done", 1.0, run=self.work.join(parts)))


class RunQueue:
    """Safe to call from any thread. No process or thread is started before it is needed."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._tasks: OrderedDict[Work[Any], _Task] = OrderedDict()
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(MAX_WORKERS, "what-if")
        self._checkers = threading.BoundedSemaphore(MAX_WORKERS)
        self._closed = False

    def warm(self) -> None:
        """Get ready for a run that is likely to come, without waiting."""
        start_fork_server()

    def check(self, request: RunRequest) -> None:
        """Raises InputError for a run that would be refused. It waits for no run or clone."""
        work = WhatIf(request)
        work.count_parts()
        cloned = self.status(work.needs).run if work.needs else None
        if cloned or not work.needs:
            with self._checkers:
                within_limits(partial(work.check, cloned), lambda fraction: None)

    def status(self, work: Work[Result]) -> RunStatus[Result]:
        """Starts the run if it is unknown, and keeps it going."""
        return self._next_task(work)[1]

    def wait(self, work: Work[Result]) -> Result:
        while True:
            task, status = self._next_task(work)
            if status.run is not None:
                return cast(Result, status.run)
            if status.state in ("failed", "cancelled"):
                raise CarawayError(status.message)
            task.ended.wait(_WAIT_SECONDS)

    def release(self, work: Work[Any]) -> None:
        """The caller no longer wants the run. It stops shortly, unless someone else asks."""
        with self._lock:
            for task in self._known_tasks(work):
                task.wanted_until = min(task.wanted_until, self._clock() + RELEASED_SECONDS)

    def retry(self, work: Work[Any]) -> None:
        """Forgets the run if it has failed, so that asking for it starts it afresh."""
        with self._lock:
            for task in self._known_tasks(work):
                if task.status().state == "failed":
                    del self._tasks[task.work]

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for task in self._tasks.values():
                task.end(CANCELLED)
        self._threads.shutdown()

    def _known_tasks(self, work: Work[Any]) -> list[_Task]:
        return [self._tasks[each] for each in (work.needs, work) if each and each in self._tasks]

    def _next_task(self, work: Work[Any]) -> tuple[_Task, RunStatus[Any]]:
        """The work's own, or that of the clone which it still waits for."""
        with self._lock:
            if self._closed:
                raise CarawayError("Caraway is stopping")
            task = self._tasks.get(work)
        cloned = None
        if work.needs and (task is None or task.status() == CANCELLED):
            task, status = self._next_task(work.needs)
            if (cloned := status.run) is None:
                return task, status
        with self._lock:
            task = self._tasks.get(work)
            if task is None or (task.status() == CANCELLED and (cloned or not work.needs)):
                task = self._tasks[work] = self._start(work, cloned)
            task.wanted_until = self._clock() + ABANDONED_SECONDS
            self._tasks.move_to_end(work)
            self._forget_oldest()
            return task, task.status()

    def _start(self, work: Work[Any], cloned: Cloned | None) -> _Task:
        if sum(task.unfinished() for task in self._tasks.values()) >= MAX_UNFINISHED_RUNS:
            raise InputError(
                f"{MAX_UNFINISHED_RUNS} runs are under way, which is the limit;"
                " try again when one has finished"
            )
        task = _Task(work, cloned, self._clock)
        for index in range(len(task.fractions)):
            self._threads.submit(task.do, index)
        return task

    def _forget_oldest(self) -> None:
        finished = [task for task in self._tasks.values() if not task.unfinished()]
        weight = 0
        for age, task in enumerate(reversed(finished)):
            weight += task.weight()
            if age >= MAX_REMEMBERED_RUNS or weight > MAX_REMEMBERED_BYTES:
                del self._tasks[task.work]
