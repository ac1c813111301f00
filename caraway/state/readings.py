"""What had been read of a pool by one time, and was still current then."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial, wraps
from math import ceil
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from caraway.model.history import History
from caraway.model.records import AD_LIFETIME, Event, LatestAd, Poll, PoolInfo
from caraway.model.samples import Samples, join
from caraway.model.snapshots import THINNED_AFTER, MachineSnapshot
from caraway.state.current import Presence, current_ads, latest_time
from caraway.state.queues import CurrentQueues, sift_queues, time_of_machines_beside
from caraway.state.staleness import (
    LONGEST_HOLD,
    MACHINES_HOLD,
    MAX_QUEUE_AGE,
    POLL_SECONDS,
    is_fresh,
)

HOUR = 3600
DAY = 86_400
WEEK = 7 * DAY

# No count or time is this large, and sums of smaller ones stay finite.
_NONSENSE = 2**53

_State = TypeVar("_State", bound="Readings")
_Keys = ParamSpec("_Keys")
_Result = TypeVar("_Result")


def once(
    work: Callable[Concatenate[_State, _Keys], _Result],
) -> Callable[Concatenate[_State, _Keys], _Result]:
    """Keeps a result with the state that it is of. Other arguments are positional and hashable."""

    @wraps(work)
    def remembered(state: _State, /, *keys: _Keys.args, **named: _Keys.kwargs) -> _Result:
        if (work, keys) not in state.results:
            state.results[work, keys] = work(state, *keys, **named)
        result: _Result = state.results[work, keys]
        return result

    return remembered


class Readings:
    """`time` is `at`, or the pool's last news if that is earlier. Nothing after `at` is read."""

    def __init__(self, history: History, pool: str, at: int | None = None) -> None:
        self.history, self.pool, self.at = history, pool, at
        self.results: dict[Hashable, Any] = {}
        # Earlier times around which `day` reads too.
        self.onsets: Sequence[int] = ()
        self._newest_poll = history.last_poll(pool)
        self.is_polled = self._newest_poll is not None

    @cached_property
    def time(self) -> int:
        time = latest_time(self.history, self.pool, self.at)
        return self.jobs_time if time is None else time

    @cached_property
    def jobs_time(self) -> int:
        """As `time`, by the news of finished jobs and queues alone."""
        last = (self.history.job_span(self.pool) or (0, 0))[1]
        newest = max([last, *self.history.queue_times(self.pool, last)])
        return newest if self.at is None else min(newest, self.at)

    @cached_property
    def until(self) -> int:
        """The latest reading that counts. A later one was made under a clock that ran ahead.

        A poll takes a while, and files that belong together are saved one after another.
        """
        poll = self._newest_poll
        end = poll.time + max(POLL_SECONDS, ceil(poll.seconds)) if poll else self.time + AD_LIFETIME
        return end if self.at is None else min(end, self.at)

    @cached_property
    def info(self) -> PoolInfo | None:
        return self.history.pool(self.pool)

    @cached_property
    def poll(self) -> Poll | None:
        """The last one by then, good or failed."""
        is_newest = self._newest_poll is None or self._newest_poll.time <= self.time
        return self._newest_poll if is_newest else self.history.last_poll(self.pool, self.time)

    def is_sampled(self, now: float) -> bool:
        """Whether polls still come, by the clock of whoever asks."""
        return self.poll is not None and is_fresh(self.poll.time, now)

    def ads(self, kind: str, attributes: Sequence[str] | None = None) -> list[LatestAd]:
        """The current ad of each name, with the time at which it came, sorted by name.

        Naming the `attributes` that are needed makes a time in the past quicker to read.
        """
        return self._ads(kind, None if attributes is None else tuple(attributes))

    @once
    def _ads(self, kind: str, attributes: tuple[str, ...] | None) -> list[LatestAd]:
        history, pool = self.history, self.pool
        wanted = history.attributes(pool, kind) if attributes is None else attributes
        if self.is_polled:
            return current_ads(history, pool, kind, self.time, wanted)
        # Files of different kinds are saved at different times.
        before, after = (latest_time(history, pool, end, kind) for end in (self.time, self.until))
        if before is None or before < self.time - LONGEST_HOLD:
            return []
        ads = current_ads(history, pool, kind, before, wanted)
        if ads and before < self.time:
            left = Presence(history, pool, kind, before, self.time).next_departures
            return [each for each in ads if left(each.name, np.array([each.time]))[0] > self.time]
        return ads or (current_ads(history, pool, kind, after, wanted) if after != before else [])

    @cached_property
    def queue_time(self) -> int | None:
        """When a queue was last read, if one is current. Far quicker than `queues`."""
        times = self.history.queue_times(self.pool, self.time - MAX_QUEUE_AGE, self.until)
        return times[-1] if times else None

    @cached_property
    def queues(self) -> CurrentQueues:
        """Each schedd's, with notes on those that are old, partial or left out."""
        if not self.is_polled and self.queue_time is None:
            return CurrentQueues(self.time, [], [])
        found = self.history.queues(self.pool, self.until)
        return sift_queues(found, self.time, self.is_polled, self.at)

    @cached_property
    def machines_time(self) -> int | None:
        """The time of `machines`, which is far quicker to read."""
        last = (self.history.span(self.pool) or (0, 0))[1]
        # Thinned snapshots of machines lie as far apart as those of queues.
        hold = MAX_QUEUE_AGE if last - self.time > THINNED_AFTER - MAX_QUEUE_AGE else MACHINES_HOLD
        times = self.history.machine_times(self.pool, self.time - hold, self.until)
        earlier = [time for time in times if time <= self.time]
        return earlier[-1] if earlier and not self.is_polled else max(times, default=None)

    @cached_property
    def machines(self) -> MachineSnapshot | None:
        """The last snapshot of the slots, unless it is too old to hold."""
        time = self.machines_time
        return None if time is None else self.history.machines(self.pool, time)

    @cached_property
    def queue_machines(self) -> MachineSnapshot | None:
        """The snapshot that best agrees with the queues on what runs, however old it is."""
        if not self.queues.queues:
            return self.machines
        where = self.history, self.pool, self.queues.read
        time = time_of_machines_beside(*where, self.at, self.is_polled)
        is_last = time == self.machines_time
        return self.machines if is_last else self.history.machines(self.pool, time)

    @cached_property
    def events(self) -> list[Event]:
        """Those of the last hour."""
        return self.history.events(self.pool, self.time - HOUR, self.time)

    @once
    def stored_attributes(self, kind: str) -> frozenset[str]:
        return frozenset(self.history.attributes(self.pool, kind))

    def day(self, kind: str, name: str, attributes: Sequence[str]) -> Samples:
        """The last day's samples and the one before, which may be an earlier snapshot."""
        read, start = partial(self.history.read, self.pool, kind, name, attributes), self.time - DAY
        samples = read(start, self.time, lead_in=True).since(self.time - WEEK)
        for onset in sorted(self.onsets, reverse=True):
            if onset - HOUR < start:
                end = min(onset + HOUR, int(samples.times[:1].min(initial=start)) - 1)
                samples = join([read(onset - HOUR, end), samples], attributes)
        columns = {
            key: np.where((values >= 0) & (values < _NONSENSE), values, np.nan)
            for key, values in samples.columns.items()
        }
        return Samples(samples.times, columns)

    def has_lasted(self, since: int, seconds: float) -> bool:
        """Whether a state has outlived a passing one. Imported ads will tell no more later."""
        return not self.is_polled or self.time - since > seconds
