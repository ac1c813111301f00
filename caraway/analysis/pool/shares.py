"""Who holds a pool: the accountant's submitters and groups, and the submitters' jobs."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from caraway.analysis.steps.increase import USAGE_CLOCK, rises_of
from caraway.condor.ads.ad import Ad, figure
from caraway.model.history import History
from caraway.model.samples import NO_TIMES, Samples, add, merge_times
from caraway.state import PoolState
from caraway.state.current import Presence
from caraway.state.quotas import QUOTA_ATTRIBUTES, Quota, groups_above, quota_tree
from caraway.state.rounds import ROOT_GROUP, own_name, sender_of
from caraway.state.staleness import LONGEST_HOLD

# What each name held is kept for the others' band. Past this many samples it is read again.
MAX_SAMPLES_KEPT = 8_000_000

CORES_HELD = "WeightedResourcesUsed"

_USAGE = "WeightedAccumulatedUsage"
_IS_GROUP = "IsAccountingGroup"
_JOB_COUNTS = ("RunningJobs", "IdleJobs", "HeldJobs")
_OTHER_JOB_COUNTS = (
    *("FlockedJobs", "LocalJobsIdle", "LocalJobsRunning"),
    *("SchedulerJobsIdle", "SchedulerJobsRunning"),
)


class Account(NamedTuple):
    """A submitter as the accountant has it at one time."""

    name: str
    group: str
    cores: float | None
    priority: float | None
    factor: float | None
    real_priority: float | None
    core_hours_in_range: float | None
    lifetime_core_hours: float | None


class SubmitterJobs(NamedTuple):
    name: str
    schedd: str
    running: float | None
    idle: float | None
    held: float | None


class _Use(NamedTuple):
    """A name's core-seconds in a range: by what it was seen to hold, and by its counter."""

    held: float | None
    counted: float | None


def negotiators(history: History, pool: str) -> list[str]:
    """Each negotiator keeps its own accounts."""
    return sorted({sender_of(name) for name in history.names(pool, "accounting")})


def submitter_jobs(history: History, pool: str, at: int | None) -> list[SubmitterJobs]:
    """Most running first. A schedd reports a submitter with no jobs for a week; those are out."""
    counts = (*_JOB_COUNTS, *_OTHER_JOB_COUNTS)
    rows = [
        SubmitterJobs(own_name(name), sender_of(name), *(figure(ad, n) for n in _JOB_COUNTS))
        for _, name, _, ad in PoolState(history, pool, at or 0).ads("submitter", counts)
        if {figure(ad, count) for count in counts} - {None} != {0}
    ]
    return sorted(rows, key=lambda row: -(row.running or 0))


