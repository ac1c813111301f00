"""A schedd that had jobs and is no longer heard from."""

from collections.abc import Iterator

import numpy as np

from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Threshold
from caraway.state.last_seen import last_seen
from caraway.state.readings import DAY
from caraway.state.workload import RESTART_SECONDS, read_job_counts
from caraway.text.times import format_time

_REMEDY = (
    "# On its machine, see that condor_master runs, and read the MasterLog and SchedLog.\n"
    "# condor_on -schedd starts one that was turned off. Its running jobs are lost unless it is\n"
    "# back within their JobLeaseDuration, 40 minutes by default."
)


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    threshold = pool.thresholds.of("schedd-gone", "schedd")
    severity = threshold.severity(float("inf"))
    late_after = pool.thresholds.of("stale-ad", "schedd").lowest
    words = last_seen(pool, "schedd")
    # Without polls, only a newer ad of another schedd proves that one is late.
    newest = max((word.heard for word in words.values()), default=pool.time)
    proven = pool.time if pool.is_polled else newest
    for name, word in words.items():
        has_left = word.left is not None and pool.has_lasted(word.left, threshold.lowest)
        is_silent = word.left is None or word.is_late(word.left, late_after)
        is_silent = is_silent and word.is_late(proven, late_after) and word.usual_step > 0
        if (
            not severity
            or not (has_left or is_silent)
            or (word.left or word.heard) < pool.time - DAY
        ):
            continue
        queue = read_job_counts(pool, name)
        running, idle = (int(np.nansum(queue[count][-1:])) for count in ("running", "idle"))
        if running or idle:
            summary = (
                f"The schedd {'has gone' if word.left else 'is silent'}: it was last heard at "
                f"{format_time(word.heard)}, with {running:,} running and {idle:,} idle"
            )
            evidence: Evidence = {"running_jobs": running, "idle_jobs": idle}
            yield Observation(severity, name, summary, evidence, _REMEDY, word.heard)


CHECK = Check(
    id="schedd-gone",
    help="A schedd that had jobs has left the pool or fallen silent",
    cause=(
        "The schedd was shut down or has crashed, or its machine is out of reach. Its users cannot "
        "submit, its idle jobs are offered to no negotiator, and the pool's totals leave them out."
    ),
    kind="schedd",
    metrics=("TotalRunningJobs", "TotalIdleJobs"),
    thresholds=[Threshold("s", "Time without its ad", critical=RESTART_SECONDS)],
    in_pool=_in_pool,
)
