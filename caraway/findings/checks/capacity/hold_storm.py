"""Many jobs going on hold at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from caraway.findings.changes import follows_a_gap, recent_peaks, run_starts
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Threshold
from caraway.findings.wording import most_first
from caraway.model.samples import Samples, carried
from caraway.state.rounds import ROUND_SECONDS, sender_of
from caraway.state.workload import count, job_counts, submitters
from caraway.text.times import format_time

MAX_SUBMITTERS_READ = 10

# Holds are measured against the queue, but as if that were neither tiny nor huge.
_QUEUE_SIZES = (100, 5000)
# A smaller queue counts when this many jobs, and nearly all that it had, go on hold.
_FEWEST_JOBS = 5
_NEARLY_ALL = 0.9
# Jobs that are submitted with their input are held while it is spooled.
_PASSING_SECONDS = 30
# A storm is over when no more than this share of its jobs is still held.
_LEFT_OVER = 0.25
_REMEDY = (
    "# condor_q -all -hold gives each job's reason. Mend that, then condor_release the jobs, or\n"
    "# condor_rm them. If one reason hits many users, look at SYSTEM_PERIODIC_HOLD and at what\n"
    "# they share: a file server, a credential, a container image."
)


class _Storm(NamedTuple):
    since: int
    previous: int
    held_before: float
    share: float


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    threshold = pool.thresholds.of("hold-storm", "schedd")
    for name, queue in job_counts(pool).items():
        queue = queue.rows(np.isfinite(queue["held"]))
        storm = _storm(queue, threshold.lowest)
        if storm is None or not pool.has_lasted(storm.since, _PASSING_SECONDS):
            continue
        held, whose = int(queue["held"][-1]), _whose(pool, name, storm)
        summary = (
            f"Held jobs rose from {storm.held_before:,.0f} at {format_time(storm.since)}, "
            f"and are now {held:,}"
        )
        summary += f"; most are of {', '.join(whose)}" if whose else ""
        evidence: Evidence = {
            "held_jobs": held,
            "held_before": int(storm.held_before),
            "submitters": whose,
        }
        severity = threshold.severity(storm.share) or "info"
        kind = "schedd" if "limit" in queue.columns else "submitter"
        yield Observation(severity, name, summary, evidence, _REMEDY, storm.since, kind)


def _storm(queue: Samples, least_share: float) -> _Storm | None:
    """The first sudden rise of held jobs that has not been cleared since."""
    times, held = queue.times, queue["held"]
    if len(queue) < 2 or held[-1] <= held.min() or np.ptp(held) < _FEWEST_JOBS:
        return None
    running = np.nan_to_num(queue["running"])
    active = running + np.nan_to_num(queue["idle"])
    before, active_before = -recent_peaks(times, -held), recent_peaks(times, active)
    rise = held - before
    shares = (rise / active_before.clip(*_QUEUE_SIZES)).clip(max=1)
    emptied = (rise >= _NEARLY_ALL * active_before) & (active <= (1 - _NEARLY_ALL) * active_before)
    shares[emptied & (rise >= _FEWEST_JOBS) & (recent_peaks(times, running) > 0)] = 1
    # Between snapshots that are far apart, held jobs may have gathered slowly.
    shares[follows_a_gap(times) & (rise <= before)] = 0
    for row in run_starts(shares > least_share):
        extra = held[row:] - before[row]
        if (extra > _LEFT_OVER * np.maximum.accumulate(extra)).all():
            calm = times[:row][held[:row] <= before[row]][-1]
            return _Storm(int(times[row]), int(calm), before[row], float(shares[row:].max()))
    return None


def _whose(pool: Inspection, schedd: str, storm: _Storm) -> list[str]:
    """Who has the most held jobs that were not held before."""
    own = [
        each for each in submitters(pool) if schedd in (each.name, sender_of(each.name) or schedd)
    ]
    own = sorted(own, key=lambda each: -count(each, "HeldJobs"))[:MAX_SUBMITTERS_READ]
    then = np.array([storm.previous + ROUND_SECONDS])
    rises = []
    for each in own:
        [before] = carried(pool.day("submitter", each.name, ["HeldJobs"]), "HeldJobs", then)
        rises.append((each.name, count(each, "HeldJobs") - np.nan_to_num(before)))
    return most_first(rises)


CHECK = Check(
    id="hold-storm",
    help="Many of a schedd's jobs have gone on hold at once",
    cause=(
        "A held job neither runs nor counts as idle, so the queue looks short. Many at once mean "
        "one cause: missing input, a full disk, an expired credential, a policy, or condor_hold."
    ),
    kind="schedd",
    metrics=("TotalHeldJobs", "TotalRunningJobs", "TotalIdleJobs"),
    thresholds=[Threshold("ratio", "Queue held in ten minutes", warning=0.2, critical=0.5)],
    in_pool=_in_pool,
    needs_onset=True,
)
