"""The one way to run work in child processes."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from functools import partial
from typing import Any, Literal, TypeVar, cast

import pebble

Result = TypeVar("Result")

# What a future raises if its process has ended: in the middle of the work, or before taking it.
DIED = (pebble.ProcessExpired, BrokenExecutor)


class Workers:
    """As an executor of `concurrent.futures`, but it can be stopped without waiting for its work.

    The processes start with the first `submit`, and again after `stop`. Each calls `setup`
    first, ignores Ctrl-C, and ends when this process does. Safe from any thread.
    """

    def __init__(
        self,
        start_method: Literal["spawn", "forkserver", "fork"],
        count: int = 1,
        setup: Callable[[], None] | None = None,
    ) -> None:
        context = cast(Any, multiprocessing.get_context(start_method))
        self._new_pool = partial(pebble.ProcessPool, count, 0, _set_up, [setup], context)
        self._pool: pebble.ProcessPool | None = None
        self._futures: list[Future[Any]] = []
        self._lock = threading.RLock()

    @property
    def started(self) -> bool:
        return self._pool is not None and self._pool.active

    def submit(self, function: Callable[..., Result], /, *arguments: object) -> Future[Result]:
        with self._lock:
            if self._pool is None or not self.started:
                self.stop()
                self._pool = self._new_pool()
            future: Future[Result] = self._pool.schedule(function, arguments)
            self._futures = [future, *(each for each in self._futures if not each.done())]
            return future

    def stop(self) -> None:
        """Ends the processes, and cancels what they had yet to finish."""
        with self._lock:
            pool, self._pool = self._pool, None
            if pool is not None:
                pool.stop()  # type: ignore[no-untyped-call]
                pool.join()
            while self._futures:
                self._futures.pop().cancel()


def _set_up(setup: Callable[[], None] | None) -> None:
    # Pebble's own handler would have to wait for a library call that holds the GIL.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if setup:
        setup()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
