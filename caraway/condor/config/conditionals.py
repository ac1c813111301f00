"""`if`, `elif`, `else` and `endif`, which are decided while a file is read."""

import re
from dataclasses import dataclass

from caraway.condor.ads.values import parse_number
from caraway.condor.classad.operators import COMPARISONS
from caraway.condor.config.macros import NAME, Macros
from caraway.condor.config.templates import is_known
from caraway.errors import InputError

VERSION = (25, 7, 2)
MAX_OPEN_IFS = 63

_VERSION_TEST = re.compile(r"version\s*([<>=!]=|[<>=])\s*v?(\d{1,9}(?:\.\d{1,9}){0,2})", re.I)
_COMPARISONS = {**COMPARISONS, "=": COMPARISONS["=="]}
_WORDS = {
    **dict.fromkeys(("true", "t", "yes"), True),
    **dict.fromkeys(("false", "f", "no", ""), False),
}


@dataclass(slots=True)
class _OpenIf:
    where: str
    # True once a branch has been taken, and from the start inside a branch that was not.
    settled: bool
    active: bool = False
    in_else: bool = False


class Conditionals:
    """The open `if` blocks of one file."""

    def __init__(self, macros: Macros) -> None:
        self._macros = macros
        self._open: list[_OpenIf] = []

    @property
    def active(self) -> bool:
        return not self._open or self._open[-1].active

    def step(self, keyword: str, test: str, where: str) -> None:
        if keyword == "if":
            if len(self._open) == MAX_OPEN_IFS:
                raise InputError(f"if is nested deeper than the limit of {MAX_OPEN_IFS}")
            self._open.append(_OpenIf(where, settled=not self.active))
        elif not self._open:
            raise InputError(f"{keyword} has no if before it")
        block = self._open[-1]
        if keyword == "endif":
            self._open.pop()
            return
        if block.in_else:
            raise InputError(f"{keyword} comes after the else of the if at {block.where}")
        block.in_else = keyword == "else"
        block.active = not block.settled and (block.in_else or self._holds(test))
        block.settled |= block.active

    def finish(self) -> None:
        if self._open:
            raise InputError(f"{self._open[-1].where}: this if has no endif")

    def _holds(self, written: str) -> bool:
        test = self._macros.expand(written).strip()
        result = self._decide(test.removeprefix("!").strip()) if written else None
        if result is None:
            raise InputError(
                f"{test[:60]!r} is not a test that HTCondor takes; use defined NAME, "
                "version >= X.Y, true, false, a number, or a macro that gives one of these"
            )
        return result != test.startswith("!")

    def _decide(self, test: str) -> bool | None:
        if test.lower() in _WORDS:
            return _WORDS[test.lower()]
        keyword, *rest = test.split()
        if keyword.lower() == "defined":
            return self._defined(rest)
        if found := _VERSION_TEST.fullmatch(test):
            version = tuple(map(int, found[2].split(".")))
            return _COMPARISONS[found[1]](VERSION[: len(version)], version)
        value = parse_number(test)
        return None if value is None else value != 0

    def _defined(self, words: list[str]) -> bool:
        if len(words) > 1 and words[0].lower() == "use":
            return is_known("".join(words[1:]))
        # What is left of `defined $(X)` counts as defined, unless it is itself a macro's name.
        name = " ".join(words)
        is_name = NAME.fullmatch(name) and not name[0].isdigit() and name.lower() not in _WORDS
        return bool(self._macros.raw(name) if is_name else name)
