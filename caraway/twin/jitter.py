"""The small accidents of timing by which two runs of real daemons differ. Off, there are none."""

from functools import cache
from random import Random

# A daemon sleeps for whole seconds from wherever in a second it last woke, and now and then
# oversleeps into the next. In the recordings, about one cycle period in sixteen is a second long.
_LATE_TIMERS = 1 / 16


class Jitter:
    def __init__(self, on: bool, seed: int) -> None:
        self.on = on
        # A stream for each, so that a change to the jobs leaves the timers as they were.
        self._timers, self._runs = (Random(f"{what} {seed}") for what in ("timers", "runs"))
        self._places = cache(lambda name: Random(f"place {name} {seed}").random())

    def lateness(self) -> int:
        """Seconds by which a timer fires after it is due."""
        return int(self.on and self._timers.random() < _LATE_TIMERS)

    def phase(self, period: int) -> int:
        """Where a timer stands against the workload: up to half its period either way."""
        return round((self._timers.random() - 0.5) * period) if self.on else 0

    def stretched(self, seconds: float) -> float:
        """How long some work takes that takes `seconds` on average: half of that at the least."""
        return seconds * (0.5 + self._runs.expovariate(2)) if self.on else seconds

    def place(self, name: str) -> float:
        """Where the pool collector's hash table has an ad."""
        return self._places(name)
