"""What-if runs: queued, computed by worker processes, and remembered by their inputs.

Everyone who gives the same inputs shares one run, so nobody can cancel it for the others.
It goes on for as long as somebody keeps asking about it.
"""

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Literal, NamedTuple

from caraway.errors import CarawayError, InputError
from caraway.experiments.plan import variants_of
from caraway.experiments.run_plan import RunRequest
from caraway.experiments.runs import MAX_HELD_VALUES, Run, join_variants
from caraway.experiments.worker_process import (
    check_in_worker,
    run_in_worker,
    shared_fraction,
    start_fork_server,
)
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


class RunStatus(NamedTuple):
    state: Literal["queued", "running", "done", "failed", "cancelled"]
    fraction: float = 0.0
    message: str = ""
    run: Run | None = None


CANCELLED = RunStatus("cancelled", message="This run was cancelled.")


class _Task:
    """A run's variants, each on its way through a worker."""

    def __init__(self, request: RunRequest, variants: int, clock: Callable[[], float]) -> None:
        self.request = request
        self.wanted_until = clock() + ABANDONED_SECONDS
        self.ended = threading.Event()
        self._clock = clock
        self._fractions = [shared_fraction() for _ in range(variants)]
        self._status = RunStatus("queued")
        self._parts: dict[int, Run] = {}
        self._lock = threading.Lock()

    def status(self) -> RunStatus:
        if self._clock() > self.wanted_until:
            self.end(CANCELLED)
        status = self._status
        if status.state != "running":
            return status
        return RunStatus("running", sum(f.value for f in self._fractions) / len(self._fractions))

    def unfinished(self) -> bool:
        return self.status().state in ("queued", "running")

    def weight(self) -> int:
        """About how many bytes it holds: a packed value takes one, as does a character."""
        options, run = self.request.options, self._status.run
        texts = filter(None, (options.scenario, *options.workloads, *options.configs))
        return sum(len(source.text) for source in texts) + (run.values if run else 0)

    def end(self, status: RunStatus) -> None:
        """The first ending counts."""
        with self._lock:
            if not self.ended.is_set():
                self._status = status
                self._parts.clear()
                self.ended.set()

    def work(self, index: int) -> None:
        with self._lock:
            if not self.ended.is_set():
                self._status = RunStatus("running")
        if not self.unfinished():
            return
        try:
            fraction = self._fractions[index]
            self._collect(index, run_in_worker(self.request, index, fraction, self.unfinished))
        except CancelledError:
            return
        except CarawayError as error:
            self.end(RunStatus("failed", message=str(error)))
        except Exception as error:
            # Otherwise the run would seem to be under way for ever.
            log.exception("a what-if failed")
            self.end(RunStatus("failed", message=f"the run failed: {error!r}"))

    def _collect(self, index: int, part: Run) -> None:
        with self._lock:
            if not self.ended.is_set():
                self._parts[index] = part
            if len(self._parts) < len(self._fractions):
                return
            parts = [self._parts[number] for number in sorted(self._parts)]
        self.end(RunStatus("done", 1.0, run=join_variants(parts)))


class RunQueue:
    """Safe to call from any thread. No process or thread is started before it is needed."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._tasks: OrderedDict[RunRequest, _Task] = OrderedDict()
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(MAX_WORKERS, "what-if")
        self._checkers = threading.BoundedSemaphore(MAX_WORKERS)
        self._closed = False

    def warm(self) -> None:
        """Get ready for a run that is likely to come, without waiting."""
        start_fork_server()

    def check(self, request: RunRequest) -> None:
        """Raises InputError for a run that would be refused. It waits for no run."""
        with self._checkers:
            check_in_worker(request)

    def status(self, request: RunRequest) -> RunStatus:
        """Starts the run if it is unknown, and keeps it going."""
        return self._task(request).status()

    def wait(self, request: RunRequest, given_up: Callable[[], bool] = lambda: False) -> Run:
        while not (task := self._task(request)).ended.wait(_WAIT_SECONDS):
            if given_up():
                self.release(request)
                raise CarawayError(CANCELLED.message)
        status = task.status()
        if status.run is None:
            raise CarawayError(status.message)
        return status.run

    def release(self, request: RunRequest) -> None:
        """The caller no longer wants the run. It stops shortly, unless someone else asks."""
        with self._lock:
            if task := self._tasks.get(request):
                task.wanted_until = min(task.wanted_until, self._clock() + RELEASED_SECONDS)

    def retry(self, request: RunRequest) -> None:
        """Forgets the run if it has failed, so that asking for it starts it afresh."""
        with self._lock:
            if request in self._tasks and self._tasks[request].status().state == "failed":
                del self._tasks[request]

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for task in self._tasks.values():
                task.end(CANCELLED)
        self._threads.shutdown()

    def _task(self, request: RunRequest) -> _Task:
        with self._lock:
            if self._closed:
                raise CarawayError("Caraway is stopping")
            task = self._tasks.get(request)
            if task is None or task.status() == CANCELLED:
                task = self._tasks[request] = self._start(request)
            task.wanted_until = self._clock() + ABANDONED_SECONDS
            self._tasks.move_to_end(request)
            self._forget_oldest()
            return task

    def _start(self, request: RunRequest) -> _Task:
        if sum(task.unfinished() for task in self._tasks.values()) >= MAX_UNFINISHED_RUNS:
            raise InputError(
                f"{MAX_UNFINISHED_RUNS} runs are under way, which is the limit;"
                " try again when one has finished"
            )
        variants = len(variants_of(request.options))
        task = _Task(request, variants, self._clock)
        for index in range(variants):
            self._threads.submit(task.work, index)
        return task

    def _forget_oldest(self) -> None:
        finished = [task for task in self._tasks.values() if not task.unfinished()]
        weight = 0
        for age, task in enumerate(reversed(finished)):
            weight += task.weight()
            if age >= MAX_REMEMBERED_RUNS or weight > MAX_REMEMBERED_BYTES:
                del self._tasks[task.request]
