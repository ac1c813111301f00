"""Typed values of knobs, as a daemon would see them."""

import re
from typing import NamedTuple

from caraway.condor.config.functions import leading_number, number
from caraway.condor.config.macros import Macros, split_subsystem
from caraway.condor.config.templates import Use
from caraway.condor.knobs import find_knob
from caraway.errors import InputError

# The accountant takes the number that these start with, and evaluates nothing.
READ_WITH_ATOF = ("DEFAULT_PRIO_FACTOR", "NICE_USER_PRIO_FACTOR", "REMOTE_PRIO_FACTOR")


class BrokenExpression(NamedTuple):
    """A knob that does not parse, and that its daemon passes over."""

    knob: str
    where: str
    fault: str


class Config:
    """Names ignore case. With a `subsystem`, such as "SCHEDD", `SCHEDD.X` wins over `X`.

    The numeric and boolean readers raise InputError for a bad value, and KeyError for a knob
    that is unset and has no default.
    """

    def __init__(self, macros: Macros, templates: list[Use], notes: list[str]) -> None:
        self.macros = macros
        self.templates = templates
        self.notes = notes
        self.ignored: list[str] = []
        self.broken: list[BrokenExpression] = []

    def text(self, name: str, subsystem: str = "") -> str | None:
        """The expanded value, else the default. `X =` gives None: text loses its default."""
        knob = find_knob(name)
        if knob and knob.default is None and not self.macros.find(name, subsystem):
            return None
        try:
            return (self.macros.value(name, subsystem) or "").strip() or None
        except InputError as error:
            raise type(error)(f"{self.where(name, subsystem)}: {name}: {error}") from None

    def items(self, name: str, subsystem: str = "") -> list[str]:
        return re.findall(r"[^,\s]+", self.text(name, subsystem) or "")

    def integer(self, name: str, subsystem: str = "") -> int:
        return int(self._number(name, subsystem, whole=True))

    def real(self, name: str, subsystem: str = "") -> float:
        return float(self._number(name, subsystem, whole=False))

    def boolean(self, name: str, subsystem: str = "") -> bool:
        value = number(self._text_or_default(name, subsystem))
        if value is None:
            raise self.refusal(name, subsystem, "true or false")
        return value != 0

    def is_set(self, name: str, subsystem: str = "") -> bool:
        return bool(self.macros.find(name, subsystem) and self.text(name, subsystem))

    def names(self, prefix: str, subsystem: str = "") -> list[str]:
        """The names with this prefix that are set, as written and in the order first set."""
        found = {}
        for definition in self.macros:
            owner, name = split_subsystem(definition.name)
            if owner in ("", subsystem.upper()) and name.upper().startswith(prefix.upper()):
                found[name.upper()] = name
        return [name for name in found.values() if self.is_set(name, subsystem)]

    def uses(self, category: str, template: str) -> bool:
        return any(use.key == f"{category}:{template}".upper() for use in self.templates)

    def where(self, name: str, subsystem: str = "") -> str:
        """The file and line of the assignment that is in force."""
        definition = self.macros.find(name, subsystem)
        return definition.where if definition else "default"

    def refusal(self, name: str, subsystem: str, accepted: str) -> InputError:
        """The error for a knob whose value is not what is `accepted`."""
        text = " ".join((self.text(name, subsystem) or "").split())
        message = f"{self.where(name, subsystem)}: {name} = {text[:80]}: it must be {accepted}"
        if undefined := self.macros.undefined_in(name, subsystem):
            message += f" (nothing defines $({undefined[0]}))"
        elif "#" in text:
            message += " (a # after a value is part of it: put the comment on a line of its own)"
        elif re.fullmatch(r"\d+,\d+", text):
            message += " (write a decimal point, and no thousands separator)"
        return InputError(message)

    def _text_or_default(self, name: str, subsystem: str) -> str:
        knob = find_knob(name)
        text = self.text(name, subsystem) or (knob and knob.default)
        if not text:
            raise KeyError(name)
        return text

    def _number(self, name: str, subsystem: str, whole: bool) -> int | float:
        knob = find_knob(name)
        low, high = (knob.low, knob.high) if knob else (None, None)
        text = self._text_or_default(name, subsystem)
        value = leading_number(text) if name.upper() in READ_WITH_ATOF else number(text)
        if value is not None and whole:
            value = int(value)
        if (
            value is None
            or (low is not None and value < low)
            or (high is not None and value > high)
        ):
            noun = "a whole number" if whole else "a number"
            raise self.refusal(name, subsystem, noun + _range(low, high))
        return value


def _range(low: float | None, high: float | None) -> str:
    if low is None:
        return "" if high is None else f" up to {high:.12g}"
    return f" of at least {low:.12g}" if high is None else f" from {low:.12g} to {high:.12g}"
