"""Jobs that start with no match, which makes a working negotiator look idle."""

from collections.abc import Iterator

import numpy as np

from caraway.analysis.series.rates import CLOCKS, Uptime
from caraway.condor.config import Config
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.cycles import consecutive
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Threshold, Thresholds
from caraway.model.samples import Samples, first_known

_WORKLIFE = "CLAIM_WORKLIFE"
_COUNTERS = ("JobsStarted", "ShadowsStarted", "ShadowsRecycled")
_LOCAL_JOBS = tuple(
    f"Total{universe}Jobs{state}"
    for universe in ("Scheduler", "Local")
    for state in ("Idle", "Running")
)
_FEWEST_JOBS = 10
# A removal empties the queue at a stroke, whereas reuse drains it cycle after cycle.
_FEWEST_FALLS = 3
_REMEDY = (
    "# Nothing needs changing: judge throughput by JobStartRate, not by matches.\n"
    "# A shorter life hands slots back to fair share sooner, and costs more matches:\n"
    f"{_WORKLIFE} = 600"
)


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    negotiators = pool.hour("cycle")
    if not negotiators:
        return
    name = max(negotiators, key=lambda each: np.nansum(negotiators[each]["Matches"]))
    counts = [_starts_and_reuses(samples) for samples in pool.hour("schedd").values()]
    started, reused = np.nansum([(0, 0), *counts], axis=0)
    if not started and len(negotiators) == 1:
        started, reused = _drain(negotiators[name])
    if reused < _FEWEST_JOBS:
        return
    if severity := pool.thresholds.of("claim-reuse", "cycle").severity(reused / started):
        summary = f"{reused:.0f} of {started:.0f} jobs started on a reused claim, with no match"
        evidence: Evidence = {"started": int(started), "reused": int(reused)}
        yield Observation(severity, name, summary, evidence, _REMEDY)


def _starts_and_reuses(samples: Samples) -> tuple[float, float]:
    """A job that starts without a new shadow took over the shadow, and claim, of another.

    So it seems of DAGMan and local jobs too, which need no shadow. Where a schedd may have run
    those, only its own count of recycled shadows is believed.
    """
    uptime = Uptime(samples)
    started, shadows, recycled = (
        samples[f"Recent{name}"] if len(samples) == 1 else uptime.increase(samples[name])
        for name in _COUNTERS
    )
    has_local_jobs = any((samples[name] > 0).any() for name in _LOCAL_JOBS)
    had_no_shadow = (samples["ShadowsRunning"] == 0) & (shadows == 0)
    had_no_shadow[1:] &= samples["ShadowsRunning"][:-1] == 0
    reused = first_known(recycled, np.where(has_local_jobs | had_no_shadow, 0, started - shadows))
    known = np.isfinite(started + reused)
    return float(started[known].sum()), min(float(reused[known].sum()), float(started[known].sum()))


def _drain(cycles: Samples) -> tuple[float, float]:
    """With no schedd to ask: how far the queue fell, and how much of that no match explains."""
    follows = consecutive(cycles)
    falls = -np.diff(cycles["NumIdleJobs"])[follows]
    matches = cycles["Matches"][:-1][follows]
    if ((falls > 0) & (matches == 0)).sum() < _FEWEST_FALLS:
        return 0, 0
    fallen = float(falls[falls > 0].sum())
    return fallen, fallen - float(np.nansum(matches))


def _in_config(config: Config, thresholds: Thresholds) -> Iterator[Observation]:
    worklife = config.integer(_WORKLIFE, "STARTD")
    if worklife < 0:
        summary = "Claims never expire: a user with jobs left keeps a slot without another match"
        evidence: Evidence = {"worklife": worklife, "where": config.where(_WORKLIFE, "STARTD")}
        yield Observation("info", _WORKLIFE, summary, evidence, f"{_WORKLIFE} = 1200")


CHECK = Check(
    id="claim-reuse",
    help="Most jobs start on reused claims, so matches understate the work done",
    cause=(
        "When a job ends, the schedd starts the same user's next job on that claim without asking "
        "the negotiator, for up to CLAIM_WORKLIFE. A busy pool can show 0 matches for many cycles."
    ),
    kind="cycle",
    metrics=("Matches", "StartsByReuse"),
    scenario="cycle-statistics",
    reads={
        "cycle": ("Matches", "NumIdleJobs", "Period", "End"),
        "schedd": (
            *CLOCKS,
            *_COUNTERS,
            *(f"Recent{name}" for name in _COUNTERS),
            *_LOCAL_JOBS,
            "ShadowsRunning",
        ),
    },
    thresholds=[Threshold("ratio", "Starts that needed no match", info=0.5)],
    in_pool=_in_pool,
    in_config=_in_config,
)
