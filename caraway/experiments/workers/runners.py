"""Ways to run the parts of a what-if: in turn, side by side, or for the server within limits."""

import contextlib
import gc
import multiprocessing
import os
import resource
import time
from collections.abc import Callable, MutableSequence, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from ctypes import c_double
from functools import partial
from multiprocessing import forkserver
from typing import Any, Literal, cast

from caraway.errors import CarawayError
from caraway.experiments.run import Progress, share_of
from caraway.limits import MAX_WORKER_BYTES, MAX_WORKER_SECONDS
from caraway.processes import DIED, Workers

Task = Callable[[Progress], Any]
# Gives the tasks' results in their order. An error that `Progress` raises ends them all.
Runner = Callable[[Sequence[Task], Progress], list[Any]]

MAX_PROCESSES = 8
_PROGRESS_SECONDS = 0.1


def in_turn(tasks: Sequence[Task], progress: Progress) -> list[Any]:
    return [task(share_of(progress, place, len(tasks))) for place, task in enumerate(tasks)]


def side_by_side(tasks: Sequence[Task], progress: Progress) -> list[Any]:
    """Each in a fork of this process, which has read and planned everything already.

    So it is not for a process with threads of its own, such as the server.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    count = min(cores or 1, MAX_PROCESSES, len(tasks))
    return in_turn(tasks, progress) if count < 2 else _in_workers(tasks, progress, "fork", count)


def within_limits(task: Task, progress: Progress) -> Any:
    """In a process of its own, so that the server never reads a config or a workload."""
    deadline = time.monotonic() + MAX_WORKER_SECONDS

    def watch(fraction: float) -> None:
        progress(fraction)
        if time.monotonic() > deadline:
            raise CarawayError(
                f"the run was stopped at the limit of {MAX_WORKER_SECONDS} s;"
                " shorten it, or use `caraway compare`"
            )

    # Forking the server itself would copy its threads' locks and its database connections.
    start_fork_server()
    try:
        return _in_workers([partial(_limited, task)], watch, "forkserver", 1)[0]
    except MemoryError:
        limit = f"{MAX_WORKER_BYTES // 2**30} GiB"
        raise CarawayError(f"the run passed the limit of {limit}; make it smaller") from None


def start_fork_server() -> None:
    """Have pandas and the engine loaded once, so that each worker starts in milliseconds."""
    multiprocessing.set_forkserver_preload(["pandas", __name__, f"{__package__}.work"])
    forkserver.ensure_running()


def _in_workers(
    tasks: Sequence[Task], progress: Progress, method: Literal["fork", "forkserver"], count: int
) -> list[Any]:
    done = cast(MutableSequence[float], multiprocessing.RawArray(c_double, len(tasks)))
    workers = Workers(method, count, partial(_inherit, tasks, done))
    try:
        futures = [workers.submit(_do, place) for place in range(len(tasks))]
        return gather(futures, lambda _: progress(sum(done) / len(tasks)))
    except DIED:
        raise CarawayError("the run's worker process died, perhaps for lack of memory") from None
    finally:
        workers.stop()


def gather(futures: Sequence[Future[Any]], progress: Progress) -> list[Any]:
    """Their results, or the first error of any as soon as it comes."""
    while True:
        ended, left = wait(futures, _PROGRESS_SECONDS, FIRST_EXCEPTION)
        for future in ended:
            future.result()
        progress(len(ended) / len(futures))
        if not left:
            return [future.result() for future in futures]


# Only a worker has any. Shared memory can be handed to a process only as it starts.
_inherited: list[Callable[[], Any]] = []


def _inherit(tasks: Sequence[Task], done: MutableSequence[float]) -> None:
    _inherited[:] = [partial(t, partial(done.__setitem__, n)) for n, t in enumerate(tasks)]


def _do(place: int) -> Any:
    return _inherited[place]()


def _limited(task: Task, progress: Progress) -> Any:
    # Sampling and pages come first.
    os.nice(5)
    # This fails only where a tighter limit is already in force.
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_WORKER_BYTES, MAX_WORKER_BYTES))
    # Otherwise each collection would go through all the modules, and copy their pages.
    gc.freeze()
    with contextlib.suppress(MemoryError):
        return task(progress)
    # A new one, since the first holds on to all that filled the memory.
    gc.collect()
    raise MemoryError
