"""ClassAd values, the ads in which names are looked up, and conversions between types."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import Enum
from typing import Any, TypeAlias

from caraway.condor.classad.budget import Evaluation

MAX_VALUE_LENGTH = 100_000

_LEADING_NUMBER = re.compile(r"\s*[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|nan)", re.I)


class Fault(Enum):
    ERROR = "error"


ERROR = Fault.ERROR
# What a ClassAd gives for a name that it lacks. An attribute set to undefined is None.
ABSENT = object()


@dataclass(frozen=True, slots=True, order=True)
class AbsTime:
    seconds: int
    offset: int = field(default=0, compare=False)

    def local(self) -> datetime:
        return datetime.fromtimestamp(self.seconds + self.offset, UTC)


@dataclass(frozen=True, slots=True, order=True)
class RelTime:
    seconds: float


class WrittenList(tuple[Any, ...]):
    """A list that remembers its text, since HTCondor prints a list's items unevaluated."""

    text: str


class ClassAd(dict[str, Any]):
    """An ad's attributes by lower-case name, found as they are asked for.

    Keep one for an ad that is evaluated often, and do not change the ad meanwhile.
    """

    __slots__ = ("_spellings", "attributes")

    def __init__(self, attributes: Mapping[str, Any]) -> None:
        self.attributes = attributes
        self._spellings: dict[str, str] | None = None

    def __missing__(self, key: str) -> Any:
        if self._spellings is None:
            self._spellings = {name.lower(): name for name in self.attributes}
        name = self._spellings.get(key)
        found = self[key] = ABSENT if name is None else self.attributes[name]
        return found


@dataclass(slots=True, eq=False)
class Scope:
    """An ad during one evaluation. As a value, it is a nested ad."""

    ad: ClassAd
    evaluation: Evaluation
    # The attributes worked out so far, by lower-case name.
    known: dict[str, "Result"]
    target: "Scope | None" = None
    parent: "Scope | None" = None
    # Whether a bare name that this ad and its parents lack is looked for in the target.
    sees_target: bool = True
    text: str = ""


# None is undefined, and a tuple is a list.
Result: TypeAlias = (
    "int | float | bool | str | Fault | AbsTime | RelTime | tuple[Result, ...] | Scope | None"
)


def wrap(number: int) -> int:
    """ClassAd integers have 64 bits."""
    return (number + 2**63) % 2**64 - 2**63


def truncate(real: float) -> int:
    """As C converts on x86-64, where whatever is out of range gives the least integer."""
    return int(real) if -(2.0**63) <= real < 2.0**63 else -(2**63)


def truth(value: Result) -> bool | Fault | None:
    if isinstance(value, int | float):
        return bool(value)
    return None if value is None else ERROR


def need(kind: type, value: Any) -> Any:
    """The value, if it is of this type. A function that raises TypeError gives error."""
    if not isinstance(value, kind) or (kind is int and isinstance(value, bool)):
        raise TypeError(kind)
    return value


def as_real(value: Any) -> float:
    if isinstance(value, str):
        found = _LEADING_NUMBER.match(value)
        return float(found[0] if found else "")
    return float(int(value.seconds) if isinstance(value, AbsTime | RelTime) else value)


def as_integer(value: Any) -> int:
    return int(value) if isinstance(value, int) else truncate(as_real(value))


def as_text(value: Result) -> str:
    """What ClassAd's string() makes of a value."""
    match value:
        case str():
            return value
        case AbsTime(offset=offset):
            hours, minutes = divmod(abs(offset) // 60, 60)
            sign = "+" if offset > 0 else "-"
            return f"{value.local():%Y-%m-%dT%H:%M:%S}{sign}{hours:02}:{minutes:02}"
        case RelTime(seconds):
            return clock_text(int(seconds), width=2)
    return literal(value)


def literal(value: Result) -> str:
    """A value as it is written in an expression."""
    match value:
        case bool():
            return str(value).lower()
        case float():
            return _real_literal(value)
        case str():
            return '"' + value.replace('"', '\\"') + '"'
        case WrittenList() | Scope():
            return value.text
        case tuple():
            return "{ " + ",".join(map(literal, value)) + " }"
        case AbsTime():
            return f'absTime("{as_text(value)}")'
        case RelTime():
            return f'relTime("{as_text(value)}")'
        case None:
            return "undefined"
        case Fault():
            return "error"
    return str(value)


def clock_text(seconds: int, width: int) -> str:
    """Such as 1+02:03:04, without the leading parts that are 0."""
    days, rest = divmod(abs(seconds), 86_400)
    parts = [rest // 3600, rest // 60 % 60, rest % 60]
    sign = "-" if seconds < 0 else ""
    if days:
        return f"{sign}{days}+" + ":".join(f"{part:02}" for part in parts)
    while len(parts) > 1 and not parts[0]:
        del parts[0]
    return sign + ":".join([f"{parts[0]:0{width}}", *(f"{part:02}" for part in parts[1:])])


def length(value: Result) -> int:
    """The characters and items in a value, which MAX_VALUE_LENGTH bounds."""
    if isinstance(value, tuple):
        return 1 + sum(map(length, value))
    return len(value) if isinstance(value, str) else 1


def _real_literal(value: float) -> str:
    text = f"{value:.15E}" if value else str(value)
    return {"NAN": 'real("NaN")', "INF": 'real("INF")', "-INF": 'real("-INF")'}.get(text, text)
