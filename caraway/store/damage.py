"""The damaged records that this process has met."""

import logging

from caraway.text.times import format_time

MAX_PROBLEMS = 100

_log = logging.getLogger(__name__)
# Commands that set up no log print the problems themselves.
_log.addHandler(logging.NullHandler())


class DamageLog:
    def __init__(self) -> None:
        self._problems: dict[str, None] = {}

    def note(self, what: str, first: int, last: int) -> None:
        when = f"from {format_time(first)} to" if first != last else "at"
        self._add(f"Damaged in the store and shown as a gap: {what} {when} {format_time(last)}")

    def note_document(self, name: str) -> None:
        self._add(f"Damaged in the store and left out until it is saved again: the document {name}")

    def _add(self, problem: str) -> None:
        if problem not in self._problems and len(self._problems) < MAX_PROBLEMS:
            self._problems[problem] = None
            _log.warning("%s", problem)

    def problems(self) -> list[str]:
        return list(self._problems)
