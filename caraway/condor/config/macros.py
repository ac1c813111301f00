"""The table of macros, and their expansion at lookup time."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from caraway.condor.config.functions import call
from caraway.condor.config.references import LimitError, substitute
from caraway.condor.knobs import find_knob
from caraway.limits import MAX_MACRO_NESTING

MAX_EXPANSION_WORK = 50_000_000
# What one reference counts for in that limit, in characters, whatever it expands to.
_WORK_PER_REFERENCE = 100
# Evaluating a character is this much slower than copying it.
_WORK_PER_EVALUATED_CHARACTER = 100

SUBSYSTEMS = ("SCHEDD", "NEGOTIATOR", "STARTD", "COLLECTOR")
NAME = re.compile(r"[A-Za-z0-9_.]+")

# Built-in macros that modelled knobs are often written in terms of. The detected values
# describe the simulated machine, so that a result does not depend on where it is computed.
_BUILT_IN = {
    "MINUTE": "60",
    "HOUR": "3600",
    "DETECTED_CORES": "4",
    "DETECTED_CPUS": "4",
    "DETECTED_CPUS_LIMIT": "$(DETECTED_CPUS)",
    "DETECTED_PHYSICAL_CPUS": "4",
    "DETECTED_MEMORY": "16384",
    "HOSTNAME": "pool",
    "FULL_HOSTNAME": "pool.example.org",
    "ARCH": "X86_64",
    "OPSYS": "LINUX",
    "ISLINUX": "true",
    "ISWINDOWS": "false",
    "DAEMON_LIST": "MASTER",
    # One reading of the config serves all the twin's daemons.
    **{f"IS{subsystem}": "true" for subsystem in SUBSYSTEMS},
}


@cache
def other_defaults() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("defaults.toml").read_text())


class Definition(NamedTuple):
    name: str
    text: str
    where: str
    by_template: bool = False


class Macros:
    def __init__(self) -> None:
        self._definitions: dict[str, Definition] = {}
        self._expanded: dict[tuple[str, str], str] = {}
        self._work = 0
        # The upper-case names that have been expanded.
        self.looked_up: set[str] = set()

    def __iter__(self) -> Iterator[Definition]:
        return iter(self._definitions.values())

    def assign(self, definition: Definition) -> None:
        """A reference to the macro itself takes the previous value at once."""
        subsystem, name = split_subsystem(definition.name)
        own_names = (name.upper(), definition.name.upper())

        def previous(function: str, body: str) -> str | None:
            reference, _, fallback = body.partition(":")
            if function or reference.upper() not in own_names:
                return None
            return self._charged(self.raw(name, subsystem) or fallback)

        text = substitute(definition.text, previous).strip()
        self._definitions[definition.name.upper()] = definition._replace(text=text)
        self._expanded.clear()

    def find(self, name: str, subsystem: str = "") -> Definition | None:
        prefixed = self._definitions.get(f"{subsystem}.{name}".upper()) if subsystem else None
        return prefixed or self._definitions.get(name.upper())

    def raw(self, name: str, subsystem: str = "") -> str | None:
        """The unexpanded text that is in force, or None if nothing defines the name."""
        if definition := self.find(name, subsystem):
            return definition.text
        if name.upper() == "SUBSYSTEM":
            return subsystem
        knob = find_knob(name)
        if knob and knob.default is not None:
            return knob.default
        return _BUILT_IN.get(name.upper()) or other_defaults().get(name.upper())

    def value(self, name: str, subsystem: str = "", trail: tuple[str, ...] = ()) -> str | None:
        """The expanded text. `trail` holds the macros whose expansion led here."""
        key = (subsystem, name.upper())
        if key not in self._expanded:
            text = self.raw(name, subsystem)
            if text is None:
                return None
            _check_trail(name.upper(), trail)
            self.looked_up.add(name.upper())
            self._expanded[key] = self.expand(text, subsystem, (*trail, name.upper()))
        return self._expanded[key]

    def expand(self, text: str, subsystem: str = "", trail: tuple[str, ...] = ()) -> str:
        def look_up(name: str) -> str | None:
            return self.value(name, subsystem, trail)

        def argument(name: str) -> str | None:
            value = look_up(name)
            self.charge_evaluation(value or name)
            return value

        def resolve(function: str, body: str) -> str | None:
            name, _, fallback = body.partition(":")
            if function:
                result = call(function, body, argument)
            elif name.upper() == "DOLLAR":
                result = "$"
            else:
                result = (look_up(name) or fallback) if NAME.fullmatch(name) else None
            return None if result is None else self._charged(result)

        return substitute(self._charged(text), resolve)

    def undefined_in(self, name: str, subsystem: str = "") -> list[str]:
        """The macros that `name` uses, directly or not, and that nothing defines."""
        undefined, seen = [], [name.upper()]
        for user in seen:
            for used in re.findall(r"\$\(([\w.]+)\)", self.raw(user, subsystem) or ""):
                if len(seen) < MAX_MACRO_NESTING and used.upper() not in seen:
                    seen.append(used.upper())
                    if used.upper() != "DOLLAR" and self.raw(used, subsystem) is None:
                        undefined.append(used)
        return undefined

    def charge_evaluation(self, text: str) -> None:
        self._charged(text, _WORK_PER_EVALUATED_CHARACTER)

    def _charged(self, text: str, weight: int = 1) -> str:
        self._work += len(text) * weight + _WORK_PER_REFERENCE
        if self._work > MAX_EXPANSION_WORK:
            raise LimitError(
                f"expanding the macros takes more than the limit of {MAX_EXPANSION_WORK:,} steps"
            )
        return text


def split_subsystem(name: str) -> tuple[str, str]:
    """`SCHEDD.X` is ("SCHEDD", "X"). Any other dot may be part of a group's name."""
    prefix, _, rest = name.partition(".")
    return (prefix.upper(), rest) if rest and prefix.upper() in SUBSYSTEMS else ("", name)


def _check_trail(name: str, trail: tuple[str, ...]) -> None:
    if name in trail:
        loop = " -> ".join((*trail[trail.index(name) :], name))
        raise LimitError(f"macro loop {loop}; give one of them a value of its own")
    if len(trail) >= MAX_MACRO_NESTING:
        raise LimitError(f"macros are nested deeper than the limit of {MAX_MACRO_NESTING}")
