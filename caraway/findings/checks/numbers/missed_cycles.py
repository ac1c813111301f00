"""Negotiation cycles that came and went between two ads."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from caraway.condor.config import Config
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.cycles import NEGOTIATOR, consecutive, shortest_period
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Thresholds
from caraway.model.records import AD_LIFETIME
from caraway.model.samples import Mask, Samples, first_known
from caraway.state.current import Presence

_AFTER_CYCLE = "NEGOTIATOR_UPDATE_AFTER_CYCLE"
_UPDATE_INTERVAL = "NEGOTIATOR_UPDATE_INTERVAL"
_LENGTH = "NEGOTIATION_CYCLE_STATS_LENGTH"
# Stock settings publish three cycles in five.
_STOCK_SHARE = 3 / 5


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    for name, cycles in pool.hour("cycle").items():
        periods = cycles["Period"][cycles["Period"] > 0]
        if not len(periods):
            continue
        period, steps = float(np.median(periods)), np.diff(cycles.times)
        holes = ~consecutive(cycles) & (steps > 1.5 * period) & _watched(pool, name, cycles)
        if missed := int((np.round(steps[holes] / period) - 1).sum()):
            every = len(cycles) + missed
            summary = f"About {missed} of {every} negotiation cycles were in no ad that was sampled"
            evidence: Evidence = {"seen": len(cycles), "missed": missed, "period": period}
            length = min(100, max(10, ceil(steps[holes].max() / period) * 2))
            remedy = f"{_LENGTH} = {length}"
            if not _reports_every_cycle(pool.hour("negotiator").get(name), period):
                remedy = f"{_AFTER_CYCLE} = true\n{remedy}"
            since = int(cycles.times[holes.argmax()])
            yield Observation("info", name, summary, evidence, remedy, since)


def _reports_every_cycle(ads: Samples | None, period: float) -> bool:
    """If so, the cycles were missed between polls, and only a longer list would hold them."""
    if ads is None or len(ads) < 2:
        return False
    updates = first_known(np.diff(ads["UpdateSequenceNumber"]), np.ones(len(ads) - 1))
    return bool(np.median(updates * period / np.diff(ads.times)) > _STOCK_SHARE)


def _watched(pool: Inspection, name: str, cycles: Samples) -> Mask:
    """Between which cycles both the negotiator and the sampling were running."""
    presence = Presence(pool.history, pool.pool, "negotiator", pool.start, pool.time)
    trouble = np.sort(presence.interruptions(name))
    calm: Mask = np.diff(np.searchsorted(trouble, cycles.times, "right")) == 0
    return calm & (np.diff(cycles.times) <= AD_LIFETIME)


def _in_config(config: Config, thresholds: Thresholds) -> Iterator[Observation]:
    length, period = config.integer(_LENGTH, NEGOTIATOR), shortest_period(config)
    per_ad = config.integer(_UPDATE_INTERVAL, NEGOTIATOR) / period
    if config.boolean(_AFTER_CYCLE, NEGOTIATOR) or length >= per_ad * _STOCK_SHARE:
        return
    summary = f"Each ad holds {length} of the {per_ad:.0f} cycles that ran since the ad before"
    evidence: Evidence = {"length": length, "cycles_per_ad": round(per_ad, 1), "period": period}
    yield Observation("info", _AFTER_CYCLE, summary, evidence, f"{_AFTER_CYCLE} = true")


CHECK = Check(
    id="missed-cycles",
    help="Some negotiation cycles never reach the pool collector",
    cause=(
        "The negotiator's ad holds its last few cycles, three by default, and is sent every five "
        "minutes. Cycles that fall out of it in between did run, but no monitor sees them, so "
        "sums of matches come out low."
    ),
    kind="cycle",
    metrics=("Period",),
    scenario="cycle-statistics",
    reads={"cycle": ("Period", "End"), "negotiator": ("UpdateSequenceNumber",)},
    in_pool=_in_pool,
    in_config=_in_config,
)
