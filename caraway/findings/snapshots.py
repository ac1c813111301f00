"""A memory of what the checks on jobs found, which spares reading large snapshots again."""

from collections.abc import Callable, Iterable
from time import thread_time
from typing import NamedTuple
from weakref import WeakKeyDictionary

from caraway.findings.check import Observation
from caraway.findings.inspection import Inspection
from caraway.model.history import History
from caraway.state.readings import once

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
        if last and (last.inputs == inputs or 0 < pool.time - last.time < last.rest):
            return last.observations
        began = thread_time()
        observations = list(observe(pool))[:MAX_OBSERVATIONS]
        rest = _REST * (thread_time() - began) if pool.is_polled else 0
        of_history[pool.pool] = _Judgement(inputs, pool.time, rest, observations)
        return observations

    return remembered


@once
def _inputs(pool: Inspection) -> object:
    return pool.machines_time, pool.queue_time, pool.history.job_span(pool.pool), pool.thresholds
