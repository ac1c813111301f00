"""Bounds on the time and memory of evaluation, since any user can write an expression."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from random import Random
from time import thread_time
from typing import Self

from caraway.limits import MAX_EVALUATION_SECONDS, MAX_EVALUATION_STEPS

# Reading the clock costs as much as several steps.
_STEPS_BETWEEN_CHECKS = 500

_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)
# The CPU seconds that no budget has been charged for.
_exempt = ContextVar("exempt", default=0.0)


class OverBudgetError(Exception):
    """The time of a Budget has run out."""


class TooCostlyError(Exception):
    """One evaluation has passed its own limits, and so has no value."""


class Budget:
    """CPU seconds for many evaluations, used up within each `with`.

    Once they are gone, evaluating anything there raises OverBudgetError.
    """

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def __enter__(self) -> Self:
        self._end = _charged() + self.seconds
        self._token = _deadline.set(min(self._end, _deadline.get() or self._end))
        return self

    def __exit__(self, *_: object) -> None:
        _deadline.reset(self._token)
        self.seconds = max(self._end - _charged(), 0)


def is_over_budget() -> bool:
    deadline = _deadline.get()
    return deadline is not None and _charged() >= deadline


@contextmanager
def free_of_charge() -> Iterator[None]:
    """For shared work, which would otherwise fall on whoever happens to need it first."""
    began, token = _charged(), _deadline.set(None)
    try:
        yield
    finally:
        _deadline.reset(token)
        _exempt.set(thread_time() - began)


def _charged() -> float:
    return thread_time() - _exempt.get()


@dataclass(slots=True)
class Evaluation:
    """What one evaluation is given, and what it notices on its way."""

    now: int | None
    missing: list[str]
    unsettled: list[str]
    random: Random | None = None
    steps: int = 0
    next_check: int = _STEPS_BETWEEN_CHECKS
    deadline: float | None = None

    def spend(self, steps: int) -> None:
        """A step is an operator, or ten characters or items of a value. They so bound memory."""
        self.steps += steps
        if self.steps >= self.next_check:
            self.next_check, now = self.steps + _STEPS_BETWEEN_CHECKS, thread_time()
            self.deadline = self.deadline or now + MAX_EVALUATION_SECONDS
            if self.steps > MAX_EVALUATION_STEPS or now > self.deadline:
                raise TooCostlyError
