"""A count of idle jobs that stands still while jobs start."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from caraway.analysis.series.rates import CLOCKS
from caraway.condor.config import Config
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.cycles import consecutive, growth_between, shortest_period
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Threshold, Thresholds
from caraway.model.samples import Samples

_INTERVAL = "SCHEDD_INTERVAL"
_FEWEST_CYCLES = 3
MAX_SUBMITTERS_READ = 20


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    threshold = pool.thresholds.of("idle-count-lag", "cycle")
    for name, cycles in pool.hour("cycle").items():
        runs = [(_started_unseen(pool, run), run) for run in _standstills(cycles)]
        if not runs:
            continue
        started, run = max(runs, key=lambda each: each[0])
        idle, start, end = run["NumIdleJobs"][0], int(run.times[0]), int(run.times[-1])
        severity = threshold.severity(started / idle)
        if severity and 1 <= started <= idle and not _recounted(pool, start, end):
            summary = (
                f"The negotiator counted {idle:.0f} idle jobs for {end - start} s "
                f"while about {started:.0f} of them started"
            )
            evidence: Evidence = {
                "idle_jobs": int(idle),
                "started": round(started),
                "seconds": end - start,
                "cycles": len(run),
            }
            remedy = _remedy((end - start) // (len(run) - 1))
            yield Observation(severity, name, summary, evidence, remedy, start)


def _standstills(cycles: Samples) -> Iterator[Samples]:
    """Runs of consecutive cycles with the same count of idle jobs."""
    idle = cycles["NumIdleJobs"]
    changes = np.flatnonzero(~(consecutive(cycles) & (np.diff(idle) == 0))) + 1
    for first, last in pairwise([0, *changes, len(cycles)]):
        if last - first >= _FEWEST_CYCLES and idle[first] > 0:
            yield cycles.rows(slice(first, last))


def _started_unseen(pool: Inspection, run: Samples) -> float:
    """Starts during the run; none if submissions may have taken their places."""
    schedds, start, end = pool.hour("schedd").values(), run.times[:1], run.times[-1:]
    if growth_between(schedds, "JobsSubmitted", start, end)[0] >= 1:
        return 0
    started = growth_between(schedds, "JobsStarted", start, end)[0]
    return float(np.nansum(run["Matches"][:-1]) if np.isnan(started) else started)


def _recounted(pool: Inspection, start: int, end: int) -> bool:
    """Whether fresh submitter ads bore the count out."""
    names = pool.history.names(pool.pool, "submitter", start + 1, end - 1)
    ads = (pool.read("submitter", n, ["IdleJobs"], start + 1) for n in names[:MAX_SUBMITTERS_READ])
    return any(((each.times < end) & (each["IdleJobs"] > 0)).any() for each in ads)


def _in_config(config: Config, thresholds: Thresholds) -> Iterator[Observation]:
    interval, period = config.integer(_INTERVAL, "SCHEDD"), shortest_period(config)
    if config.is_set(_INTERVAL, "SCHEDD") and interval >= _FEWEST_CYCLES * period:
        summary = f"Idle counts can be {interval} s old, which is {interval // period} cycles"
        where = config.where(_INTERVAL, "SCHEDD")
        evidence: Evidence = {"schedd_interval": interval, "period": period, "where": where}
        yield Observation("info", _INTERVAL, summary, evidence, _remedy(period))


def _remedy(period: int) -> str:
    return (
        "# On each schedd. Every update walks the job queue, so mind a large schedd's duty cycle.\n"
        f"{_INTERVAL} = {min(60, max(15, period))}"
    )


CHECK = Check(
    id="idle-count-lag",
    help="The negotiator's count of idle jobs is minutes behind the queue",
    cause=(
        "NumIdleJobs comes from submitter ads, not from the queue. A schedd sends those after a "
        "submission, but not when jobs start or end, so a draining queue is reported only every "
        "SCHEDD_INTERVAL. Matching itself uses the live queue."
    ),
    kind="cycle",
    metrics=("NumIdleJobs", "Matches"),
    scenario="cycle-statistics",
    reads={
        "cycle": ("NumIdleJobs", "Matches", "Period", "End"),
        "schedd": ("JobsSubmitted", "JobsStarted", *CLOCKS),
    },
    thresholds=[Threshold("ratio", "Idle jobs that had since started", info=0.01)],
    in_pool=_in_pool,
    in_config=_in_config,
)
