"""Who holds a pool: the accountant's submitters and groups, and the submitters' jobs."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, islice, starmap
from math import isnan
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from caraway.analysis.steps.increase import USAGE_CLOCK, rises_of
from caraway.condor.ads.ad import Ad, figure
from caraway.model.history import History
from caraway.model.samples import NO_TIMES, Samples, Times, Values, add, merge_times
from caraway.state import PoolState
from caraway.state.current import Presence
from caraway.state.quotas import QUOTA_ATTRIBUTES, Quota, groups_above, quota_tree
from caraway.state.rounds import ROOT_GROUP, own_name, sender_of
from caraway.state.staleness import LONGEST_HOLD

# What names held is kept for the others' band. Past this many samples it is read again.
MAX_SAMPLES_KEPT = 4_000_000
# It is kept in sums, so those that share one with a name that is drawn apart are read again too.
_NAMES_KEPT_TOGETHER = 16

CORES_HELD = "WeightedResourcesUsed"

# So many sets of names that were published together are remembered.
_MAX_PATTERNS = 64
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


class _Part(NamedTuple):
    """What names that were published together held, at the times of the first."""

    names: list[str]
    times: Times
    cores: Values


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
        self._own_groups = {own.lower(): own for own in map(own_name, self.groups)}
        self.submitters = sorted(set(names).difference(self.groups))
        self._uses: dict[str, _Use] = {}
        self._kept: list[_Part] = []
        self._room = MAX_SAMPLES_KEPT
        self._seconds: LRUCache[Hashable, Times | None] = LRUCache(_MAX_PATTERNS)

    def by_use(self, names: Sequence[str]) -> list[str]:
        """Those that were current at some time in the range, by what they held, most first."""
        self._measure(names)
        used = {name: held for name in names if (held := self._uses[name].held) is not None}
        return sorted(used, key=lambda name: (-used[name], name))

    def usage_in_range(self, names: Sequence[str]) -> dict[str, float | None]:
        self._measure(names)
        return {name: self._uses[name].counted for name in names}

    def cores_held(self, names: Sequence[str], beside: Sequence[str]) -> Samples:
        """What these held together, at each time that they or those stacked `beside` had news."""
        grid, few = NO_TIMES, list(islice(self._cores(names), _MAX_PATTERNS + 1))

        def parts() -> Iterable[tuple[str, Samples]]:
            return few if len(few) <= _MAX_PATTERNS else self._cores(names)

        for name, samples in chain(parts(), self._cores(beside)):
            moments = self._presence.moments({name: samples})
            # Names are published together, so few bring a time of their own.
            if not np.array_equal(np.append(grid, -1)[np.searchsorted(grid, moments)], moments):
                grid = merge_times([grid, moments])
        each = (self._presence.hold(*part, grid)[CORES_HELD] for part in parts())
        return Samples(grid, {CORES_HELD: add(each, len(grid))})

    def at(self, time: int | None) -> tuple[list[Account], list[Quota]]:
        """The submitters, most cores first, and the quota tree.

        One that used the pool in the range but has left comes last, with only that usage.
        """
        attributes = (*QUOTA_ATTRIBUTES, "Priority", "PriorityFactor", _USAGE)
        found = PoolState(self._history, self._pool, time or 0).ads("accounting", attributes)
        ads = {each.name: each.ad for each in found}
        self._measure(self.submitters)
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
            core_hours_in_range=_hours(self._uses[name].counted),
            lifetime_core_hours=_hours(figure(ad, _USAGE)),
        )

    def _group_of(self, submitter: str) -> str:
        """Where no ad says, the group that the name begins with."""
        return next(iter(groups_above(submitter, self._own_groups)), "")

    def _core_seconds(self, name: str, samples: Samples) -> float | None:
        if (pattern := self._presence.pattern(name, samples.times)) not in self._seconds:
            begins, ends = self._presence.spans(name, samples.times)
            held = (np.minimum(ends, self._end + 1) - np.maximum(begins, self._start)).clip(min=0)
            self._seconds[pattern] = held if held.any() else None
        if (seconds := self._seconds[pattern]) is None:
            return None
        parts = samples[CORES_HELD] * seconds
        return float(np.nansum(parts) if isnan(whole := parts.sum()) else whole)

    def _increase(self, samples: Samples) -> float | None:
        """Of the lifetime counter, which condor_userprio can reset."""
        samples = samples.until(self._end)
        usage, clock = samples[_USAGE], samples[USAGE_CLOCK]
        # As a rule it only grew, and is then its own sum of rises.
        if len(samples) > 1 and (usage[1:] >= usage[:-1]).all() and (clock == clock[0]).all():
            total = usage
        else:
            samples = samples.rows(np.isfinite(usage))
            if not len(samples):
                return None
            total = samples[_USAGE][0] + np.nancumsum(rises_of(samples, _USAGE))
        times = samples.times
        if self._start <= (began := samples[USAGE_CLOCK][0]) <= times[0]:
            times, total = np.append(int(began), times), np.append(0, total)
        if len(times) < 2:
            return None
        near = slice(times.searchsorted(self._start) + 1)
        return float(total[-1] - np.interp(self._start, times[near], total[near]))

    def _measure(self, names: Sequence[str]) -> None:
        def measured(name: str, samples: Samples) -> _Part:
            self._uses[name] = _Use(self._core_seconds(name, samples), self._increase(samples))
            # A copy, since the columns are views of one array.
            return _Part([name], samples.times, samples[CORES_HELD].copy())

        unread = [name for name in names if name not in self._uses]
        # Retention may erase a name meanwhile.
        self._uses |= dict.fromkeys(unread, _Use(None, None))
        each = starmap(measured, self._read(unread, CORES_HELD, _USAGE, USAGE_CLOCK))
        for part in self._summed(each, _NAMES_KEPT_TOGETHER):
            if len(part.times) <= self._room:
                self._kept.append(part)
                self._room -= len(part.times)

    def _cores(self, names: Sequence[str]) -> Iterator[tuple[str, Samples]]:
        """Sums of those that were published together, each under the name of one of them."""
        wanted = set(names)
        kept = [part for part in self._kept if wanted.issuperset(part.names)]
        unread = sorted(wanted.difference(*(part.names for part in kept)))
        read = (_Part([n], s.times, s[CORES_HELD]) for n, s in self._read(unread, CORES_HELD))
        for part in self._summed(chain(kept, read), len(names)):
            yield part.names[0], Samples(part.times, {CORES_HELD: part.cores})

    def _summed(self, parts: Iterable[_Part], most_names: int) -> Iterator[_Part]:
        sums: dict[Hashable, _Part] = {}
        for part in parts:
            pattern = self._presence.pattern(part.names[0], part.times)
            if so_far := sums.pop(pattern, None):
                if isnan((both := so_far.cores + part.cores).sum()):
                    both = add([so_far.cores, part.cores], len(both))
                part = _Part(so_far.names + part.names, so_far.times, both)
            sums[pattern] = part
            if len(part.names) >= most_names:
                yield sums.pop(pattern)
            elif len(sums) > _MAX_PATTERNS:
                yield sums.pop(next(iter(sums)))
        yield from sums.values()

    def _read(self, names: Sequence[str], *attributes: str) -> Iterator[tuple[str, Samples]]:
        where, presence = (self._pool, "accounting", names), self._presence
        return self._history.read_each(*where, attributes, presence.first, presence.last)


def _hours(seconds: float | None) -> float | None:
    return None if seconds is None else seconds / 3600
