"""A daemon's busy time over a range: in steps for a chart, and by activity and user."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from caraway.analysis.profile.intervals import BUSY, ELAPSED, best_rows, divide_time
from caraway.analysis.series.rates import Uptime
from caraway.model.activities import ACTIVITIES, DETAIL, OTHER, Detail
from caraway.model.history import History
from caraway.model.metrics.activities import FSYNC, PROFILED
from caraway.model.records import AD_LIFETIME, SIMULATED_USER_TIMES_STEP
from caraway.model.samples import Mask, Samples, Times
from caraway.model.usage.table import HOUR

MAX_STEPS = 360
# Less than this is rounding.
LEAST_SECONDS = 0.0005

_MUCH_OTHER = 0.25
_SHORT_STEPS = 2, 5, 10, 30, 60, 120, 300, 600, 1800
# Past this, the steps are whole hours.
_LONG_RANGE = MAX_STEPS * _SHORT_STEPS[-1]


class Share(NamedTuple):
    activity: str
    # Empty where none is known.
    user: str
    seconds: float
    # Of the busy time.
    share: float


class Profile:
    """The time between two ads belongs to the range that holds its middle.

    `steps` has the columns of `divide_time`, for the time from each of `begins` to its own.
    """

    def __init__(
        self, history: History, pool: str, kind: str, name: str, start: int | None, end: int | None
    ) -> None:
        self.history, self.pool, self.kind, self.name = history, pool, kind, name
        first, last = history.span(pool, kind, name) or (0, 0)
        reach = max(first, start or 0), last if end is None else min(last, end + AD_LIFETIME)
        stored = set(history.attributes(pool, kind))
        counters = [each for each in PROFILED if each in stored]
        read = partial(history.read, pool, kind, name, counters, *reach, lead_in=True)
        is_long = reach[1] - reach[0] > _LONG_RANGE
        samples = read(hourly=is_long)
        if is_long and not _is_long(_within(samples, start, end)):
            samples = read()
        self.is_since_start = len(samples) == 1 and samples.times[0] >= (start or 0)
        samples = _coarse(_within(samples, start, end))
        uptime = Uptime(samples)
        uptime.restarted[:1] = self.is_since_start
        before = np.append(samples.times[:1], samples.times[:-1])
        begins = np.where(uptime.restarted, samples.times - np.nan_to_num(uptime.age), before)
        steps = divide_time(history, pool, kind, name, samples, uptime)
        known = np.isfinite(steps[BUSY]) & (steps[ELAPSED] > 0)
        self.steps, self.begins = steps.rows(known), begins[known].astype(np.int64)
        self._restarted = uptime.restarted[known]

    @property
    def busy(self) -> float:
        return float(self.steps[BUSY].sum())

    @property
    def elapsed(self) -> float:
        return float(self.steps[ELAPSED].sum())

    @property
    def fsync(self) -> float | None:
        """The seconds spent waiting for the disk, which lie within the activities."""
        waits = self.steps[FSYNC]
        return float(np.nansum(waits)) if np.isfinite(waits).any() else None

    @cached_property
    def by_activity(self) -> dict[str, float]:
        return {each.name: float(self.steps[each.name].sum()) for each in ACTIVITIES[self.kind]}

    @cached_property
    def shares(self) -> list[Share]:
        """The largest first."""
        found = []
        for activity, seconds in self.by_activity.items():
            users = self._by_user[activity]
            named = sum(users.values())
            scale = seconds / named if named > seconds else 1
            parts = {user: each * scale for user, each in users.items()}
            found += [(activity, *each) for each in (parts | {"": seconds - named}).items()]
        busy = self.busy
        shares = [Share(*each, each[2] / busy) for each in found if each[2] >= LEAST_SECONDS]
        return sorted(shares, key=lambda each: (-each.seconds, each))

    def cause(self) -> Share | None:
        """The largest activity, with the user of over half of it. None if that is `other`."""
        activity, seconds = max(self.by_activity.items(), key=lambda each: each[1])
        if activity == OTHER.name or not seconds:
            return None
        own = (s for s in self.shares if s.activity == activity and s.seconds > seconds / 2)
        return Share(activity, next((s.user for s in own), ""), seconds, seconds / self.busy)

    def summary(self) -> str:
        if not len(self.steps):
            return f"This range has no two ads of the {self.kind} with a duty cycle"
        told = f"{self.name} was busy for {self.busy:,.1f} s of {self.elapsed:,.0f} s"
        told += f" ({self.busy / self.elapsed:.1%})"
        if self.fsync:
            told += f". Within its activities, it waited {self.fsync:,.1f} s for the disk in fsync"
        return told

    def notes(self) -> list[str]:
        """What the ads lack, and what would give more."""
        notes = []
        if self.is_since_start and len(self.steps):
            notes.append(f"There is one ad, so this is the time since the {self.kind} started")
        if self.kind == "negotiator":
            if self.by_activity[OTHER.name] > _MUCH_OTHER * self.busy:
                notes.append(
                    "A phase of under a second counts only its CPU time. Other has the rest, and "
                    "commands, and any cycles that no ad held, as happens without "
                    "NEGOTIATOR_UPDATE_AFTER_CYCLE = true"
                )
            return notes
        for detail, lack in _LACKS[self.kind].items():
            seconds = self.steps[BUSY][self.steps[DETAIL] == detail].sum()
            if seconds > 0.05 * self.busy:
                part = "" if seconds > 0.95 * self.busy else f" for {seconds / self.busy:.0%} of it"
                notes.append(lack.format(part))
        return notes

    @cached_property
    def _by_user(self) -> defaultdict[str, defaultdict[str, float]]:
        """Users' times only grow, so each of a schedd's lives takes a reading at either end."""
        found: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
        for first, last in self._spans_with_users():
            before = {} if self._restarted[first] else self._user_times(int(self.begins[first]))
            after = self._user_times(int(self.steps.times[last]))
            if before is not None and after is not None:
                for (activity, user), seconds in after.items():
                    found[activity][user] += max(seconds - before.get((activity, user), 0), 0)
        return found

    def _spans_with_users(self) -> Iterator[tuple[int, int]]:
        rows = np.flatnonzero(self.steps[DETAIL] >= Detail.HANDLERS)
        is_first = self._restarted[rows[1:]] | (
            self.begins[rows[1:]] != self.steps.times[rows[:-1]]
        )
        for span in np.split(rows, np.flatnonzero(is_first) + 1) if len(rows) else ():
            yield span[0], span[-1]

    def _user_times(
        self, time: int, slack: int = SIMULATED_USER_TIMES_STEP
    ) -> dict[tuple[str, str], float] | None:
        row = self.history.user_times(self.pool, self.name, time)
        if row is None or time - row.time > slack:
            return None
        base = {} if row.base is None else self._user_times(row.base, 0)
        return None if base is None else base | row.seconds


_DIRECT = (
    "use caraway serve --via direct, or save condor_status -schedd -direct NAME -statistics DC:2 -l"
)
_LACKS = {
    "schedd": {
        0: "The ads give only the duty cycle{}, so that time is other. For activities and users, "
        f"{_DIRECT}. STATISTICS_TO_PUBLISH = DC:2 gives activities through the pool collector",
        Detail.PROBES: "The ads time no handler{}, so the commands' time is estimated from their "
        f"counts, and has no user. For users, from HTCondor 25.0 on, {_DIRECT}",
        Detail.HANDLERS: "The ads time no timer{}, so periodic expressions and the like are other. "
        "STATISTICS_TO_PUBLISH = DC:2, or -statistics DC:2 in the query, gives them",
    },
    "collector": {
        0: "The ads give only the duty cycle{}, so that time is other. "
        "STATISTICS_TO_PUBLISH = DC:2 in the collector's config gives its commands",
    },
}


def _is_long(samples: Samples) -> bool:
    return len(samples) > 0 and samples.times[-1] - samples.times[0] > _LONG_RANGE


def _within(samples: Samples, start: int | None, end: int | None) -> Samples:
    """The samples at either end of the intervals whose middles lie in the range."""
    if not (is_best := best_rows(samples)).all():
        samples = samples.rows(is_best)
    if len(samples) < 2:
        return samples.until(end)
    began = np.fmax(samples.times[:-1], samples["DaemonStartTime"][1:].clip(max=samples.times[1:]))
    middles = (began + samples.times[1:]) / 2
    first = 0 if start is None else np.searchsorted(middles, start)
    last = len(middles) if end is None else np.searchsorted(middles, end, "right")
    return samples.rows(slice(first, last + 1))


def _coarse(samples: Samples) -> Samples:
    """Counters lose nothing by fewer readings, if those at each restart or change are kept."""
    if len(samples) <= MAX_STEPS and not _is_long(samples):
        return samples
    changes = Uptime(samples).restarted[1:] | (np.diff(np.nan_to_num(samples[DETAIL])) != 0)
    kept: Mask = np.append(_ends_step(samples.times) | changes, True)
    kept[1:] |= changes
    kept[0] = True
    return samples.rows(kept)


def _ends_step(times: Times) -> Mask:
    """Steps begin at round times, so that a chart keeps its shape as its range moves on."""
    least = (times[-1] - times[0]) / MAX_STEPS
    width = next((w for w in _SHORT_STEPS if w >= least), 0)
    return np.diff(times // (width or HOUR * int(np.ceil(least / HOUR)))) > 0
