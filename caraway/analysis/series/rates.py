"""True rates: differences of lifetime counters, which no window or quantum can distort."""

from functools import cached_property

import numpy as np

from caraway.model.samples import Mask, Samples, Values, divide, first_known

CLOCKS = ("DaemonStartTime", "StatsLifetime")


class Uptime:
    """When a daemon restarted and how long it had been up, from the `CLOCKS` of its samples."""

    def __init__(self, samples: Samples) -> None:
        self.times = samples.times
        self._started = samples["DaemonStartTime"]
        self._lifetime = samples["StatsLifetime"]

    @cached_property
    def age(self) -> Values:
        """Seconds since the daemon started; a gap where its ad does not say."""
        if not np.isnan(self._lifetime).any():
            return self._lifetime
        return first_known(self._lifetime, self.times - self._started)

    @cached_property
    def restarted(self) -> Mask:
        """True at the first sample after each restart."""
        moved = _steps(self._started)
        unknown = np.isnan(moved)
        restarted: Mask = (moved != 0) & ~unknown
        restarted[unknown] = self._lifetime_steps[unknown] < 0
        return restarted

    @cached_property
    def elapsed(self) -> Values:
        """The seconds that each sample's `increase` took."""
        elapsed = self._lifetime_steps.copy()
        unknown = np.flatnonzero(np.isnan(elapsed[1:])) + 1
        elapsed[unknown] = self.times[unknown] - self.times[unknown - 1]
        elapsed[self.restarted] = self.age[self.restarted]
        return elapsed

    @cached_property
    def _lifetime_steps(self) -> Values:
        return _steps(self._lifetime)

    def increase(self, counter: Values) -> Values:
        """Growth since the previous sample, or since a restart. An unexplained fall is a gap."""
        growth = _steps(counter)
        growth[self.restarted] = counter[self.restarted]
        growth[growth < 0] = np.nan
        return growth

    def rate(self, counter: Values) -> Values:
        return divide(self.increase(counter), self.elapsed)

    def trailing_rate(self, counter: Values, span: int) -> Values:
        """The rate since the last sample at least `span` seconds old, across any restart."""
        growth = self.increase(counter)
        known = (growth >= 0) & (self.elapsed >= 0)
        # From the sample before a restart until that restart, nothing is seen to happen.
        unseen = np.where(
            known & self.restarted, _steps(self.times.astype(np.float64)) - self.elapsed, 0
        )
        unseen = unseen.clip(min=0)
        grown = np.append(0.0, np.cumsum(np.where(known, growth, 0)))
        passed = np.append(0.0, np.cumsum(np.where(known, self.elapsed + unseen, 0)))
        first = np.searchsorted(self.times, self.times - span, "right")
        unseen_before_span = (self.times - span - self.times[first - 1]).clip(0, unseen[first])
        rate = divide(grown[1:] - grown[first], passed[1:] - passed[first] - unseen_before_span)
        return np.where(known, rate, np.nan)

    def duty_cycle(self, lifetime_share: Values) -> Values:
        """The share of time busy since the previous sample, from the share since the start."""
        busy = lifetime_share * self.age
        growth = np.where(self.restarted, busy, _steps(busy))
        # The daemon adds a wait to its sums before the pass it belongs to, so they can fall a bit.
        return divide(growth, self.elapsed).clip(0, 1)


def _steps(values: Values) -> Values:
    steps = np.empty(len(values))
    steps[:1] = np.nan
    with np.errstate(invalid="ignore"):
        np.subtract(values[1:], values[:-1], out=steps[1:])
    return steps
