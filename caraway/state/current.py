"""The one rule of what is current at a time, for live, simulated and imported pools alike.

A value holds until its name leaves a later whole reply, round or snapshot, or until the next is
overdue. While polls fail nothing is current; once they succeed again, a name that has not gone
is known to have the same ad as before.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from caraway.condor.ads.ad import Ad, Expression
from caraway.model.history import History
from caraway.model.records import Event, LatestAd
from caraway.model.samples import NO_TIMES, Positions, Samples, Times, merge_times
from caraway.state.rounds import NEVER, ROUND_SECONDS, Rounds, sender_of
from caraway.state.staleness import (
    LONGEST_HOLD,
    POLL_SECONDS,
    overdue_times,
    shortest_hold,
    silences,
)

# The samples that can hold at a time, and those that set their rhythm, are at most this old.
LOOK_BACK = 2 * LONGEST_HOLD


class Presence:
    """When the samples of one kind in one pool are current, within a range.

    Give its methods a name's samples from `first` to `last`, which reach beyond the range.
    """

    def __init__(
        self, history: History, pool: str, kind: str, start: int | None, end: int | None
    ) -> None:
        self.history, self.pool, self.kind = history, pool, kind
        self.first = None if start is None else start - LOOK_BACK
        self.last = None if end is None else end + ROUND_SECONDS
        beyond = None if end is None else end + LONGEST_HOLD
        self._rounds = Rounds(history, pool, kind, self.first, beyond)
        self._lone_spans: dict[tuple[str, str, int], tuple[int, int]] = {}

    def spans(self, name: str, times: Times) -> tuple[Times, Times]:
        """When each sample becomes current, and when it no longer is. Failed polls are apart."""
        begins, ends = self._rounds.spans(name, times)
        ends = np.minimum(ends, self.next_departures(name, times))
        return begins, np.minimum(ends, overdue_times(self.kind, begins))

    def span(self, name: str, time: int) -> tuple[int, int]:
        """`spans` of a lone sample. Thousands that were sent together share one answer."""
        if name not in self._departures and self._rounds.are_lacking:
            return time, time + self._lone_hold
        is_apart = name in self._departures or self._rounds.depends_on_name(name, time)
        key = name if is_apart else "", sender_of(name), time
        if key not in self._lone_spans:
            [begins], [ends] = self.spans(name, np.array([time]))
            self._lone_spans[key] = int(begins), int(ends)
        return self._lone_spans[key]

    def pattern(self, name: str, times: Times) -> Hashable:
        """Names with equal patterns have the same `spans` and `moments`."""
        run = None if name in self._departures else self._rounds.run_of(name, times)
        return run or name

    def hold(self, name: str, samples: Samples, grid: Times) -> Samples:
        """The name's current values at each time of the grid, and gaps where it has none."""
        if not len(samples):
            return Samples(grid, {})
        begins, ends = self.spans(name, samples.times)
        rows = np.searchsorted(begins, grid, "right") - 1
        valid = (rows >= 0) & (grid < ends[rows]) & ~np.isin(grid, self.failures)
        columns = samples.columns.items()
        return Samples(grid, {key: np.where(valid, each[rows], np.nan) for key, each in columns})

    def moments(self, daemons: Mapping[str, Samples]) -> Times:
        """The times at which news of these daemons came: a sample, a departure or a failure."""
        parts = [self.failures]
        for name, samples in daemons.items():
            begins, ends = self._rounds.spans(name, samples.times)
            # A leftover is no news, so the round that omits its name still is.
            begins, ends = begins[begins < ends], ends[begins < ends]
            parts += [begins, self._departures.get(name, NO_TIMES)]
            parts.append(ends[ends < overdue_times(self.kind, begins)])
        return merge_times(parts)

    def breaks(self, name: str, times: Times, typical: Times | None = None) -> Positions:
        """The samples that a line must not join to the one before. See `silences` for `typical`."""
        begins, ends = self._rounds.spans(name, times)
        missed_round = np.flatnonzero((begins[:-1] < ends[:-1]) & (ends[:-1] < begins[1:])) + 1
        interrupted = np.searchsorted(times, self.interruptions(name))
        return np.concatenate([silences(self.kind, times, typical), missed_round, interrupted])

    def interruptions(self, name: str) -> Times:
        """When a poll failed, or the name left or restarted, in no order."""
        restarts = np.array(self._restarts[name], np.int64)
        return np.concatenate([self.failures, self._departures.get(name, NO_TIMES), restarts])

    @cached_property
    def failures(self) -> Times:
        polls = self.history.failures(self.pool, self.first, self.last)
        return np.array([poll.time for poll in polls], np.int64)

    def next_departures(self, name: str, times: Times) -> Times:
        """When the name next left a whole reply or snapshot after each time, or NEVER."""
        gone = np.append(self._departures.get(name, NO_TIMES), NEVER)
        return gone[np.searchsorted(gone, times, "right")]

    @cached_property
    def _lone_hold(self) -> int:
        return int(overdue_times(self.kind, np.array([0]))[0])

    @cached_property
    def _events(self) -> list[Event]:
        events = self.history.events(self.pool, self.first, self.last)
        if self.kind == "cycle":
            # Cycles are read out of the negotiator's ad, and leave with it.
            return [e for e in events if e.kind == "negotiator" and e.what != "restart"]
        return [event for event in events if event.kind == self.kind]

    @cached_property
    def _restarts(self) -> defaultdict[str, list[int]]:
        times = defaultdict(list)
        for event in self._events:
            if event.what == "restart":
                times[event.name].append(event.time)
        return times

    @cached_property
    def _departures(self) -> dict[str, Times]:
        times = defaultdict(list)
        for name, time in _left_snapshots(self._events):
            times[name].append(time)
        for event in self._events:
            if event.what == "gone":
                times[event.name].append(event.time)
        return {name: np.sort(each) for name, each in times.items()}


