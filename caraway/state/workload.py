"""A pool's jobs and cores over the last day."""

import numpy as np

from caraway.condor.ads.ad import figure
from caraway.model.records import LatestAd
from caraway.model.samples import (
    Samples,
    carried,
    carried_total,
    first_known,
    join,
    merge_times,
    usual_step,
)
from caraway.state.last_seen import last_seen
from caraway.state.readings import HOUR, Readings, once

# A schedd that is back within this time was being restarted.
RESTART_SECONDS = 180
MAX_SUBMITTERS_AS_QUEUES = 200
MAX_GAPS_READ = 10

SUBMITTER_COUNTS = ("RunningJobs", "IdleJobs", "HeldJobs", "FlockedJobs")
_SCHEDD_COUNTS = (
    "TotalRunningJobs",
    "TotalIdleJobs",
    "TotalHeldJobs",
    "ShadowsRunning",
    "MaxJobsRunning",
)
# A schedd's count of shadows dips whenever one job makes way for the next.
_NEARLY_FULL = 0.98
_NEARLY_ALL = 0.9
# Every snapshot of slots counts the claimed ones, even if there are none.
_NO_SLOTS = ("slots", "Claimed", "gone")
_USABLE_STATES = ("Claimed", "Unclaimed", "Matched", "Preempting", "Backfill")


@once
def job_counts(pool: Readings) -> dict[str, Samples]:
    """By current schedd, the columns of `read_job_counts`. Without schedd ads, by submitter."""
    if pool.stored_attributes("schedd").isdisjoint(("TotalIdleJobs", "TotalHeldJobs")):
        names = [each.name for each in submitters(pool)[:MAX_SUBMITTERS_AS_QUEUES]]
        return {name: _submitter_queue(pool, name) for name in names}
    left = {name: each.left for name, each in last_seen(pool, "schedd").items() if each.left}
    restarting = [name for name in left if not pool.has_lasted(left[name], RESTART_SECONDS)]
    names = sorted({each.name for each in pool.ads("schedd", ())} - left.keys() | {*restarting})
    return {name: queue for name in names if len(queue := read_job_counts(pool, name))}


def read_job_counts(pool: Readings, schedd: str) -> Samples:
    """Jobs running, idle and held; `limit` and `shadows`; and `startable`, the idle ones that
    this limit does not hold back.
    """
    samples = pool.day("schedd", schedd, _SCHEDD_COUNTS)
    running, idle, held, shadows, limit = (samples[name] for name in _SCHEDD_COUNTS)
    shadows = first_known(shadows, running)
    startable = np.where(shadows >= _NEARLY_FULL * limit, 0, idle)
    columns = {"running": running, "idle": idle, "held": held, "startable": startable}
    queue = Samples(samples.times, columns | {"shadows": shadows, "limit": limit})
    return queue.rows(np.isfinite(first_known(running, idle, held)))


def _submitter_queue(pool: Readings, name: str) -> Samples:
    samples = pool.day("submitter", name, SUBMITTER_COUNTS)
    running, idle, held, _ = (samples[count] for count in SUBMITTER_COUNTS)
    columns = {"running": running, "idle": idle, "held": held, "startable": idle}
    return Samples(samples.times, columns)


@once
def job_totals(pool: Readings) -> Samples:
    """The sum of the `job_counts`, with 0 for a count that none of them states."""
    total = carried_total(job_counts(pool).values(), ("running", "idle", "held", "startable"))
    return Samples(total.times, {key: np.nan_to_num(each) for key, each in total.columns.items()})


@once
def core_totals(pool: Readings) -> Samples:
    """Cores `usable` by jobs, those `free` for one, those `claimed`, and `claimed_slots`."""
    names = pool.history.names(pool.pool, "slots", None, pool.time)
    states = {
        state: pool.day("slots", state, ("Cpus", "StrandedCpus", "Slots"))
        for state in _USABLE_STATES
        if state in names
    }
    if "Claimed" not in states or "Unclaimed" not in states:
        return join([], ())
    claimed, free = states["Claimed"], states["Unclaimed"]
    times = claimed.times
    # A state is counted only in the snapshots that have it.
    usable = sum(
        np.where(np.isin(times, each.times), carried(each, "Cpus", times), 0)
        for each in states.values()
    )
    stranded = np.nan_to_num(carried(free, "StrandedCpus", times))
    columns = {
        "usable": np.asarray(usable),
        "free": carried(free, "Cpus", times) - stranded,
        "claimed": claimed["Cpus"],
        "claimed_slots": claimed["Slots"],
    }
    found = Samples(times, columns).rows(np.isfinite(usable))
    return _with_departures(pool, found)


def _with_departures(pool: Readings, found: Samples) -> Samples:
    """A good reply with no slot at all leaves a gap, which here means no cores."""
    if not len(found):
        return found
    firsts, lasts = found.times + 1, np.append(found.times[1:] - 1, pool.time)
    is_gap = lasts - firsts > 2 * usual_step(found.times)
    is_gap[-1] = firsts[-1] <= pool.time
    edges = []
    for first, last in np.column_stack([firsts, lasts])[is_gap][-MAX_GAPS_READ:].tolist():
        events = pool.history.events(pool.pool, first, last)
        if gone := [e.time for e in events if (e.kind, e.name, e.what) == _NO_SLOTS]:
            edges.append(np.array([gone[0], last]))
    times = merge_times(edges)
    none = Samples(times, dict.fromkeys(found.columns, np.zeros(len(times))))
    whole = join([found, none], found.columns)
    whole = whole.rows(np.argsort(whole.times))
    return whole if whole.times[-1] >= pool.time - HOUR else join([], ())


def pool_cores(pool: Readings) -> float:
    """In any state. 0 if no slots are current."""
    return sum(count(state, "Cpus") for state in pool.ads("slots", ["Cpus"]))


def submitters(pool: Readings) -> list[LatestAd]:
    return pool.ads("submitter", SUBMITTER_COUNTS)


def is_new_work(pool: Readings) -> bool:
    """Whether a snapshot's idle jobs may have been submitted only moments before it."""
    ads = pool.ads("schedd", ("TotalIdleJobs", "RecentJobsSubmitted"))
    idle = sum(count(ad, "TotalIdleJobs") for ad in ads)
    new = sum(min(count(ad, "TotalIdleJobs"), count(ad, "RecentJobsSubmitted")) for ad in ads)
    return new > _NEARLY_ALL * idle


def count(ad: LatestAd, attribute: str) -> float:
    return figure(ad.ad, attribute) or 0
