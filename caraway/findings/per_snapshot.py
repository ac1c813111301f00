"""A memory of what the checks on jobs found, which spares reading large snapshots again."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from time import thread_time
from typing import NamedTuple
from weakref import WeakKeyDictionary

from caraway.findings.check import Observation
from caraway.findings.inspection import Inspection
from caraway.model.history import History
from caraway.state.readings import once
from caraway.state.rounds import own_name, sender_of
from caraway.state.workload import count, submitters
from caraway.store import reading_once

# Of one check: the worst of its findings.
MAX_OBSERVATIONS = 10

# A sampled pool is judged again no sooner than this many times what that took.
_REST = 100


class NotJudgedYetError(Exception):
    """A check was deferred, and has no earlier result."""


class _Judgement(NamedTuple):
    inputs: object
    time: int
    rest: float
    result: list[Observation] | Exception


def per_snapshot(
    observe: Callable[[Inspection], Iterable[Observation]],
) -> Callable[[Inspection], list[Observation]]:
    """Snapshots are large and change seldom, so a check of them is repeated only when they do."""
    judgements: WeakKeyDictionary[History, dict[str, _Judgement]] = WeakKeyDictionary()

    def is_fresh(pool: Inspection) -> bool:
        last = judgements.setdefault(pool.history, {}).get(pool.pool)
        return last is not None and (
            last.inputs == _inputs(pool) or 0 < pool.time - last.time < last.rest
        )

    @reading_once()
    def refresh(pool: Inspection) -> None:
        if is_fresh(pool):
            return
        began, inputs = thread_time(), _inputs(pool)
        result: list[Observation] | Exception
        try:
            found = list(observe(pool))
            result = [each for each in found if not each.undecided][:MAX_OBSERVATIONS]
            # Those past the limit have not gone away.
            result += [
                Observation.unknown(each.name, each.undecided or "others have it worse")
                for each in found
                if each not in result
            ]
        except Exception as error:
            result, inputs = error, None
        rest = _REST * (thread_time() - began) if pool.is_polled else 0
        judgements[pool.history][pool.pool] = _Judgement(inputs, pool.time, rest, result)

    def remembered(pool: Inspection) -> list[Observation]:
        if pool.defer is None:
            refresh(pool)
        elif not is_fresh(pool):
            pool.defer(partial(refresh, pool))
        last = judgements[pool.history].get(pool.pool)
        if last is None:
            raise NotJudgedYetError
        if isinstance(last.result, Exception):
            raise last.result
        return last.result

    return remembered


@once
def _inputs(pool: Inspection) -> object:
    return pool.machines_time, pool.queue_time, pool.history.job_span(pool.pool), pool.thresholds


def unseen(pool: Inspection) -> Iterator[Observation]:
    """A fault that is found in the slots has not ended just because they are lacking."""
    if pool.machines is None or not pool.machines.classes:
        yield Observation.unknown("*", "no machines are known at present")


def unread_queues(pool: Inspection) -> Iterator[Observation]:
    """Nor has one that is found in a submitter's jobs, while their queue is not read."""
    read = {queue.schedd for queue in pool.queues.queues}
    for each in submitters(pool) if pool.is_polled and pool.history.job_schedds(pool.pool) else ():
        if sender_of(each.name) not in read and count(each, "IdleJobs") + count(each, "HeldJobs"):
            yield Observation.unknown(own_name(each.name), "its queue is not being read")
