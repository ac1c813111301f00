"""Negotiation cycles that take long enough to keep jobs waiting."""

from collections.abc import Iterator

import numpy as np

from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Threshold
from caraway.model.samples import Samples

_PHASES = {
    "Phase1Duration": "fetching ads",
    "Phase2Duration": "accounting",
    "Phase3Duration": "sorting submitters",
    "Phase4Duration": "negotiating with schedds",
}
_CYCLES_JUDGED = 3
_REMEDY = (
    "# Fewer autoclusters help most. Then keep one slow schedd from holding up the rest:\n"
    "NEGOTIATOR_MAX_TIME_PER_SCHEDD = 30\n"
    "# And if you do not use preemption:\n"
    "NEGOTIATOR_CONSIDER_PREEMPTION = false"
)


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    threshold = pool.thresholds.of("slow-cycle", "negotiator")
    for name, cycles in pool.present("cycle").items():
        if excess := pool.excess("cycle", name, cycles, "Duration", threshold, _CYCLES_JUDGED):
            summary = f"Negotiation cycles {excess.wording('take', 'took')} {excess.value:g} s"
            evidence: Evidence = {"duration": excess.value, **excess.evidence()}
            if phase := _longest_phase(cycles.since(excess.since)):
                summary += f", mostly {phase}"
                evidence["longest_phase"] = phase
            evidence |= _out_of_time(pool, name)
            yield Observation(excess.severity, name, summary, evidence, _REMEDY, excess.since)


def _longest_phase(cycles: Samples) -> str | None:
    seconds = {what: np.nansum(cycles[phase]) for phase, what in _PHASES.items()}
    return max(seconds, key=seconds.__getitem__) if any(seconds.values()) else None


def _out_of_time(pool: Inspection, name: str) -> Evidence:
    """Whom the latest cycle skipped for lack of time."""
    ads = [each.ad for each in pool.negotiators if each.name == name]
    return {
        f"{who.lower()}_out_of_time": str(names)
        for ad in ads
        for who in ("Schedds", "Submitters")
        if (names := ad.get(f"LastNegotiationCycle{who}OutOfTime0"))
    }


CHECK = Check(
    id="slow-cycle",
    help="Negotiation cycles take a long time",
    cause=(
        "A cycle's work grows with slots, submitters and autoclusters, and one slow schedd holds "
        "up all the others. A free slot waits for the next cycle. A minute or more is usual in "
        "the largest pools."
    ),
    kind="cycle",
    metrics=("Duration", *_PHASES),
    reads={"cycle": ("Duration", *_PHASES)},
    thresholds=[
        Threshold("s", "Duration of a cycle", info=60, warning=120, critical=300, kind="negotiator")
    ],
    in_pool=_in_pool,
)
