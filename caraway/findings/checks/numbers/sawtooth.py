"""Recent values that fall by a whole quantum at once."""

from collections.abc import Iterator

import numpy as np

from caraway.analysis.recent.inference import RING_ATTRIBUTES, Inference, infer_ring, last_stretch
from caraway.condor.config import Config
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Threshold, Thresholds
from caraway.model.recent_window import (
    QUANTUM_KNOB,
    WINDOW_KNOB,
    RecentWindow,
    configured_window,
    quantum_knob,
)
from caraway.model.samples import Samples, usual_step
from caraway.state.readings import DAY

# With this many slots a tooth is under 2% of the value.
_SMOOTH_SLOTS = 60
# An hour of samples further apart than this seldom pins the quantum down.
_COARSE_STEP = 60


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    threshold = pool.thresholds.of("sawtooth", "schedd")
    for name, hour in pool.present("schedd").items():
        samples = last_stretch(hour)
        if not _has_activity(samples):
            continue
        ring = infer_ring(samples)
        if ring.quantum is None and len(samples) == len(hour) and _is_coarse(hour):
            samples = last_stretch(
                pool.read("schedd", name, list(RING_ATTRIBUTES), pool.time - DAY)
            )
            ring = infer_ring(samples)
        likely = ring.estimate
        # A quantum of 1 s is as fine as it gets, however short the window.
        if likely and likely.quantum > 1 and (severity := threshold.severity(likely.drop())):
            summary = _summary(likely, likely.slots(), "" if ring.quantum else "about ")
            remedy = _remedy(likely, QUANTUM_KNOB)
            yield Observation(severity, name, summary, _evidence(ring, likely), remedy)


def _has_activity(samples: Samples) -> bool:
    recent = ("RecentJobsSubmitted", "RecentJobsStarted", "RecentJobsCompleted")
    return any((samples[name] > 0).any() for name in (*recent, "RecentDCSelectWaittime"))


def _is_coarse(samples: Samples) -> bool:
    return len(samples) == 1 or usual_step(samples.times) > _COARSE_STEP


def _evidence(ring: Inference, likely: RecentWindow) -> Evidence:
    evidence: Evidence = {"quantum": ring.quantum, "window": ring.window}
    if ring.quantum is None:
        evidence["quantum_between"] = [ring.quanta[0], ring.quanta[-1]]
    return evidence | {"slots": likely.slots(), "drop": round(likely.drop(), 3)}


def _in_config(config: Config, thresholds: Thresholds) -> Iterator[Observation]:
    own = quantum_knob(config)
    for knob in dict.fromkeys([own, quantum_knob(config, daemon_core=True)]):
        stated = [name for name in (knob, WINDOW_KNOB) if config.is_set(name, "SCHEDD")]
        ring = configured_window(config, daemon_core=knob != own)
        slots = ring.slots(daemon_core=knob != own)
        severity = thresholds.of("sawtooth", "schedd").severity(1 / slots)
        if stated and severity and ring.quantum > 1:
            evidence: Evidence = {
                "quantum": ring.quantum,
                "window": ring.window,
                "slots": slots,
                "drop": round(1 / slots, 3),
                "where": config.where(stated[0], "SCHEDD"),
            }
            summary = _summary(ring, slots, "")
            yield Observation(severity, stated[0], summary, evidence, _remedy(ring, knob))


def _summary(ring: RecentWindow, slots: int, about: str) -> str:
    return (
        f"Recent* values drop by about {1 / slots:.0%} every {about}{ring.quantum} s "
        f"under steady load: the window is {ring.window} s and the quantum {about}{ring.quantum} s"
    )


def _remedy(ring: RecentWindow, knob: str) -> str:
    fine = np.arange(1, max(1, min(ring.window // _SMOOTH_SLOTS, DAY)) + 1)
    quantum = fine[ring.window % fine == 0][-1]
    return (
        "# Then restart the schedd: a reconfig leaves DaemonCore's timer at the old quantum.\n"
        f"{knob} = {quantum}"
    )


CHECK = Check(
    id="sawtooth",
    help="Recent* values have teeth, because the quantum is a large part of the window",
    cause=(
        "The pool is not at fault. HTCondor keeps its window as a few slots of one quantum each "
        "and throws the oldest away whole, so every Recent* value falls at once and climbs back. "
        "True rates, taken from the lifetime counters, are not affected."
    ),
    kind="schedd",
    metrics=("RecentJobsSubmitted", "TrueRecentJobsSubmitted"),
    scenario="sawtooth",
    reads={"schedd": (*RING_ATTRIBUTES, "RecentDCSelectWaittime")},
    thresholds=[Threshold("ratio", "Fall at each quantum's end", info=0.05)],
    in_pool=_in_pool,
    in_config=_in_config,
)
