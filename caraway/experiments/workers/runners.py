"""The parts of a command's run, on all the cores that it may use."""

import multiprocessing
import os
from collections.abc import Callable, MutableSequence, Sequence
from concurrent.futures import FIRST_EXCEPTION, wait
from ctypes import c_double
from functools import partial
from typing import Any, cast

import pebble

from caraway.errors import CarawayError
from caraway.experiments.run import Progress, share_of

Task = Callable[[Progress], Any]
# Gives the tasks' results in their order.
Runner = Callable[[Sequence[Task], Progress], list[Any]]

MAX_PROCESSES = 8
_PROGRESS_SECONDS = 0.2


def in_turn(tasks: Sequence[Task], progress: Progress) -> list[Any]:
    return [task(share_of(progress, place, len(tasks))) for place, task in enumerate(tasks)]


def side_by_side(tasks: Sequence[Task], progress: Progress) -> list[Any]:
    """Each in a fork of this process, which has read and planned everything already.

    So it is not for a process with threads of its own, such as the server.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    processes = min(cores or 1, MAX_PROCESSES, len(tasks))
    if processes < 2:
        return in_turn(tasks, progress)
    context = multiprocessing.get_context("fork")
    done = cast(MutableSequence[float], context.RawArray(c_double, len(tasks)))
    pool = pebble.ProcessPool(processes, 0, _inherit, [tasks, done], cast(Any, context))
    try:
        futures = [pool.schedule(_do, [place]) for place in range(len(tasks))]
        while True:
            ended, left = wait(futures, _PROGRESS_SECONDS, FIRST_EXCEPTION)
            progress(sum(done) / len(tasks))
            if not left or any(future.exception() for future in ended):
                return [future.result() for future in futures]
    except pebble.ProcessExpired:
        raise CarawayError("a worker process died, perhaps for lack of memory") from None
    finally:
        pool.stop()  # type: ignore[no-untyped-call]
        pool.join()


# Only a worker has any.
_inherited: list[Callable[[], Any]] = []


def _inherit(tasks: Sequence[Task], done: MutableSequence[float]) -> None:
    _inherited[:] = [partial(t, partial(done.__setitem__, n)) for n, t in enumerate(tasks)]


def _do(place: int) -> Any:
    return _inherited[place]()
