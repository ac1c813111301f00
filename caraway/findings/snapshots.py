"""The machines and queues that the checks on jobs judge, and a memory of what they found."""

from collections.abc import Callable, Iterable
from time import thread_time
from typing import NamedTuple
from weakref import WeakKeyDictionary

from caraway.findings.check import Observation
from caraway.findings.inspection import Inspection, once_per_inspection
from caraway.model.history import History
from caraway.model.records import AD_LIFETIME
from caraway.model.snapshots import MACHINES_HOLD, MachineSnapshot
from caraway.state.queues import MAX_QUEUE_AGE, CurrentQueues, current_queues

# Of one check: the worst of its findings.
MAX_OBSERVATIONS = 10

# A sampled pool is judged again no sooner than this many times what that took.
_REST = 100


class _Judgement(NamedTuple):
    inputs: object
    time: int
    rest: float
    observations: list[Observation]


def per_snapshot(
    observe: Callable[[Inspection], Iterable[Observation]],
) -> Callable[[Inspection], list[Observation]]:
    """Snapshots are large and change seldom, so a check of them is repeated only when they do."""
    judgements: WeakKeyDictionary[History, dict[str, _Judgement]] = WeakKeyDictionary()

    def remembered(pool: Inspection) -> list[Observation]:
        of_history = judgements.setdefault(pool.history, {})
        last, inputs = of_history.get(pool.pool), _inputs(pool)
        if last and (last.inputs == inputs or 0 < pool.now - last.time < last.rest):
            return last.observations
        began = thread_time()
        observations = list(observe(pool))[:MAX_OBSERVATIONS]
        rest = _REST * (thread_time() - began) if pool.polls.is_polled else 0
        of_history[pool.pool] = _Judgement(inputs, pool.now, rest, observations)
        return observations

    return remembered


@once_per_inspection
def machines(pool: Inspection) -> MachineSnapshot | None:
    return pool.history.machines(pool.pool, until(pool)) if _machine_times(pool) else None


@once_per_inspection
def queues(pool: Inspection) -> CurrentQueues | None:
    return current_queues(pool.history, pool.pool, until(pool)) if _queue_times(pool) else None


def until(pool: Inspection) -> int:
    """An imported queue may have been saved a little after the daemons' ads."""
    return pool.now if pool.polls.is_polled else pool.now + AD_LIFETIME


@once_per_inspection
def _inputs(pool: Inspection) -> object:
    last_job = pool.history.job_span(pool.pool)
    return _machine_times(pool)[-1:], _queue_times(pool)[-1:], last_job, pool.thresholds


@once_per_inspection
def _machine_times(pool: Inspection) -> list[int]:
    return pool.history.machine_times(pool.pool, pool.now - MACHINES_HOLD, until(pool))


@once_per_inspection
def _queue_times(pool: Inspection) -> list[int]:
    return pool.history.queue_times(pool.pool, pool.now - MAX_QUEUE_AGE, until(pool))
