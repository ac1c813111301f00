"""Whether a slot's Start expression lets any job in."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from caraway.condor.ads.ad import Expression, Value
from caraway.condor.ads.values import format_value
from caraway.condor.classad import Node, attributes_used, clauses, examine, unparse
from caraway.errors import InputError
from caraway.model.machines.attributes import by_lower_case, names_in
from caraway.model.machines.slots import Slot

# A Start that is false for lack of these is that of a full slot, and turns true as jobs end.
_ROOM = frozenset(("cpus", "memory", "disk", "gpus", "availablegpus", "state", "activity"))
_REQUEST_GPUS = "requestgpus"
_MOST_QUOTED = 200
_MOST_VALUES = 3


class Refusal(NamedTuple):
    reason: str
    is_for_room: bool = False


def refusals(slot: Slot, now: int) -> tuple[Refusal, ...]:
    """The clauses that are certain to be false, whatever a job that fits may ask for.

    A clause that names anything but the slot's known attributes, the time or the job's GPUs
    is taken to admit some job.
    """
    start = slot.get("Start")
    if not isinstance(start, Expression):
        return (Refusal("its START is false"),) if start == 0 else ()
    spellings, pending = by_lower_case(tuple(slot)), [start]
    stated: dict[str, Value] = {}
    while pending:
        for name in (names_in(pending.pop()) & spellings.keys()) - stated.keys():
            stated[name] = value = slot[spellings[name]]
            pending += [value] if isinstance(value, Expression) else []
    return _refusals(start.text, frozenset(stated.items()), bool(slot.get("GPUs")), now)


@lru_cache(maxsize=1024)
def _refusals(
    start: str, stated: frozenset[tuple[str, Value]], has_gpus: bool, now: int
) -> tuple[Refusal, ...]:
    try:
        return tuple(_false_clauses(clauses(start), dict(stated), has_gpus, now))
    except InputError:
        return ()


def _false_clauses(
    parts: list[Node], my: dict[str, Value], has_gpus: bool, now: int
) -> Iterator[Refusal]:
    # A machine that has no GPUs does not mention them.
    known = {"currenttime"} if has_gpus else {"currenttime", _REQUEST_GPUS}
    for clause in parts:
        own, of_job, _ = attributes_used(clause, my)
        if not (of_job.keys() <= known and own.keys() <= my.keys() | {"currenttime"}):
            continue
        # A job asks for no GPU by a 0, or by saying nothing.
        zero, silent = (examine(clause, my, job, now) for job in ({_REQUEST_GPUS: 0}, {}))
        if zero.value is False and not (zero.unsettled or silent.holds):
            plain = [key for key in own if isinstance(my.get(key), str | int | float)]
            values = [f"{own[key]} = {format_value(my[key])}" for key in plain[:_MOST_VALUES]]
            told = f", but {', '.join(values)}" if values else ""
            reason = f"its START needs {unparse(clause)[:_MOST_QUOTED]}{told[:_MOST_QUOTED]}"
            yield Refusal(reason, not _ROOM.isdisjoint(own))
