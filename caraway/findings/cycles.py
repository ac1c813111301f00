"""What several checks need to know about negotiation cycles."""

from collections.abc import Iterable

import numpy as np

from caraway.analysis.series.rates import Uptime
from caraway.condor.config import Config
from caraway.findings.inspection import Inspection
from caraway.model.samples import Mask, Samples, Times, Values
from caraway.state.negotiation import STALL_SECONDS, cycle_news

NEGOTIATOR = "NEGOTIATOR"
STOCK_INTERVAL = 60
STOCK_DELAY = 20
# From a match until its job counts as running.
_START_SECONDS = 30
_CYCLE_AND_START = STOCK_INTERVAL + _START_SECONDS


def consecutive(cycles: Samples) -> Mask:
    """For each cycle but the first, whether it came straight after the one before it."""
    ends = np.diff(cycles["End"])
    # A row's period is known only if the cycle before it was in some ad, which may not be stored.
    follows: Mask = np.isfinite(cycles["Period"][1:]) & ~(ends > cycles["Period"][1:] + 1)
    return follows


def growth_between(schedds: Iterable[Samples], counter: str, starts: Times, ends: Times) -> Values:
    """A counter's growth over all schedds in each period; a gap where no schedd was sampled."""
    total, seen = np.zeros(len(starts)), np.zeros(len(starts), bool)
    for samples in schedds:
        growth = Uptime(samples).increase(samples[counter])
        if np.isfinite(growth).any():
            so_far = np.nancumsum(growth)
            total += np.interp(ends, samples.times, so_far)
            total -= np.interp(starts, samples.times, so_far)
            seen |= (ends > samples.times[0]) & (starts < samples.times[-1])
    return np.where(seen, total, np.nan)


def shortest_period(config: Config) -> int:
    """The time between cycles that nothing prompts, if they take no time themselves."""
    knobs = ("NEGOTIATOR_INTERVAL", "NEGOTIATOR_CYCLE_DELAY", "NEGOTIATOR_MIN_INTERVAL")
    return max(1, *(config.integer(knob, NEGOTIATOR) for knob in knobs))


def negotiated_by(pool: Inspection, since: int) -> int | None:
    """When jobs that were idle at a time had been through negotiation, if they have yet."""
    news = cycle_news(pool)
    if not len(news) or not pool.is_polled:
        return since + _CYCLE_AND_START
    # After a stall, the wait for a cycle begins anew.
    resumed = news[1:][np.diff(news) > STALL_SECONDS]
    later = news[news > max(since, resumed.max(initial=0) - 1)]
    return max(int(later[0]) + _START_SECONDS, since + _CYCLE_AND_START) if len(later) else None
