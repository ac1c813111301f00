"""A daemon with no idle time left."""

from collections.abc import Iterator

import numpy as np

from caraway.analysis.series.rates import CLOCKS, Uptime
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Threshold

_METRIC = "RecentDaemonCoreDutyCycle"
# A daemon is rightly busy while it starts.
_START_UP_SECONDS = 60
_SUSTAINED_SECONDS = 300

_REMEDIES = {
    "schedd": (
        "# Spread users over more schedds, put SPOOL on a faster disk, or slow the churn:\n"
        "JOB_START_COUNT = 10\nJOB_START_DELAY = 1"
    ),
    "negotiator": (
        "# If you do not use preemption, leaving it out shortens every cycle:\n"
        "NEGOTIATOR_CONSIDER_PREEMPTION = false"
    ),
    "collector": (
        "# Add child collectors, or have the execution points report less often:\n"
        "UPDATE_INTERVAL = 400"
    ),
}


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    for kind, remedy in _REMEDIES.items():
        threshold = pool.thresholds.of("duty-cycle", kind)
        for name, samples in pool.present(kind).items():
            if not (samples[_METRIC] > threshold.lowest).any():
                continue
            samples = samples.rows(~(Uptime(samples).age < _START_UP_SECONDS))
            last = int(np.sum(samples.times >= samples.times[-1:] - _SUSTAINED_SECONDS))
            if excess := pool.excess(kind, name, samples, _METRIC, threshold, last):
                summary = f"The {kind} {excess.wording('is', 'was')} {excess.value:.1%} busy"
                evidence: Evidence = {"duty_cycle": round(excess.value, 4), **excess.evidence()}
                yield Observation(
                    excess.severity, name, summary, evidence, remedy, excess.since, kind
                )


CHECK = Check(
    id="duty-cycle",
    help="A daemon is busy nearly all the time",
    cause=(
        "Each daemon does its work on one thread. Near a duty cycle of 1, commands queue up and "
        "time out, and at 0.98 a schedd stops asking for matches."
    ),
    kind="schedd",
    metrics=(_METRIC,),
    reads=dict.fromkeys(_REMEDIES, (_METRIC, *CLOCKS)),
    thresholds=(
        Threshold("duty-cycle", "schedd", None, 0.9, 0.95, "ratio", "Share of time busy"),
        Threshold("duty-cycle", "negotiator", None, 0.95, 0.98, "ratio", "Share of time busy"),
        Threshold("duty-cycle", "collector", None, 0.95, 0.98, "ratio", "Share of time busy"),
    ),
    in_pool=_in_pool,
)
