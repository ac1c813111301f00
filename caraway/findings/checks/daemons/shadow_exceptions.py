"""Runs that fail for reasons other than the job's own."""

from collections.abc import Iterator

from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Threshold

_SIGNALS = {
    "shadow-exceptions": ("RecentJobsExitException", "ended in a shadow exception"),
    "jobs-not-started": ("RecentJobsNotStarted", "ended before the job began"),
}
_REMEDY = (
    "# The ShadowLog names the machine and the error: often a full disk or a missing input file.\n"
    "# Meanwhile, hold the jobs that keep failing:\n"
    "SYSTEM_PERIODIC_HOLD = ($(SYSTEM_PERIODIC_HOLD:false)) || NumShadowExceptions > 10"
)


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    for name, samples in pool.present("schedd").items():
        for signal, (metric, what) in _SIGNALS.items():
            threshold = pool.thresholds.of(signal, "schedd")
            if excess := pool.excess("schedd", name, samples, metric, threshold, last=1):
                when = excess.wording("in the recent window", "in one window earlier in the hour")
                summary = f"{excess.value:.0f} runs {what} {when}"
                evidence: Evidence = {metric: excess.value, **excess.evidence()}
                yield Observation(excess.severity, name, summary, evidence, _REMEDY, excess.since)


CHECK = Check(
    id="shadow-exceptions",
    help="Many runs end in a shadow exception or never begin",
    cause=(
        "A shadow gives up when it loses its execution point or cannot transfer a job's files. "
        "The job goes back to idle and is tried again, so one bad machine or job can fail often."
    ),
    kind="schedd",
    metrics=tuple(metric for metric, _ in _SIGNALS.values()),
    reads={"schedd": [metric for metric, _ in _SIGNALS.values()]},
    thresholds=(
        Threshold("shadow-exceptions", "schedd", None, None, 20, "jobs", "RecentJobsExitException"),
        Threshold("jobs-not-started", "schedd", None, None, 40, "jobs", "RecentJobsNotStarted"),
    ),
    in_pool=_in_pool,
)
