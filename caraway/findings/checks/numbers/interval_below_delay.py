"""A negotiation interval that the cycle delay overrides."""

from collections.abc import Iterator

import numpy as np

from caraway.analysis.series.rates import CLOCKS
from caraway.condor.config import Config
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.cycles import (
    NEGOTIATOR,
    STOCK_DELAY,
    STOCK_INTERVAL,
    consecutive,
    growth_between,
)
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Thresholds
from caraway.model.samples import Mask, Samples, first_known

_INTERVAL = "NEGOTIATOR_INTERVAL"
_DELAY = "NEGOTIATOR_CYCLE_DELAY"
_MIN_INTERVAL = "NEGOTIATOR_MIN_INTERVAL"
_FEWEST_CYCLES = 2
# A submission reaches the negotiator by way of the schedd's next update, up to this much later.
_RESCHEDULE_LAG = 10


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    """No ad states either knob. The sign is a rest of just the stock delay, with nothing to
    prompt the next cycle, and never a longer one. An interval of exactly that or a stream of
    reschedules looks the same, so the summary claims only what is true of all three.
    """
    if pool.config and pool.config.integer(_DELAY, NEGOTIATOR) != STOCK_DELAY:
        return
    for name, cycles in pool.hour("cycle").items():
        follows = consecutive(cycles)
        rests = cycles.times[1:] - cycles["End"][:-1]
        pinned = follows & (np.abs(rests - STOCK_DELAY) <= 1)
        others = np.flatnonzero(follows & ~pinned)
        pinned[: others[-1] + 1 if len(others) else 0] = False
        telling = pinned & (np.diff(cycles.times) < STOCK_INTERVAL - 2) & _unprompted(pool, cycles)
        if telling.sum() >= _FEWEST_CYCLES:
            period = float(np.median(np.diff(cycles.times)[telling]))
            summary = (
                f"Cycles come every {period:g} s, as soon as the stock {STOCK_DELAY} s delay "
                f"allows: with that delay, a lower {_INTERVAL} or a reschedule brings none sooner"
            )
            evidence: Evidence = {
                "period": period,
                "delay": STOCK_DELAY,
                "cycles": int(pinned.sum()),
            }
            remedy = f"# Only if you want cycles more often than that.\n{_DELAY} = 5"
            since = int(cycles.times[pinned.argmax()])
            yield Observation("info", name, summary, evidence, remedy, since)


def _unprompted(pool: Inspection, cycles: Samples) -> Mask:
    """For each cycle but the first, whether no submission can have asked for it."""
    submitted = growth_between(
        pool.hour("schedd").values(),
        "JobsSubmitted",
        cycles.times[:-1] - _RESCHEDULE_LAG,
        cycles.times[1:] + 1,
    )
    unprompted: Mask = first_known(submitted, cycles["NumIdleJobs"][1:]) == 0
    return unprompted


def _in_config(config: Config, thresholds: Thresholds) -> Iterator[Observation]:
    interval = config.integer(_INTERVAL, NEGOTIATOR)
    floors = {knob: config.integer(knob, NEGOTIATOR) for knob in (_DELAY, _MIN_INTERVAL)}
    above = [knob for knob, floor in floors.items() if floor > max(1, interval)]
    if not above or config.boolean("SIM_ADAPTIVE_INTERVAL", NEGOTIATOR):
        return
    knob = max(above, key=floors.__getitem__)
    stated = _INTERVAL if config.is_set(_INTERVAL, NEGOTIATOR) else knob
    summary = (
        f"{_INTERVAL} = {interval} has no effect: {knob} keeps cycles "
        f"at least {floors[knob]} s apart"
    )
    evidence: Evidence = {
        "interval": interval,
        "delay": floors[_DELAY],
        "min_interval": floors[_MIN_INTERVAL],
        "where": config.where(stated, NEGOTIATOR),
    }
    remedy = "\n".join(f"{each} = {max(1, interval)}" for each in above)
    yield Observation("warning", stated, summary, evidence, remedy)


CHECK = Check(
    id="interval-below-delay",
    help="NEGOTIATOR_CYCLE_DELAY, not NEGOTIATOR_INTERVAL, decides how often cycles run",
    cause=(
        "After each cycle the negotiator rests for NEGOTIATOR_CYCLE_DELAY, 20 s by default, so "
        "that matched slots can report their new state. The interval, a submission and "
        "condor_reschedule all wait for that."
    ),
    kind="cycle",
    metrics=("Period", "Duration"),
    scenario="cycle-delay",
    reads={"cycle": ("Period", "End", "NumIdleJobs"), "schedd": ("JobsSubmitted", *CLOCKS)},
    in_pool=_in_pool,
    in_config=_in_config,
    # Steady submissions ask for a cycle every 20 s whatever the interval.
    can_hide=True,
)
