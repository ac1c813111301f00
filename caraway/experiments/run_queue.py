"""What-if runs: queued, computed by worker processes, and remembered by their inputs."""

import logging
import threading
from collections import OrderedDict
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Literal, NamedTuple

from caraway.errors import CarawayError, InputError
from caraway.experiments.plan import PlannedPool
from caraway.experiments.runs import MAX_HELD_VALUES, Run, RunRequest, check_limits, join_variants
from caraway.experiments.worker_process import run_in_worker, start_fork_server

MAX_WORKERS = 3
MAX_UNFINISHED_RUNS = 8
MAX_REMEMBERED_RUNS = 24
# More than the largest run, which would otherwise be forgotten as soon as it was done.
MAX_REMEMBERED_BYTES = 2 * MAX_HELD_VALUES

log = logging.getLogger(__name__)


class RunStatus(NamedTuple):
    state: Literal["queued", "running", "done", "failed", "cancelled"]
    fraction: float = 0.0
    message: str = ""
    run: Run | None = None


class _Task:
    """A run's variants, each on its way through a worker."""

    def __init__(self, request: RunRequest, variants: int) -> None:
        self.request = request
        self.fractions = [0.0] * variants
        self.futures: list[Future[None]] = []
        self.status = RunStatus("queued")
        self._parts: dict[int, Run] = {}
        self._lock = threading.Lock()

    def finished(self) -> bool:
        return self.status.state not in ("queued", "running")

    def weight(self) -> int:
        """About how many bytes it holds: a packed value takes one, as does a character."""
        options = self.request.options
        texts = filter(None, (options.scenario, options.workload, *options.configs))
        return sum(len(t.text) for t in texts) + (self.status.run.values if self.status.run else 0)

    def cancel(self) -> None:
        self._update(RunStatus("cancelled", message="the run was cancelled"))

    def work(self, index: int, planned: PlannedPool) -> None:
        if self.finished():
            return
        progress = partial(self._progress, index)
        progress(0.0)
        share = MAX_HELD_VALUES // len(self.fractions)
        try:
            self._collect(
                index, run_in_worker(self.request, planned, share, progress, self.finished)
            )
        except CarawayError as error:
            self._update(RunStatus("failed", message=str(error)))
        except Exception as error:
            # Otherwise the run would seem to be under way for ever.
            log.exception("a what-if failed")
            self._update(RunStatus("failed", message=f"the run failed: {error!r}"))

    def _collect(self, index: int, part: Run) -> None:
        with self._lock:
            if not self.finished():
                self._parts[index] = part
            if len(self._parts) < len(self.fractions):
                return
            parts = [self._parts.pop(number) for number in sorted(self._parts)]
        self._update(RunStatus("done", 1.0, run=join_variants(parts)))

    def _progress(self, index: int, fraction: float) -> None:
        self.fractions[index] = fraction
        self._update(RunStatus("running", sum(self.fractions) / len(self.fractions)))

    def _update(self, status: RunStatus) -> None:
        with self._lock:
            if not self.finished():
                self.status = status
            if self.finished():
                self._parts.clear()


class RunQueue:
    """Safe to call from any thread. No process or thread is started before it is needed."""

    def __init__(self) -> None:
        self._tasks: OrderedDict[RunRequest, _Task] = OrderedDict()
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(MAX_WORKERS, "what-if")

    def warm(self) -> None:
        """Get ready for a run that is likely to come, without waiting."""
        start_fork_server()

    def status(self, request: RunRequest) -> RunStatus:
        """Starts the run if it is unknown. Raises InputError for bad input or past a limit."""
        return self._task(request).status

    def wait(self, request: RunRequest) -> Run:
        task = self._task(request)
        wait(task.futures)
        if task.status.run is None:
            raise CarawayError(task.status.message)
        return task.status.run

    def cancel(self, request: RunRequest) -> None:
        """The run stays cancelled until it is forgotten."""
        with self._lock:
            if task := self._tasks.get(request):
                task.cancel()

    def forget(self, request: RunRequest) -> None:
        """The next call of `status` starts the run afresh."""
        with self._lock:
            if task := self._tasks.pop(request, None):
                task.cancel()

    def close(self) -> None:
        with self._lock:
            for task in self._tasks.values():
                task.cancel()
        self._threads.shutdown()

    def _task(self, request: RunRequest) -> _Task:
        with self._lock:
            if request in self._tasks:
                self._tasks.move_to_end(request)
                self._forget_oldest()
                return self._tasks[request]
            self._check_room()
        # Planning reads the user's files, which must not hold up other viewers.
        planned = check_limits(request)
        with self._lock:
            if request not in self._tasks:
                self._check_room()
                task = self._tasks[request] = _Task(request, len(planned))
                task.futures = [self._threads.submit(task.work, *p) for p in enumerate(planned)]
                self._forget_oldest()
            return self._tasks[request]

    def _check_room(self) -> None:
        if sum(not task.finished() for task in self._tasks.values()) >= MAX_UNFINISHED_RUNS:
            raise InputError(
                f"{MAX_UNFINISHED_RUNS} runs are under way, which is the limit;"
                " try again when one has finished"
            )

    def _forget_oldest(self) -> None:
        finished = [task for task in self._tasks.values() if task.finished()]
        weight = 0
        for age, task in enumerate(reversed(finished)):
            weight += task.weight()
            if age >= MAX_REMEMBERED_RUNS or weight > MAX_REMEMBERED_BYTES:
                del self._tasks[task.request]
