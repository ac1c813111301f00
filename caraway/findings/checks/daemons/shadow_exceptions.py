"""Runs that fail for reasons other than the job's own."""

from collections.abc import Iterator
from typing import NamedTuple

from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Excess, Inspection
from caraway.findings.thresholds import SEVERITIES, Threshold


class _Signal(NamedTuple):
    metric: str
    what: str
    # A name, and the expression by which a job that keeps failing in this way is known.
    policy: str
    expression: str


_SIGNALS = {
    "shadow-exceptions": _Signal(
        "RecentJobsExitException",
        "ended in a shadow exception",
        "ShadowExceptions",
        "NumShadowExceptions > 10",
    ),
    "jobs-not-started": _Signal(
        "RecentJobsNotStarted",
        "ended before the job began",
        "NotStarted",
        "NumShadowStarts - NumJobStarts > 10",
    ),
}
# The first HTCondor with SYSTEM_PERIODIC_HOLD_NAMES.
_NAMES_VERSION = (9, 7)
_ADVICE = (
    "# The ShadowLog names the machine and the error: often a full disk or a missing input file.\n"
    "# Meanwhile, hold the jobs that keep failing:"
)


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    for name, samples in pool.present("schedd").items():
        excesses = {}
        for key, signal in _SIGNALS.items():
            threshold = pool.thresholds.of(key, "schedd")
            if excess := pool.excess("schedd", name, samples, signal.metric, threshold, last=1):
                excesses[signal] = excess
        if excesses:
            has_names = (pool.version("schedd") or _NAMES_VERSION) >= _NAMES_VERSION
            yield _observation(name, excesses, has_names)


def _observation(name: str, excesses: dict[_Signal, Excess], has_names: bool) -> Observation:
    summaries, remedy = [], [_ADVICE]
    for signal, excess in excesses.items():
        when = excess.wording("in the recent window", "in one window earlier in the hour")
        summaries.append(f"{excess.value:.0f} runs {signal.what} {when}")
        if not has_names:
            remedy.append(f"# add `|| ({signal.expression})` to SYSTEM_PERIODIC_HOLD.")
            continue
        remedy.append(f"SYSTEM_PERIODIC_HOLD_NAMES = $(SYSTEM_PERIODIC_HOLD_NAMES) {signal.policy}")
        remedy.append(f"SYSTEM_PERIODIC_HOLD_{signal.policy} = {signal.expression}")
    worst = max(excesses.values(), key=lambda excess: SEVERITIES.index(excess.severity))
    evidence: Evidence = {signal.metric: excess.value for signal, excess in excesses.items()}
    evidence |= worst.evidence()
    summary = "; ".join(summaries)
    return Observation(worst.severity, name, summary, evidence, "\n".join(remedy), worst.since)


CHECK = Check(
    id="shadow-exceptions",
    help="Many runs end in a shadow exception or never begin",
    cause=(
        "A shadow gives up when it loses its execution point or cannot transfer a job's files. "
        "The job goes back to idle and is tried again, so one bad machine or job can fail often."
    ),
    kind="schedd",
    metrics=tuple(signal.metric for signal in _SIGNALS.values()),
    reads={"schedd": [signal.metric for signal in _SIGNALS.values()]},
    thresholds=[
        Threshold("jobs", "RecentJobsExitException", critical=20),
        Threshold("jobs", "RecentJobsNotStarted", critical=40, signal="jobs-not-started"),
    ],
    in_pool=_in_pool,
)
