"""kill -9 in the middle of every kind of write: what was readable stays, exactly once."""

import itertools
import multiprocessing
import random
import signal
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

from caraway.store import Store
from tests.caraway.store.conftest import location, one_database, postgres  # noqa: F401
from tests.caraway.store.records import IMPORTED, LIVE, T0
from tests.faults import store_writer
from tests.faults.store_writer import EXPIRING, IMPORT_SAMPLES, KEEP, NAMES

STEPS = ("append", "seal", "retention", "import")


def _start(method, target, *arguments):
    context = multiprocessing.get_context(method)
    ours, theirs = context.Pipe()
    child = context.Process(target=target, args=(*arguments, theirs))
    child.start()
    theirs.close()
    return child, ours


def _kill_during(step, fraction, location):  # noqa: F811
    """Time the step once, and kill that far into its next turn.

    Returns whether the step was still under way, and the time up to which appends had returned.
    """
    child, pipe = _start("fork", store_writer.main, location)

    def start_step():
        while (announced := pipe.recv())[0] != step:
            pipe.send("go")
        pipe.send("go")
        return announced

    with pipe:
        try:
            start_step()
            began = time.monotonic()
            pipe.poll(None)
            seconds = time.monotonic() - began
            _, acknowledged = start_step()
            time.sleep(fraction * seconds)
        finally:
            child.kill()
            child.join()
        assert child.exitcode == -signal.SIGKILL
        try:
            return False, pipe.recv()[1]
        except (EOFError, ConnectionError):
            return True, acknowledged


def _unbroken_span(store, pool, name):
    """Checks that every second of the series is there once, with its own values."""
    frame = store.read(pool.name, "schedd", name, ["Count", "Real"]).frame()
    times = frame.index.astype("int64").to_numpy()
    first, last = store.span(pool.name, "schedd", name)
    np.testing.assert_array_equal(times, np.arange(first, last + 1))
    np.testing.assert_array_equal(frame, np.column_stack([times - T0, times / 7]))
    return first, last + 1


def _check(store, acknowledged):
    """The end of each pool's samples."""
    [(first, live_end)] = {_unbroken_span(store, LIVE, name) for name in NAMES}
    assert first == T0
    assert live_end in (acknowledged, acknowledged + 1)
    first, imported_end = _unbroken_span(store, IMPORTED, "submit")
    assert (first, (imported_end - T0) % IMPORT_SAMPLES) == (T0, 0)
    firsts, ends = zip(*(_unbroken_span(store, EXPIRING, name) for name in NAMES), strict=True)
    [expiring_end] = set(ends)
    assert max(firsts) <= max(T0, expiring_end - 1 - KEEP)
    assert store.problems() == []
    return np.array([live_end, imported_end, expiring_end])


def _kill_and_check(location, kills):  # noqa: F811
    """A kill that comes too late for its step is checked too, but is not counted."""
    seeded, readable = random.Random(kills), 0
    for step in itertools.islice(itertools.cycle(STEPS), kills):
        interrupted, fraction = False, seeded.random()
        while not interrupted:
            interrupted, acknowledged = _kill_during(step, fraction, location)
            fraction /= 2
            with Store.open(location) as store:
                # On PostgreSQL the dead writer's commit may still be on its way: wait for it.
                store.put("turn", b"")
                ends = _check(store, acknowledged)
            assert (ends >= readable).all()
            readable = ends
    return readable


@pytest.mark.parametrize("kills", [4, pytest.param(200, marks=pytest.mark.long)])
def test_kills_lose_and_double_nothing(location, kills):  # noqa: F811
    # Forking starts a writer in milliseconds, but is safe only in a process with no other threads.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        ends = process.submit(_kill_and_check, location, kills).result()
    assert (ends >= T0 + kills).all()


def test_a_killed_sampler_frees_its_lock(location):  # noqa: F811
    child, pipe = _start("spawn", store_writer.hold_sampler_lock, location)
    with pipe, Store.open(location) as store:
        lock = store.sampler_lock()
        try:
            assert pipe.recv() is True
            assert not lock.acquire()
        finally:
            child.kill()
            child.join()
        deadline = time.monotonic() + 10
        while not lock.acquire():
            assert time.monotonic() < deadline
        lock.release()
