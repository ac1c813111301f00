"""The small accidents of timing by which two runs of real daemons differ. Off, there are none."""

from functools import cache
from random import Random

from caraway.condor.config import Config

# A daemon sleeps for whole seconds from wherever in a second it last woke, and now and then
# oversleeps into the next. In the recordings, about one cycle period in sixteen is a second long.
_LATE_TIMERS = 1 / 16


class Jitter:
    def __init__(self, config: Config, seed: int) -> None:
        self.on = config.boolean("SIM_JITTER")
        # A copy of a real pool starts in step with it, and has its names.
        self.guesses = self.on and not config.items("SIM_SCHEDD_NAMES")
        # A stream for each, so that a change to the jobs leaves the timers as they were.
        self._timers, self._runs = (Random(f"{what} {seed}") for what in ("timers", "runs"))
        self._places = cache(lambda name: Random(f"place {name} {seed}").random())

    def lateness(self) -> int:
        """Seconds by which a timer fires after it is due."""
        return int(self.on and self._timers.random() < _LATE_TIMERS)

    def within_second(self) -> float:
        """When in its second a timer fires. It decides the races that whole seconds cannot."""
        return self._timers.random() if self.on else 0

    def phase(self, period: int) -> int:
        """Where a timer stands against the workload: up to half its period either way."""
        return round((self._timers.random() - 0.5) * period) if self.guesses else 0

    def stretched(self, seconds: float) -> float:
        """How long some work takes that takes `seconds` on average: half of that at the least."""
        return seconds * (0.5 + self._runs.expovariate(2)) if self.on else seconds

    def part_of_hold(self, submitted: int) -> float:
        """How much too late an undated hold ends. Jobs that came together are let go together."""
        return self._places(f"hold {submitted}")

    def place(self, name: str | int) -> float:
        """Where a daemon's table has an entry."""
        return self._places(name)
