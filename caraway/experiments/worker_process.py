"""Work on a what-if, in a process of its own: the server never reads a config or a workload."""

import contextlib
import multiprocessing
import os
import resource
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from ctypes import c_double
from multiprocessing import forkserver
from typing import Any, TypeVar

import pebble

from caraway.errors import CarawayError
from caraway.experiments.run_plan import RunRequest, plan_run
from caraway.experiments.runs import Run, run_variant
from caraway.limits import MAX_WORKER_BYTES, MAX_WORKER_SECONDS

_WANTED_CHECK_SECONDS = 0.1

# Forking the server itself would copy its threads' locks and its database connections.
_PROCESSES = multiprocessing.get_context("forkserver")
_Result = TypeVar("_Result")


def start_fork_server() -> None:
    """Have pandas and the engine loaded once, so that each worker starts in milliseconds."""
    _PROCESSES.set_forkserver_preload(["pandas", __name__])
    forkserver.ensure_running()


def shared_fraction() -> c_double:
    """A number that a worker writes and the server reads."""
    return _PROCESSES.RawValue(c_double)


def check_in_worker(request: RunRequest) -> None:
    """Raises what planning the run would."""
    _result(_start(_check, request), lambda: True)


def run_in_worker(
    request: RunRequest, index: int, fraction: c_double, wanted: Callable[[], bool]
) -> Run:
    """One variant. Raises CancelledError, and ends the worker, once it is no longer `wanted`."""
    return _result(_start(_run, request, index, fraction), wanted)


def _start(work: Callable[..., _Result], *arguments: object) -> Future[_Result]:
    start_fork_server()
    # Pebble's type hints call the keyword `mp_context`, which it ignores.
    settings: dict[str, Any] = {"timeout": MAX_WORKER_SECONDS, "context": _PROCESSES}
    future: Future[_Result] = pebble.concurrent.process(**settings)(_limited)(work, *arguments)
    return future


def _result(future: Future[_Result], wanted: Callable[[], bool]) -> _Result:
    while wait([future], _WANTED_CHECK_SECONDS).not_done:
        if not wanted() and future.cancel():
            raise CancelledError
    try:
        return future.result()
    except TimeoutError:
        raise CarawayError(
            f"the run was stopped at the limit of {MAX_WORKER_SECONDS} s;"
            " shorten it, or use `caraway compare`"
        ) from None
    except MemoryError:
        limit = f"{MAX_WORKER_BYTES // 2**30} GiB"
        raise CarawayError(f"the run passed the limit of {limit}; make it smaller") from None
    except pebble.ProcessExpired:
        raise CarawayError("the run's worker process died; run it again") from None


def _limited(work: Callable[..., _Result], *arguments: object) -> _Result:
    # Sampling and pages come first.
    os.nice(5)
    # This fails only where a tighter limit is already in force.
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_WORKER_BYTES, MAX_WORKER_BYTES))
    return work(*arguments)


def _check(request: RunRequest) -> None:
    plan_run(request)


def _run(request: RunRequest, index: int, fraction: c_double) -> Run:
    def progress(done: float) -> None:
        fraction.value = done
        server = multiprocessing.parent_process()
        if server and not server.is_alive():
            os._exit(1)  # It was killed, and nobody is left to tell.

    return run_variant(plan_run(request), index, progress)
