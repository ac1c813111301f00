"""A schedd that one of its own limits keeps from starting or taking more jobs."""

from collections.abc import Iterator
from typing import NamedTuple

from caraway.condor.ads.ad import figure
from caraway.findings.changes import spell_start
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Threshold
from caraway.model.samples import Samples
from caraway.state import PoolState
from caraway.state.schedds import Schedd, ScheddLimit
from caraway.state.workload import job_counts
from caraway.text.times import format_time

_PASSING_SECONDS = 60
# Once at its limit, a schedd counts as full until it is this far below the threshold.
_EASING = 0.9
# A schedd curbs itself for moments whenever many jobs start.
_CURB_SECONDS = 300
_IDLE_COUNTS = ("IdleJobs", "SchedulerJobsIdle", "LocalJobsIdle")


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
    for name in sorted(pool.schedds.keys() | job_counts(pool).keys()):
        counts, schedd = job_counts(pool).get(name), pool.schedds.get(name)
        limits = list(_running_limit(pool, counts, schedd, threshold.lowest))
        limits += _other_limits(pool, schedd) if schedd else ()
        if limits:
            summary = "; ".join(limit.summary for limit in limits)
            evidence = {key: value for limit in limits for key, value in limit.evidence.items()}
            remedy = "\n".join(limit.remedy for limit in limits)
            since = limits[0].since
            yield Observation(severity, name, f"The schedd {summary}", evidence, remedy, since)


def _running_limit(
    pool: Inspection, counts: Samples | None, schedd: Schedd | None, share: float
) -> Iterator[_Limit]:
    if counts is None:
        return
    shadows, limit, waiting = counts["shadows"], counts["limit"], counts["idle"] > 0
    full, nearly = shadows >= share * limit, shadows >= _EASING * share * limit
    since = spell_start(counts.times, full & waiting, nearly & waiting)
    if since is None or not pool.has_lasted(since, _PASSING_SECONDS):
        return
    running = int(schedd.running if schedd else shadows[-1])
    most, idle = int(limit[-1]), int(counts["idle"][-1])
    if running < _EASING * share * most:
        return
    is_reached = schedd and any(each.knob == "MAX_JOBS_RUNNING" for each in schedd.limits)
    summary = (
        f"has been {'at' if is_reached else 'at or near'} its limit since {format_time(since)}: "
        f"it runs {running:,} jobs of MaxJobsRunning {most:,}, with {idle:,} idle"
    )
    evidence: Evidence = {"running_jobs": running, "max_jobs_running": most, "idle_jobs": idle}
    remedy = (
        "# If its machine has the memory, a few MiB a shadow, raise the limit and reconfig:\n"
        f"MAX_JOBS_RUNNING = {2 * most or 10_000}"
    )
    yield _Limit(summary, evidence, remedy, since)


def _other_limits(pool: Inspection, schedd: Schedd) -> Iterator[_Limit]:
    if not any(figure(schedd.ad, f"Total{each}") != 0 for each in _IDLE_COUNTS):
        return
    of_jobs = schedd.limits_on_idle_jobs() if figure(schedd.ad, "TotalSchedulerJobsIdle") else []
    for limit in {each.knob: each for each in (*of_jobs, *schedd.limits)}.values():
        if limit.universe:
            yield from _universe_limit(schedd, limit)
        elif not figure(schedd.ad, "TotalIdleJobs"):
            continue
        elif limit.knob == "RESERVED_SWAP":
            remedy = "# Free memory on its machine, or lower RESERVED_SWAP."
            yield _Limit("starts no more shadows, for lack of memory", {}, remedy)
        elif limit.knob == "CURB_MATCHMAKING" and _was_curbed(pool, schedd, limit):
            remedy = "# Bring its duty cycle down, or shorten its queue of file transfers."
            yield _Limit("asks for no slots: its CURB_MATCHMAKING is true", {}, remedy)


def _universe_limit(schedd: Schedd, limit: ScheddLimit) -> Iterator[_Limit]:
    knob, universe, running, most = limit
    idle, jobs = figure(schedd.ad, f"Total{universe}JobsIdle"), f"{universe.lower()} universe jobs"
    # An ad that does not count the idle ones shows by those running that some are wanted.
    if not (running if idle is None else idle):
        return
    more = f"{max(500, 2 * (running or 0)):.0f}"
    if most is None:
        why, setting = f"{knob} is false", f"Total{universe}JobsRunning < {more}"
    else:
        why, setting = f"an owner is at {knob}", more
    summary = f"starts no more {jobs}: {why}, with {running or 0:,.0f} running"
    remedy = f"# To let more {jobs} run on its machine:\n{knob} = {setting}"
    yield _Limit(summary, {f"{universe.lower()}_jobs_running": running}, remedy)


def _was_curbed(pool: Inspection, schedd: Schedd, limit: ScheddLimit) -> bool:
    if not pool.is_polled:
        return True
    before = (schedd.heard or pool.time) - _CURB_SECONDS
    earlier = PoolState(pool.history, pool.pool, before).schedds.get(schedd.name)
    return earlier is not None and limit in earlier.limits


CHECK = Check(
    id="schedd-limit",
    help="A schedd is at MaxJobsRunning or another of its limits, with jobs waiting",
    cause=(
        "A schedd runs a process for each running job, and has limits that protect its machine. "
        "At one of them jobs stay idle, however many slots are free."
    ),
    kind="schedd",
    metrics=("ShadowsRunning", "MaxJobsRunning", "TotalIdleJobs"),
    thresholds=[Threshold("ratio", "Share of MaxJobsRunning", warning=0.98)],
    in_pool=_in_pool,
)
