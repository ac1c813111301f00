"""The oldest published cycle period, which is always 0."""

from collections.abc import Iterator
from itertools import count, takewhile

import numpy as np

from caraway.condor.config import Config
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.cycles import NEGOTIATOR
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Thresholds

_LENGTH = "NEGOTIATION_CYCLE_STATS_LENGTH"
_REMEDY = (
    "# No setting removes the 0: leave the oldest period out of any mean.\n"
    f"# This publishes more true periods beside it.\n{_LENGTH} = 10"
)
# The first cycle runs this soon after the negotiator starts, and truly has no period.
_START_UP_SECONDS = 10


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    stored = set(pool.history.attributes(pool.pool, "negotiator"))
    indexes = list(takewhile(lambda n: f"LastNegotiationCyclePeriod{n}" in stored, count()))
    periods = [f"LastNegotiationCyclePeriod{n}" for n in indexes]
    starts = [f"LastNegotiationCycleTime{n}" for n in indexes]
    for name, hour in pool.present("negotiator").items():
        ad = pool.read("negotiator", name, periods + starts, int(hour.times[-1]))
        published = [float(ad[key][-1]) for key in periods if np.isfinite(ad[key][-1])]
        if not published or published[-1] != 0:
            continue
        began, started = ad[starts[len(published) - 1]][-1], hour["DaemonStartTime"][-1]
        if np.isnan(started):
            earlier = name in pool.hour("cycle") and pool.hour("cycle")[name].times[0] < began
            is_false = earlier or len(published) > 1
        else:
            is_false = not began <= started + _START_UP_SECONDS
        if is_false:
            yield _observation(name, published)


def _observation(name: str, published: list[float]) -> Observation:
    index = len(published) - 1
    summary = f"LastNegotiationCyclePeriod{index} is a false 0"
    evidence: Evidence = {"index": index, "periods": published}
    if index:
        true, biased = sum(published) / index, sum(published) / len(published)
        summary += f": in this ad the mean period is {true:.1f} s, not {biased:.1f} s"
        evidence |= {"mean_period": round(true, 1), "mean_with_zero": round(biased, 1)}
    return Observation("info", name, summary, evidence, _REMEDY)


def _in_config(config: Config, thresholds: Thresholds) -> Iterator[Observation]:
    if config.integer(_LENGTH, NEGOTIATOR) != 1:
        return
    if not config.boolean("SIM_EXACT_CYCLE_PERIOD", NEGOTIATOR):
        summary = "With one cycle in the ad, the only period published is always a false 0"
        evidence: Evidence = {"length": 1, "where": config.where(_LENGTH, NEGOTIATOR)}
        yield Observation("info", _LENGTH, summary, evidence, _REMEDY)


CHECK = Check(
    id="false-zero-period",
    help="The oldest cycle in the negotiator's ad has a period of 0 that never happened",
    cause=(
        "The negotiator works out each period from the next older cycle in the same ad. The "
        "oldest has none, so it gets 0. Caraway's own Period leaves that value out."
    ),
    kind="negotiator",
    metrics=("LastNegotiationCyclePeriod0", "OldestCyclePeriod"),
    scenario="cycle-statistics",
    reads={"negotiator": ("DaemonStartTime",)},
    in_pool=_in_pool,
    in_config=_in_config,
)
