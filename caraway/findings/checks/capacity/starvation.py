"""A submitter or group that gets nothing while the pool goes on starting other jobs."""

from collections.abc import Iterator

import numpy as np

from caraway.analysis.series.rates import CLOCKS
from caraway.findings.changes import spell_start
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.checks.jobs.never_run import stuck_jobs
from caraway.findings.collapse import CAUSES
from caraway.findings.cycles import growth_between
from caraway.findings.groups import is_held_by_quota, waiting_groups
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Threshold
from caraway.model.records import AD_LIFETIME, LatestAd
from caraway.model.samples import Samples, Times, Values, add, carried, carried_total
from caraway.state.readings import DAY, once
from caraway.state.rounds import own_name, sender_of
from caraway.state.workload import SUBMITTER_COUNTS, count, job_counts, job_totals, submitters
from caraway.text.times import format_time

MAX_SUBMITTERS_READ = 50

# A job or two that fit nowhere are their owner's affair.
_FEWEST_JOBS = 5
_FEWEST_STARTS = 10
# Until the stock CLAIM_WORKLIFE and a cycle have passed, others start jobs on claims they hold.
_CLAIMS_KEPT_SECONDS = 1260
# A group starves on less than this share of what it asks for and is entitled to.
_STARVING_SHARE = 0.1
_LONGEST_STEP = 2 * AD_LIFETIME
_USAGE = "WeightedAccumulatedUsage"
_REMEDY = (
    "# Ask condor_q -better-analyze about one of the jobs, and see condor_userprio for the\n"
    "# priority, factor and ceiling. Large jobs wait for ever behind small ones unless machines\n"
    "# are drained for them, as condor_defrag does. A long CLAIM_WORKLIFE lets others keep slots."
)


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    if job_totals(pool)["idle"][-1:].sum() < _FEWEST_JOBS:
        return
    explained = set()
    for name, group in waiting_groups(pool).items():
        found = _starving_group(pool, name, group)
        if found or is_held_by_quota(pool, name)[-1] or group["EffectiveQuota"][-1] == 0:
            explained.add(own_name(name).lower())
        if found:
            yield found
    for user, ads in _users_with_nothing_running(pool):
        in_group = any(user.lower().startswith(f"{group}.") for group in explained)
        if not in_group and (found := _starving_user(pool, user, ads)):
            yield found


def _starving_group(pool: Inspection, name: str, group: Samples) -> Observation | None:
    quota, requested = group["EffectiveQuota"], group["Requested"]
    used = group["WeightedResourcesUsed"]
    wants = (quota >= 1) & (requested >= _FEWEST_JOBS)
    due = np.minimum(quota, requested)
    since = spell_start(
        group.times, wants & (used < _STARVING_SHARE * due), wants & (used < due / 2)
    )
    summary = (
        f"The group {own_name(name)} holds {used[-1]:,.0f} cores of its quota of {quota[-1]:,.0f} "
        f"and asks for {requested[-1]:,.0f}"
    )
    evidence: Evidence = {"used": used[-1], "quota": quota[-1], "requested": requested[-1]}
    wait = _known_part(pool, name, group.since(since), due[-1] / 2) if since else None
    return _if_passed_over(pool, name, "accounting", wait, summary, evidence)


def _users_with_nothing_running(pool: Inspection) -> list[tuple[str, list[LatestAd]]]:
    """Each with the ads from its schedds, those with the most idle jobs first."""
    by_user: dict[str, list[LatestAd]] = {}
    for each in submitters(pool):
        by_user.setdefault(own_name(each.name), []).append(each)
    stuck = stuck_jobs(pool)
    idle = {
        user: sum(count(ad, "IdleJobs") for ad in ads if _schedd_can_start(pool, ad))
        - stuck.get(user, 0)
        for user, ads in by_user.items()
        if not any(count(ad, "RunningJobs") + count(ad, "FlockedJobs") for ad in ads)
    }
    users = sorted((user for user in idle if idle[user] >= _FEWEST_JOBS), key=idle.__getitem__)
    return [(user, by_user[user]) for user in reversed(users[-MAX_SUBMITTERS_READ:])]