class Accounts:
    """One negotiator's records within a range, under their stored names."""

    def __init__(self, history: History, pool: str, negotiator: str, start: int, end: int) -> None:
        self._history, self._pool, self._start, self._end = history, pool, start, end
        self._presence = Presence(history, pool, "accounting", start, end)
        names = history.names(pool, "accounting", start - LONGEST_HOLD, end)
        names = [name for name in names if sender_of(name) == negotiator]
        self.groups = self._find_groups(names)
        self.submitters = sorted(set(names).difference(self.groups))
        self._uses: dict[str, _Use] = {}
        self._kept: dict[str, Samples] = {}
        self._room = MAX_SAMPLES_KEPT

    def by_use(self, names: Iterable[str]) -> list[str]:
        """Those that were current at some time in the range, by what they held, most first."""
        used = {name: held for name in names if (held := self._use(name).held) is not None}
        return sorted(used, key=lambda name: (-used[name], name))

    def cores_held(self, names: Sequence[str], beside: Sequence[str]) -> Samples:
        """What these held together, at each time that they or those stacked `beside` had news."""
        grid = NO_TIMES
        for name in *names, *beside:
            moments = self._presence.moments({name: self._cores(name)})
            # Names are published together, so few bring a time of their own.
            if not np.array_equal(np.append(grid, -1)[np.searchsorted(grid, moments)], moments):
                grid = merge_times([grid, moments])
        each = (self._presence.hold(name, self._cores(name), grid)[CORES_HELD] for name in names)
        return Samples(grid, {CORES_HELD: add(each, len(grid))})

    def at(self, time: int | None) -> tuple[list[Account], list[Quota]]:
        """The submitters, most cores first, and the quota tree.

        One that used the pool in the range but has left comes last, with only that usage.
        """
        attributes = (*QUOTA_ATTRIBUTES, "Priority", "PriorityFactor", _USAGE)
        found = PoolState(self._history, self._pool, time or 0).ads("accounting", attributes)
        ads = {each.name: each.ad for each in found}
        accounts = [self._account(name, ads[name]) for name in self.submitters if name in ads]
        accounts.sort(key=lambda account: -(account.cores or 0))
        left = (self._account(name, {}) for name in self.submitters if name not in ads)
        used = [account for account in left if account.core_hours_in_range]
        accounts += sorted(used, key=lambda account: -(account.core_hours_in_range or 0))
        return accounts, quota_tree(ads[name] for name in self.groups if name in ads)

    def _find_groups(self, names: list[str]) -> list[str]:
        newest = self._history.latest_ads(self._pool, "accounting", with_gone=True)
        flags = {each.name: figure(each.ad, _IS_GROUP) for each in newest}
        # Samples that were imported as CSV have no ad.
        for name in set(names) - flags.keys():
            span = self._history.span(self._pool, "accounting", name) or (0, 0)
            last = self._history.read(self._pool, "accounting", name, [_IS_GROUP], span[1], span[1])
            flags[name] = next((flag for flag in last[_IS_GROUP] if not np.isnan(flag)), None)
        # An export of a few columns may lack the flag. A submitter's name has a domain.
        has_root = ROOT_GROUP in map(own_name, names)
        unflagged = (name for name in names if has_root and flags.get(name) is None)
        return sorted(
            [*filter(flags.get, names), *(n for n in unflagged if "@" not in own_name(n))]
        )

    def _account(self, name: str, ad: Ad) -> Account:
        priority, factor = figure(ad, "Priority"), figure(ad, "PriorityFactor")
        return Account(
            name=own_name(name),
            group=str(ad.get("AccountingGroup") or self._group_of(name)),
            cores=figure(ad, CORES_HELD),
            priority=priority,
            factor=factor,
            real_priority=priority / factor if priority and factor else None,
            core_hours_in_range=_hours(self.usage_in_range(name)),
            lifetime_core_hours=_hours(figure(ad, _USAGE)),
        )

    def _group_of(self, submitter: str) -> str:
        """Where no ad says, the group that the name begins with."""
        groups = {own.lower(): own for own in map(own_name, self.groups)}
        return next(iter(groups_above(submitter, groups)), "")

    def _core_seconds(self, name: str, samples: Samples) -> float | None:
        begins, ends = self._presence.spans(name, samples.times)
        seconds = np.minimum(ends, self._end + 1) - np.maximum(begins, self._start)
        if not (seconds > 0).any():
            return None
        return float(np.nansum(samples[CORES_HELD] * seconds.clip(min=0)))

    def usage_in_range(self, name: str) -> float | None:
        """The increase of the lifetime counter, which condor_userprio can reset."""
        return self._use(name).counted

    def _increase(self, samples: Samples) -> float | None:
        samples = samples.until(self._end)
        samples = samples.rows(np.isfinite(samples[_USAGE]))
        if not len(samples):
            return None
        times, total = samples.times, np.nancumsum(rises_of(samples, _USAGE))
        if self._start <= (began := samples[USAGE_CLOCK][0]) <= times[0]:
            times, total = np.append(int(began), times), np.append(0, total + samples[_USAGE][0])
        if len(times) < 2:
            return None
        return float(total[-1] - np.interp(self._start, times, total))

    def _use(self, name: str) -> _Use:
        if name not in self._uses:
            samples = self._read(name, CORES_HELD, _USAGE, USAGE_CLOCK)
            self._uses[name] = _Use(self._core_seconds(name, samples), self._increase(samples))
            if len(samples) <= self._room:
                # Copies, since the columns are views of one array.
                cores = {CORES_HELD: samples[CORES_HELD].copy()}
                self._kept[name] = Samples(samples.times.copy(), cores)
                self._room -= len(samples)
        return self._uses[name]

    def _cores(self, name: str) -> Samples:
        return self._kept[name] if name in self._kept else self._read(name, CORES_HELD)

    def _read(self, name: str, *attributes: str) -> Samples:
        where = self._pool, "accounting", name
        return self._history.read(*where, attributes, self._presence.first, self._presence.last)


def _hours(seconds: float | None) -> float | None:
    return None if seconds is None else seconds / 3600
