"""How a daemon has been answering, and when to ask it again."""

from dataclasses import dataclass

MAX_BACK_OFF_SECONDS = 300

_FIRST_BACK_OFF_SECONDS = 30


@dataclass(slots=True)
class Retry:
    problem: str = ""
    back_off: float = 0
    next_try: float = 0

    def fail(self, problem: str, now: float) -> None:
        self.problem = problem
        self.back_off = min(2 * self.back_off or _FIRST_BACK_OFF_SECONDS, MAX_BACK_OFF_SECONDS)
        self.next_try = now + self.back_off

    def is_due(self, now: float, longest_wait: float = MAX_BACK_OFF_SECONDS) -> bool:
        """A wait longer than any that was set means that the clock went back."""
        return not now < self.next_try <= now + longest_wait
