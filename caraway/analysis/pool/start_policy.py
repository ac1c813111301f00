"""Whether a free slot's Start expression lets any job in."""

from collections.abc import Iterator
from functools import lru_cache

from caraway.condor.ads.ad import Ad, Expression, figure
from caraway.condor.classad import Node, evaluate, parse, scoped_references
from caraway.condor.classad.syntax import Chain
from caraway.errors import InputError

_CLOCK = "currenttime"
_REQUEST_GPUS = "requestgpus"

_Clause = tuple[Node, frozenset[tuple[str, str]]]


def refuses_every_job(slot: Ad) -> bool:
    """True only where that is certain: a clause is false whatever a job that fits may ask for.

    A clause that names anything but the slot's known attributes, the time or the job's GPUs
    is taken to admit some job.
    """
    start = slot.get("Start")
    if not isinstance(start, Expression):
        return start == 0
    my = {
        name.lower(): value for name, value in slot.items() if isinstance(value, int | float | str)
    }
    if heard := figure(slot, "LastHeardFrom") or figure(slot, "MyCurrentTime"):
        my[_CLOCK] = heard
    known = {(scope, name) for scope in ("my", "") for name in my}
    if figure(slot, "GPUs") == 0:
        known |= {("target", _REQUEST_GPUS), ("", _REQUEST_GPUS)}
    return any(
        evaluate(clause, my, {_REQUEST_GPUS: 0}) is False and evaluate(clause, my) is not True
        for clause, needs in _clauses(start.text)
        if needs <= known
    )


@lru_cache(maxsize=1024)
def _clauses(text: str) -> list[_Clause]:
    """The parts that must all be true, each with the attributes that it names."""
    try:
        parts = list(_conjuncts(parse(text)))
    except InputError:
        return []
    return [
        (part, frozenset((scope, name.lower()) for scope, name in scoped_references(part)))
        for part in parts
    ]


def _conjuncts(node: Node) -> Iterator[Node]:
    # A chain is flat and read left to right: `a > 1 && b` is one chain of three operands.
    while isinstance(node, Chain) and node.symbols[-1] == "&&":
        yield from _conjuncts(node.operands[-1])
        rest = Chain(node.symbols[:-1], node.operands[:-1])
        node = rest if rest.symbols else rest.operands[0]
    yield node
