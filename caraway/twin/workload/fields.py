"""What a submission's fields may hold, whichever kind of file they come from."""

import math
import re
from collections.abc import Mapping

from caraway.condor.ads.ad import Expression, Value
from caraway.condor.classad import parse
from caraway.errors import InputError
from caraway.text.times import MAX_DURATION
from caraway.twin.workload.model import Workflow

MAX_CPUS = 1_000_000
MAX_MEMORY = 2**31 - 1
MAX_NAME_LENGTH = 200
THROTTLES = ("max_idle", "max_jobs", "max_materialize")

ATTRIBUTE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,199}")

_EXPRESSION_ATTRIBUTES = (
    *("requirements", "rank", "requiregpus", "onexithold", "onexitremove"),
    *("periodichold", "periodicrelease", "periodicremove", "periodicvacate"),
)
_SIZE = re.compile(r"([0-9]+(?:\.[0-9]*)?)\s*(?:([KMGT])(?:i?B)?)?", re.IGNORECASE)
_MIB = {"K": 1 / 1024, "M": 1, "G": 1024, "T": 1024**2}


def submitter(text: str) -> str:
    if not 0 < len(text) <= MAX_NAME_LENGTH or not text.isprintable():
        raise InputError(f"submitter is {text[:60]!r}; give a name such as alice or physics.alice")
    return text


def seconds(name: str, value: float) -> float:
    if not 0 <= value <= MAX_DURATION:
        raise InputError(f"{name} is {value:.12g}; give seconds, from 0 up to 100 years")
    return value


def whole(name: str, value: float | str, low: int, high: int) -> int:
    if isinstance(value, str) or not low <= value <= high or value % 1:
        raise InputError(f"{name} is {value!r:.60}; give a whole number from {low} to {high:,}")
    return int(value)


def memory(value: float | str) -> int:
    """MiB, from a number of them or from a size with a unit, as in a submit file."""
    if isinstance(value, str) and (size := _SIZE.fullmatch(value)):
        value = float(size[1]) * _MIB[(size[2] or "M").upper()]
    if isinstance(value, str) or not 0 <= value <= MAX_MEMORY:
        raise InputError(f"memory is {value!r:.60}; give MiB, or a size such as 2GB")
    return math.ceil(value)


def workflow(dag: str, throttles: Mapping[str, float | str | None], key: str) -> Workflow | None:
    """The DAG of that name, else the factory that the `THROTTLES` make, if they are given."""
    max_idle, max_jobs, max_materialize = (
        0 if (value := throttles.get(name)) is None else whole(name, value, 1, 2**31 - 1)
        for name in THROTTLES
    )
    if dag and max_materialize:
        raise InputError("max_materialize makes a factory; a DAG takes max_jobs and max_idle")
    if dag:
        return Workflow("dag", dag[:MAX_NAME_LENGTH], key, max_idle, max_jobs)
    if max_jobs:
        raise InputError("max_jobs throttles a DAG; a factory takes max_materialize and max_idle")
    is_factory = max_idle or max_materialize
    return Workflow("factory", "factory", key, max_idle, max_materialize) if is_factory else None


def attribute(name: str, value: float | str) -> Value:
    """Text stays text, except under the names that always hold an expression."""
    if not isinstance(value, str):
        if not abs(value) < 2**63:
            raise InputError(f"{name} is {value:.12g}; give a number that fits in 64 bits")
        return value
    if value.lower() in ("true", "false", "undefined"):
        return {"true": True, "false": False}.get(value.lower())
    if name.lower() not in _EXPRESSION_ATTRIBUTES:
        return value
    try:
        parse(value)
    except InputError as error:
        raise InputError(f"{name} is {value[:60]!r}, not a ClassAd expression: {error}") from None
    return Expression(value)
