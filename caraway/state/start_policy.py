"""Whether a free slot's Start expression lets any job in."""

from functools import lru_cache

from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.classad import Node, clauses, examine, scoped_references
from caraway.errors import InputError
from caraway.model.machines.attributes import by_lower_case, names_in
from caraway.model.machines.slots import Slot

_LITERALS = (int, float, str)
_REQUEST_GPUS = "requestgpus"

_Clause = tuple[Node, frozenset[tuple[str, str]]]


def refuses_every_job(slot: Slot, now: int) -> bool:
    """True only where that is certain: a clause is false whatever a job that fits may ask for.

    A clause that names anything but the slot's known attributes, the time or the job's GPUs
    is taken to admit some job.
    """
    start = slot.get("Start")
    if not isinstance(start, Expression):
        return start == 0
    spellings = by_lower_case(tuple(slot))
    values = ((name, slot[spellings[name]]) for name in names_in(start) & spellings.keys())
    stated = frozenset(pair for pair in values if isinstance(pair[1], _LITERALS))
    return _refuses(start.text, stated, bool(slot.get("GPUs")), now)


@lru_cache(maxsize=1024)
def _refuses(start: str, stated: frozenset[tuple[str, Value]], has_gpus: bool, now: int) -> bool:
    my = dict(stated)
    known = {(scope, name) for scope in ("my", "") for name in (*my, "currenttime")}
    # A machine that has no GPUs does not mention them.
    if not has_gpus:
        known |= {("target", _REQUEST_GPUS), ("", _REQUEST_GPUS)}
    return any(_is_false(clause, my, now) for clause, needs in _clauses(start) if needs <= known)


def _is_false(clause: Node, my: Ad, now: int) -> bool:
    """For a job that asks for no GPU, whether by a 0 or by saying nothing."""
    zero, silent = (examine(clause, my, job, now) for job in ({_REQUEST_GPUS: 0}, {}))
    return zero.value is False and not (zero.unsettled or silent.holds)


@lru_cache(maxsize=1024)
def _clauses(text: str) -> list[_Clause]:
    """The parts that must all be true, each with the attributes that it names."""
    try:
        parts = clauses(text)
    except InputError:
        return []
    return [
        (part, frozenset((scope, name.lower()) for scope, name in scoped_references(part)))
        for part in parts
    ]
