"""Whether a slot's Start expression lets any job in."""

from functools import lru_cache
from typing import NamedTuple

from caraway.condor.ads.ad import Expression, Value
from caraway.condor.ads.values import format_value
from caraway.condor.classad import attributes_used, clauses, examine, unparse
from caraway.errors import InputError
from caraway.model.machines.attributes import by_lower_case, names_behind, names_in
from caraway.model.machines.slots import Slot

# A Start that is false for lack of these is that of a full slot, and turns true as jobs end.
_ROOM = frozenset(("cpus", "memory", "disk", "gpus", "availablegpus", "state", "activity"))
_REQUEST_GPUS = "requestgpus"
_CLOCK = frozenset(("currenttime",))
_MOST_QUOTED = 200
_MOST_VALUES = 3

_Stated = frozenset[tuple[str, Value]]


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
    spellings, has_gpus = by_lower_case(tuple(slot)), bool(slot.get("GPUs"))
    # A machine that has no GPUs does not mention them.
    of_job = _CLOCK if has_gpus else _CLOCK | {_REQUEST_GPUS}
    found = (
        _refusal(
            clause, _stated(clause, slot, spellings), of_job, bool(slot.get("TotalSlotGPUs")), now
        )
        for clause in _clauses(start.text)
        if names_in(clause) - of_job <= spellings.keys()
    )
    return tuple(filter(None, found))


@lru_cache(maxsize=1024)
def _clauses(start: str) -> list[Expression]:
    try:
        return [Expression(unparse(clause)) for clause in clauses(start)]
    except InputError:
        return []


def _stated(clause: Expression, slot: Slot, spellings: dict[str, str]) -> _Stated:
    """The slot's attributes that a clause names, and those that they name in turn."""
    named = names_behind([clause], lambda name: slot.get(spellings.get(name, "")))
    return frozenset((name, slot[spellings[name]]) for name in named if name in spellings)


@lru_cache(maxsize=4096)
def _refusal(
    clause: Expression, stated: _Stated, of_job: frozenset[str], had_gpus: bool, now: int
) -> Refusal | None:
    my = dict(stated)
    # A job asks for no GPU by a 0, or by saying nothing.
    zero = examine(clause.text, my, {_REQUEST_GPUS: 0}, now)
    if zero.value is not False or zero.unsettled or examine(clause.text, my, {}, now).holds:
        return None
    own, target, _ = attributes_used(clause.text, my)
    if not (target.keys() <= of_job and own.keys() - _CLOCK <= my.keys()):
        return None
    plain = [key for key in own if isinstance(my.get(key), str | int | float)]
    values = [f"{own[key]} = {format_value(my[key])}" for key in plain[:_MOST_VALUES]]
    told = f", but {', '.join(values)}" if values else ""
    reason = f"its START needs {clause.text[:_MOST_QUOTED]}{told[:_MOST_QUOTED]}"
    return Refusal(reason, not _ROOM.isdisjoint(own) or (had_gpus and _REQUEST_GPUS in target))