def _schedd_can_start(pool: Inspection, submitter: LatestAd) -> bool:
    """A schedd that has gone or is at its limit has a finding of its own."""
    queue = job_counts(pool).get(sender_of(submitter.name))
    return not sender_of(submitter.name) or (queue is not None and queue["startable"][-1] != 0)


def _starving_user(pool: Inspection, user: str, ads: list[LatestAd]) -> Observation | None:
    days = (pool.day("submitter", ad.name, SUBMITTER_COUNTS) for ad in ads)
    own = carried_total(days, SUBMITTER_COUNTS)
    idle = own["IdleJobs"]
    waits = (idle >= _FEWEST_JOBS) & (own["RunningJobs"] == 0) & ~(own["FlockedJobs"] > 0)
    # Short jobs can run unseen between two ads, and leave only a shorter queue behind.
    waits[1:] &= (np.diff(idle) >= 0) | (np.diff(own["HeldJobs"]) > 0)
    since = spell_start(own.times, waits, waits)
    summary = f"{user} has {idle[-1]:,.0f} jobs idle and none running"
    wait = _known_part(pool, user, own.since(since), 0) if since else None
    return _if_passed_over(pool, user, "submitter", wait, summary, {"idle_jobs": int(idle[-1])})


def _known_part(pool: Inspection, name: str, wait: Samples, most_cores: float) -> Samples:
    """Between snapshots that are far apart, only the accountant can say that little has run."""
    steps = np.diff(wait.times)
    if not (is_gap := steps > _LONGEST_STEP).any():
        return wait
    names = pool.history.names(pool.pool, "accounting", pool.time - DAY, pool.time)
    accounts = [
        pool.day("accounting", each, [_USAGE]) for each in names if name in (each, own_name(each))
    ]
    used = add((np.diff(_near(each, wait.times)) for each in accounts), len(steps))
    unknown = np.flatnonzero(is_gap & ~((used >= 0) & (used <= most_cores * steps)))
    return wait.rows(slice(unknown[-1] + 1, None)) if len(unknown) else wait


def _near(account: Samples, times: Times) -> Values:
    """The usage in the snapshot of each time, whose ads are of different ages."""
    usage = carried(account, _USAGE, times + AD_LIFETIME)
    rows = np.searchsorted(account.times, times + AD_LIFETIME, "right")
    is_near = np.append(0, account.times)[rows] >= times - AD_LIFETIME
    return np.where(is_near, usage, np.nan)


def _if_passed_over(
    pool: Inspection, name: str, kind: str, wait: Samples | None, summary: str, evidence: Evidence
) -> Observation | None:
    """A wait in a pool that is full of long jobs is no fault: others must have been served."""
    if wait is None:
        return None
    threshold, since = pool.thresholds.of("starvation", "submitter"), int(wait.times[0])
    if not (severity := threshold.severity(pool.time - since)):
        return None
    claims_ended = wait.times[:1] + int(min(_CLAIMS_KEPT_SECONDS, 0.7 * threshold.lowest))
    schedds = _starts(pool)
    if pool.is_polled:
        # The starts between the two ads around that time may all have been on old claims.
        schedds = [each.since(int(claims_ended[0])) for each in schedds]
    [started] = growth_between(schedds, "JobsStarted", claims_ended, wait.times[-1:])
    running = np.nan_to_num(carried(job_totals(pool), "running", wait.times[[0, -1]]))
    if not started >= max(_FEWEST_STARTS, running[0] / 4) or not running[1]:
        return None
    summary += f", since {format_time(since)}, while others start jobs"
    evidence = evidence | {"started_by_others": int(started)}
    return Observation(severity, name, summary, evidence, _REMEDY, since, kind)


@once
def _starts(pool: Inspection) -> list[Samples]:
    return [pool.day("schedd", name, ["JobsStarted", *CLOCKS]) for name in pool.hour("schedd")]


CHECK = Check(
    id="starvation",
    help="A submitter or group has long got nothing, while others start jobs",
    cause=(
        "Slots have come free and gone to others. The jobs may fit none of them, or the "
        "submitter's priority is far worse than the rest, or others never give up their claims."
    ),
    kind="submitter",
    metrics=("IdleJobs", "RunningJobs"),
    thresholds=[Threshold("s", "Wait with nothing running", warning=1800)],
    in_pool=_in_pool,
    symptom_of=(*CAUSES, "idle-cores", "running-collapse"),
)
