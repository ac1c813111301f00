"""The ring buffer behind every Recent value."""

from collections import deque
from operator import sub
from typing import NamedTuple


class Window(NamedTuple):
    quantum: int
    slots: int
    published_seconds: int


class RingBuffer:
    """Lifetime totals of several statistics, and their sums over the newest slots.

    An event is added to `totals` alone. Each slot remembers the totals at its opening, so the sum
    over all slots is one subtraction, and slots that no tick saw take no room.
    """

    __slots__ = ("_first_tick", "_openings", "edge", "last_tick", "totals", "window")

    def __init__(self, size: int, window: Window, now: int) -> None:
        self.window = window
        self.totals: list[float] = [0] * size
        self.edge = self.last_tick = self._first_tick = now
        self._openings = deque([(now, tuple(self.totals))])

    def tick(self, now: int) -> None:
        """Open the slots that are due and drop the oldest. Nothing expires between ticks."""
        self.last_tick = now
        quantum = self.window.quantum
        if now - self.edge < quantum:
            return
        self.edge = now - (now - self.edge) % quantum
        openings = self._openings
        openings.append((self.edge, tuple(self.totals)))
        oldest = self.edge - (self.window.slots - 1) * quantum
        while openings[0][0] < oldest:
            openings.popleft()

    def opening(self) -> tuple[float, ...]:
        """The totals when the oldest slot opened."""
        return self._openings[0][1]

    def recent(self) -> list[float]:
        return list(map(sub, self.totals, self.opening()))

    def bookkeeping(self) -> tuple[int, int, int, int, int]:
        """The values of `bookkeeping_levels`, in its order."""
        lifetime = self.last_tick - self._first_tick
        longest = self.window.published_seconds
        return lifetime, min(lifetime, longest), self.last_tick, self.edge, longest


def bookkeeping_levels(prefix: str) -> dict[str, int]:
    return {
        f"{prefix}StatsLifetime": 1,
        f"{prefix}RecentStatsLifetime": 1,
        f"{prefix}StatsLastUpdateTime": 2,
        f"{prefix}RecentStatsTickTime": 2,
        f"{prefix}RecentWindowMax": 2,
    }
