"""One variant of a what-if, in a process of its own."""

import contextlib
import multiprocessing
import os
import resource
import signal
import time
from collections.abc import Callable
from multiprocessing import forkserver
from multiprocessing.connection import Connection

from caraway.errors import CarawayError
from caraway.experiments.plan import PlannedPool
from caraway.experiments.runs import Run, RunRequest, run_variant

MAX_RUN_SECONDS = 600
MAX_WORKER_BYTES = 4 * 2**30
_CANCEL_CHECK_SECONDS = 0.1

# Forking the server itself would copy its threads' locks and its database connections.
_PROCESSES = multiprocessing.get_context("forkserver")


def start_fork_server() -> None:
    """Have pandas and the engine loaded once, so that each worker starts in milliseconds."""
    _PROCESSES.set_forkserver_preload(["pandas", __name__])
    forkserver.ensure_running()


def run_in_worker(
    request: RunRequest,
    planned: PlannedPool,
    max_values: int,
    progress: Callable[[float], None],
    cancelled: Callable[[], bool],
) -> Run:
    """Block until the worker is done. However this ends, the worker is gone."""
    start_fork_server()
    reader, writer = _PROCESSES.Pipe(duplex=False)
    worker = _PROCESSES.Process(
        target=_work, args=(writer, request, planned, max_values), daemon=True
    )
    with reader:
        try:
            with writer:
                worker.start()
            return _follow(reader, progress, cancelled)
        except (EOFError, OSError):
            raise CarawayError("the run's worker process died; run it again") from None
        finally:
            if worker.pid is not None:
                worker.kill()
                worker.join()
            worker.close()


def _follow(
    reader: Connection, progress: Callable[[float], None], cancelled: Callable[[], bool]
) -> Run:
    deadline = time.monotonic() + MAX_RUN_SECONDS
    while not cancelled():
        if time.monotonic() > deadline:
            raise CarawayError(
                f"the run was stopped at the limit of {MAX_RUN_SECONDS} s;"
                " shorten it, or use `caraway simulate`"
            )
        if not reader.poll(_CANCEL_CHECK_SECONDS):
            continue
        message = reader.recv()
        if isinstance(message, Run):
            return message
        if isinstance(message, CarawayError):
            raise message
        progress(message)
    raise CarawayError("the run was cancelled")


def _work(writer: Connection, request: RunRequest, planned: PlannedPool, max_values: int) -> None:
    # Ctrl-C reaches the whole process group, and it is for the parent to end the run.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Sampling and pages come first.
    os.nice(5)
    # This fails only where a tighter limit is already in force.
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_WORKER_BYTES, MAX_WORKER_BYTES))
    # A broken pipe means that the parent was killed, and nobody is left to tell.
    with contextlib.suppress(BrokenPipeError):
        try:
            writer.send(run_variant(request, planned, max_values, writer.send))
        except CarawayError as error:
            writer.send(error)
        except MemoryError:
            limit = f"{MAX_WORKER_BYTES // 2**30} GiB"
            writer.send(CarawayError(f"the run passed the limit of {limit}; make it smaller"))
