"""Work on a what-if, in a process of its own: the server never reads a config or a workload."""

import contextlib
import gc
import multiprocessing
import os
import resource
import signal
import time
import traceback
from collections.abc import Callable
from concurrent.futures import CancelledError
from ctypes import c_double
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from typing import Any

from caraway.errors import CarawayError
from caraway.experiments.plan.run_plan import RunRequest, plan_run
from caraway.experiments.workers.work import Cloned, Work
from caraway.limits import MAX_WORKER_BYTES, MAX_WORKER_SECONDS

_WANTED_CHECK_SECONDS = 0.1

# Forking the server itself would copy its threads' locks and its database connections.
_PROCESSES = multiprocessing.get_context("forkserver")


def start_fork_server() -> None:
    """Have pandas and the engine loaded once, so that each worker starts in milliseconds."""
    _PROCESSES.set_forkserver_preload(["pandas", __name__])
    forkserver.ensure_running()


def shared_fraction() -> c_double:
    """A number that a worker writes and the server reads."""
    return _PROCESSES.RawValue(c_double)


def check_in_worker(request: RunRequest, cloned: Cloned | None) -> None:
    """Raises what planning the run would."""
    _in_worker(lambda: True, _check, request, cloned)


def run_in_worker(
    work: Work[Any],
    part: int,
    cloned: Cloned | None,
    fraction: c_double,
    wanted: Callable[[], bool],
) -> Any:
    """One part. Raises CancelledError, and ends the worker, once it is no longer `wanted`."""
    return _in_worker(wanted, _run, work, part, cloned, fraction)


def _in_worker(wanted: Callable[[], bool], work: Callable[..., Any], *arguments: object) -> Any:
    start_fork_server()
    reader, writer = _PROCESSES.Pipe(duplex=False)
    worker = _PROCESSES.Process(target=_serve, args=(writer, work, arguments), daemon=True)
    deadline = time.monotonic() + MAX_WORKER_SECONDS
    with reader, writer:
        worker.start()
        try:
            writer.close()
            while not reader.poll(_WANTED_CHECK_SECONDS):
                if not wanted():
                    raise CancelledError
                if time.monotonic() > deadline:
                    raise CarawayError(
                        f"the run was stopped at the limit of {MAX_WORKER_SECONDS} s;"
                        " shorten it, or use `caraway compare`"
                    )
            result = reader.recv()
        except (EOFError, OSError):
            raise CarawayError("the run's worker process died; run it again") from None
        finally:
            worker.kill()
    if isinstance(result, Exception):
        raise result
    return result


def _serve(writer: Connection, work: Callable[..., Any], arguments: tuple[object, ...]) -> None:
    # The server ends its workers itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Sampling and pages come first.
    os.nice(5)
    # This fails only where a tighter limit is already in force.
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_WORKER_BYTES, MAX_WORKER_BYTES))
    # Otherwise each collection would go through all the modules, and copy their pages.
    gc.freeze()
    try:
        result = work(*arguments)
    except MemoryError:
        limit = f"{MAX_WORKER_BYTES // 2**30} GiB"
        result = CarawayError(f"the run passed the limit of {limit}; make it smaller")
    except CarawayError as error:
        result = error
    except Exception as error:
        result = RuntimeError(repr(error))
        result.add_note(traceback.format_exc())
    writer.send(result)


def _check(request: RunRequest, cloned: Cloned | None) -> None:
    plan_run(request, cloned and cloned.unpack())


def _run(work: Work[Any], part: int, cloned: Cloned | None, fraction: c_double) -> Any:
    def progress(done: float) -> None:
        fraction.value = done
        server = multiprocessing.parent_process()
        if server and not server.is_alive():
            os._exit(1)  # It was killed, and nobody is left to tell.

    return work.do(part, cloned, progress)
