"""The pace of negotiation cycles."""

import math

from caraway.condor.config import Config
from caraway.twin.jitter import Jitter


class CycleTiming:
    """When the next cycle may start at the earliest, and when it starts unprompted."""

    def __init__(self, config: Config, jitter: Jitter) -> None:
        self._jitter = jitter
        self._interval = config.integer("NEGOTIATOR_INTERVAL", "NEGOTIATOR")
        self._delay = config.integer("NEGOTIATOR_CYCLE_DELAY", "NEGOTIATOR")
        self._min_interval = max(config.integer("NEGOTIATOR_MIN_INTERVAL", "NEGOTIATOR"), 1)
        self._adaptive = config.boolean("SIM_ADAPTIVE_INTERVAL")
        self._shortest = config.integer("SIM_ADAPTIVE_INTERVAL_MIN")
        self._longest = config.integer("SIM_ADAPTIVE_INTERVAL_MAX")
        self._timeslice = config.real("SIM_ADAPTIVE_INTERVAL_TIMESLICE")
        self._smoothed = 0.0
        if self._adaptive and self._longest < self._shortest:
            accepted = f"at least SIM_ADAPTIVE_INTERVAL_MIN, which is {self._shortest}"
            raise config.refusal("SIM_ADAPTIVE_INTERVAL_MAX", "", accepted)

    def after(self, start: float, end: float) -> tuple[float, int]:
        earliest, unprompted = self._punctual(start, end)
        if not self._jitter.on:
            return earliest, unprompted
        shift = self._jitter.lateness() if start else self._jitter.phase(earliest - 1)
        # Only a prompted cycle has submissions to race with. The others can still be repeated.
        return earliest + shift + self._jitter.within_second(), unprompted + shift

    def _punctual(self, start: float, end: float) -> tuple[int, int]:
        if self._adaptive:
            self._smoothed = 0.4 * (end - start) + 0.6 * self._smoothed
            period = min(max(self._smoothed / self._timeslice, self._shortest), self._longest)
            due = max(int(start) + round(period), math.ceil(end) + 1)
            return due, due
        earliest = max(int(end) + self._delay, int(start) + self._min_interval)
        return earliest, max(earliest, int(start) + self._interval)
