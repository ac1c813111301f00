"""Simulated time: one heap of events, and the timers that daemons keep on it."""

import math
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from typing import Any, TypeVar

T = TypeVar("T")

# What happens first within one instant. A rank is added to the insertion number that breaks ties.
TICK, JOB, SCHEDD_PUSH, NEGOTIATOR_PUSH, CYCLE, LAST = (rank << 56 for rank in range(6))


class Clock:
    """`now` is seconds since the pool started, at the epoch second `start`."""

    __slots__ = ("_events", "_numbers", "now", "start", "until")

    def __init__(self, start: int) -> None:
        self.start = start
        self.now = 0.0
        self.until = 0.0  # nobody outside the pool looks at it before then
        self._events: list[tuple[float, int, Callable[[Any], None], Any]] = []
        self._numbers = count()

    def epoch(self) -> int:
        """The time as daemons see it: in whole seconds."""
        return self.start + int(self.now)

    def at(self, time: float, action: Callable[[T], None], subject: T, rank: int = JOB) -> None:
        heappush(self._events, (time, rank + next(self._numbers), action, subject))

    def run(self, until: float) -> None:
        """Do everything that is due up to and including `until`."""
        events, self.until = self._events, until
        while events and events[0][0] <= until:
            self.now, _, action, subject = heappop(events)
            action(subject)
        self.now = max(self.now, until)


class Timer:
    """An action with one due time that can be moved, leaving no trail of dead events."""

    __slots__ = ("_action", "_clock", "_queued", "_rank", "due")

    def __init__(self, clock: Clock, action: Callable[[], None], rank: int) -> None:
        self._clock = clock
        self._action = action
        self._rank = rank
        self._queued = [math.inf]  # times of this timer's events on the heap, earliest last
        self.due = math.inf

    def set(self, due: float) -> None:
        self.due = due
        if due < self._queued[-1]:
            self._queued.append(due)
            self._clock.at(due, self._fire, due, self._rank)

    def set_in(self, seconds: int) -> None:
        """DaemonCore counts from the current whole second, and waits at least until the next."""
        self.set(int(self._clock.now) + max(seconds, 1))

    def cancel(self) -> None:
        self.due = math.inf

    def _fire(self, time: float) -> None:
        self._queued.pop()
        if self.due > time:
            self.set(self.due)
        else:
            self.due = math.inf
            self._action()


class Integral:
    """A level that changes in steps, summed over time."""

    __slots__ = ("_level", "_offset")

    def __init__(self) -> None:
        self._level = 0
        self._offset = 0.0

    def change(self, time: float, step: int) -> None:
        self._level += step
        self._offset -= step * time

    def until(self, time: float) -> float:
        return self._level * time + self._offset
