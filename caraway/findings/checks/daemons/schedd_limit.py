"""A schedd that one of its own limits keeps from starting or taking more jobs."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from caraway.condor.ads.ad import Ad, Expression, figure
from caraway.condor.classad import evaluate
from caraway.errors import InputError
from caraway.findings.changes import spell_start
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Threshold
from caraway.model.samples import Samples
from caraway.state.workload import job_counts
from caraway.text.times import format_time

_PASSING_SECONDS = 60
# Once at its limit, a schedd counts as full until it is this far below the threshold.
_EASING = 0.9
_UNIVERSES = ("Scheduler", "Local")
_NUMBERS = (
    "TotalIdleJobs",
    "ScheddSwapExhausted",
    *(f"Start{universe}Universe" for universe in _UNIVERSES),
    *(f"Total{universe}Jobs{state}" for universe in _UNIVERSES for state in ("Idle", "Running")),
)


class _Limit(NamedTuple):
    summary: str
    evidence: Evidence
    remedy: str
    since: int | None = None


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    threshold = pool.thresholds.of("schedd-limit", "schedd")
    severity = threshold.severity(1)
    if severity is None:
        return
    ads = {each.name: each.ad for each in pool.ads("schedd", _NUMBERS)}
    for name in sorted(ads.keys() | job_counts(pool).keys()):
        queue, ad = job_counts(pool).get(name), ads.get(name, {})
        limits = [*_running_limit(pool, queue, threshold.lowest), *_other_limits(ad)]
        if limits:
            summary = "; ".join(limit.summary for limit in limits)
            evidence = {key: value for limit in limits for key, value in limit.evidence.items()}
            remedy = "\n".join(limit.remedy for limit in limits)
            since = limits[0].since
            yield Observation(severity, name, f"The schedd {summary}", evidence, remedy, since)


def _running_limit(pool: Inspection, queue: Samples | None, share: float) -> Iterator[_Limit]:
    if queue is None:
        return
    shadows, limit, waiting = queue["shadows"], queue["limit"], queue["idle"] > 0
    full, nearly = shadows >= share * limit, shadows >= _EASING * share * limit
    since = spell_start(queue.times, full & waiting, nearly & waiting)
    if since is None or not pool.has_lasted(since, _PASSING_SECONDS):
        return
    running, most, idle = int(shadows[-1]), int(limit[-1]), int(queue["idle"][-1])
    summary = (
        f"has been at its limit since {format_time(since)}: it runs {running:,} jobs of "
        f"MaxJobsRunning {most:,}, with {idle:,} idle"
    )
    evidence: Evidence = {"running_jobs": running, "max_jobs_running": most, "idle_jobs": idle}
    remedy = (
        "# If its machine has the memory, a few MiB a shadow, raise the limit and reconfig:\n"
        f"MAX_JOBS_RUNNING = {2 * most or 10_000}"
    )
    yield _Limit(summary, evidence, remedy, since)


def _other_limits(ad: Ad) -> Iterator[_Limit]:
    for universe in _UNIVERSES:
        idle, running = (figure(ad, f"Total{universe}Jobs{state}") for state in ("Idle", "Running"))
        # An ad that does not count the idle ones shows by those running that some are wanted.
        if _truth(ad, f"Start{universe}Universe") is False and (running if idle is None else idle):
            knob, jobs = f"START_{universe.upper()}_UNIVERSE", f"{universe.lower()} universe"
            summary = (
                f"starts no more {jobs} jobs: {knob} is false, with {running or 0:,.0f} running"
            )
            evidence: Evidence = {f"{universe.lower()}_jobs_running": running}
            remedy = (
                f"# To let more {jobs} jobs run on its machine:\n"
                f"{knob} = Total{universe}JobsRunning < {max(500, 2 * (running or 0)):.0f}"
            )
            yield _Limit(summary, evidence, remedy)
    if _truth(ad, "ScheddSwapExhausted") and figure(ad, "TotalIdleJobs"):
        remedy = "# Free memory on its machine, or lower RESERVED_SWAP."
        yield _Limit("starts no more shadows, for lack of memory", {}, remedy)


def _truth(ad: Ad, attribute: str) -> bool | None:
    """None where the answer depends on the job."""
    value = ad.get(attribute)
    if isinstance(value, Expression):
        with suppress(InputError):
            value = evaluate(value.text, ad)
    return bool(value) if isinstance(value, int | float) else None


CHECK = Check(
    id="schedd-limit",
    help="A schedd is at MaxJobsRunning or another of its limits, with jobs waiting",
    cause=(
        "A schedd runs a process for each running job, and has limits that protect its machine. "
        "At one of them jobs stay idle, however many slots are free."
    ),
    kind="schedd",
    metrics=("ShadowsRunning", "MaxJobsRunning", "TotalIdleJobs"),
    thresholds=(
        Threshold("schedd-limit", "schedd", None, 0.98, None, "ratio", "Share of MaxJobsRunning"),
    ),
    in_pool=_in_pool,
)