def _left_snapshots(events: Iterable[Event]) -> Iterable[tuple[str, int]]:
    """Each name that an imported snapshot omits, with the time of that snapshot.

    A file replaces only earlier ones with which it has a daemon in common, since each schedd
    may have been saved to a file of its own.
    """
    snapshots = defaultdict(set)
    for event in events:
        if event.what == "listed":
            snapshots[event.time].add(event.name)
    last_listed: dict[str, int] = {}
    for time, names in sorted(snapshots.items()):
        daemons = {sender_of(name) or name for name in names}
        for earlier in {last_listed[daemon] for daemon in daemons if daemon in last_listed}:
            yield from ((name, time) for name in snapshots[earlier] - names)
        last_listed.update(dict.fromkeys(daemons, time))


def latest_time(
    history: History, pool: str, end: int | None = None, kind: str | None = None
) -> int | None:
    """The time to answer for: `end`, or the pool's last news if that is earlier.

    Files of different kinds are saved at different times, so a pool that was never polled
    answers for its last sample of `kind`.
    """
    poll = history.last_poll(pool)
    span = history.span(pool, None if poll else kind)
    if poll is None:
        newest = span[1] if span else None
    else:
        # An ad may have come while the poll was under way.
        newest = min(max(poll.time, span[1] if span else 0), poll.time + POLL_SECONDS)
    return newest if end is None or newest is None else min(end, newest)


def current_ads(
    history: History, pool: str, kind: str, at: int | None, attributes: Sequence[str] = ()
) -> list[LatestAd]:
    """The ad of each name that is current at a time, sorted by name. None gives none.

    Only a name's newest ad is kept whole. An earlier one has the stored `attributes`, and the
    texts and expressions of the newest.
    """
    if at is None:
        return []
    presence = Presence(history, pool, kind, at, at)
    names = history.names(pool, kind, at - LONGEST_HOLD - ROUND_SECONDS, presence.last)
    newest = {each.name: each for each in history.latest_ads(pool, kind)} if names else {}
    found = [_current_ad(presence, name, at, attributes, newest.get(name)) for name in names]
    ads = [each for each in found if each is not None]
    if any(each.name not in newest for each in ads):
        last = {each.name: each.ad for each in history.latest_ads(pool, kind, with_gone=True)}
        ads = [e._replace(ad=_texts(last.get(e.name, {})) | e.ad) for e in ads]
    poll = history.last_poll(pool, at) if ads else None
    if poll is not None and not poll.ok and all(each.time <= poll.time for each in ads):
        return []
    return ads


def _current_ad(
    presence: Presence, name: str, at: int, attributes: Sequence[str], newest: LatestAd | None
) -> LatestAd | None:
    # Too young to be overdue, the newest ad can be judged without reading the series.
    if newest is not None and 0 <= at - newest.time < shortest_hold(presence.kind) - ROUND_SECONDS:
        begin, end = presence.span(name, newest.time)
        if begin <= at:
            return newest if at < end else None
    where = presence.pool, presence.kind
    samples = presence.history.read(*where, name, attributes, presence.first, presence.last)
    begins, ends = presence.spans(name, samples.times)
    rows = np.flatnonzero((begins <= at) & (at < ends))
    if not len(rows):
        return None
    time = int(samples.times[rows[-1]])
    if newest is not None and newest.time == time:
        return newest
    values = {key: float(column[rows[-1]]) for key, column in samples.columns.items()}
    ad: Ad = {"Name": name.partition("/")[0]}
    ad |= _texts(newest.ad) if newest else {}
    ad |= {key: value for key, value in values.items() if np.isfinite(value)}
    return LatestAd(presence.kind, name, time, ad)


def _texts(ad: Ad) -> Ad:
    return {name: value for name, value in ad.items() if isinstance(value, str | Expression)}
