"""Ads that are published together, so that a name missing from a later round has left.

A negotiator sends its accounting ads after each cycle, a schedd sends its submitter ads in one
pass, and slot totals are counted from one snapshot. Rounds are found in the samples themselves,
so the order of imports cannot matter.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from caraway.model.history import History
from caraway.model.samples import NO_TIMES, Mask, Samples, Times, Values, merge_times
from caraway.state.staleness import LONGEST_HOLD

# The pool collector stamps each ad as it arrives, so a round may straddle a few seconds.
ROUND_SECONDS = 3
NEVER = 2**60
ROOT_GROUP = "<none>"
KINDS_WITH_ROUNDS = ("slots", "accounting", "submitter")

_JOB_COUNTS = ("RunningJobs", "IdleJobs", "HeldJobs")


def sender_of(name: str) -> str:
    """The schedd in a submitter's name, or the negotiator in an accounting record's."""
    return name.partition("/")[2]


def own_name(name: str) -> str:
    """A submitter's or group's stored name without its schedd or negotiator."""
    return name.partition("/")[0]


class Rounds:
    """The rounds of one kind of ad in one pool, between two times."""

    def __init__(
        self, history: History, pool: str, kind: str, start: int | None, end: int | None
    ) -> None:
        self._history, self._pool, self._kind = history, pool, kind
        self._start, self._end = start, end
        self._times: dict[str, Times] = {}
        self._roots: dict[str, Samples] = {}
        self._slacks: dict[str, int] = {}

    @cached_property
    def are_lacking(self) -> bool:
        """Whether no sender has any. A pool that is polled says when a submitter goes."""
        kind = self._kind
        return kind not in KINDS_WITH_ROUNDS or (kind == "submitter" and not self._is_imported)

    def spans(self, name: str, times: Times) -> tuple[Times, Times]:
        """For each sample, the time of its round and of the round that replaces it.

        A sample left over from a round that was not seen whole is replaced at once.
        """
        rounds = self._rounds(sender_of(name))
        if not len(rounds) or not len(times):
            return times, np.full(len(times), NEVER)
        before, after = _neighbours(rounds, times)
        slack = 0 if self._kind == "slots" else ROUND_SECONDS
        own = np.select([after - times <= slack, times - before <= slack], [after, before], NEVER)
        if self._kind == "accounting" and (own == NEVER).any():
            own = np.where(own == NEVER, self._by_last_update(name, times), own)
        begins = np.maximum.accumulate(np.where(own == NEVER, times, own))
        _, ends = _neighbours(rounds, begins + 1)
        if self._kind == "accounting":
            is_leftover = own == NEVER
            if self._is_imported:
                is_leftover &= np.minimum(times - before, after - times) <= LONGEST_HOLD
            ends = np.where(is_leftover, begins, ends)
        return begins, ends

    def run_of(self, name: str, times: Times) -> tuple[str, int, int] | None:
        """If the samples are one in each of some consecutive rounds, which rounds those are."""
        rounds = self._rounds(sender := sender_of(name))
        if not len(times):
            return None
        first = int(rounds.searchsorted(times[0] - self._slack(sender)))
        own = rounds[first : first + len(times)]
        is_run = len(own) == len(times) and np.abs(own - times).max() <= self._slack(sender)
        return (sender, first, len(own)) if is_run else None

    def depends_on_name(self, name: str, time: int) -> bool:
        """Whether a sample's span may differ from that of another from its sender at that time."""
        if self._kind != "accounting":
            return False
        rounds = self._rounds(sender_of(name))
        place = bisect_left(rounds, time - ROUND_SECONDS)
        return place == len(rounds) or bool(rounds[place] > time + ROUND_SECONDS)

    def _rounds(self, sender: str) -> Times:
        if sender not in self._times:
            self._times[sender] = self._find_rounds(sender)
        return self._times[sender]

    def _slack(self, sender: str) -> int:
        """A sample this near to a round is sure to be of that one."""
        if sender not in self._slacks:
            are_apart = (np.diff(self._rounds(sender)) > 2 * ROUND_SECONDS).all()
            self._slacks[sender] = ROUND_SECONDS if are_apart and self._kind != "slots" else 0
        return self._slacks[sender]

    def _find_rounds(self, sender: str) -> Times:
        if self.are_lacking:
            return NO_TIMES
        if self._kind == "slots":
            # Every snapshot has this state, even when no slot is in it.
            return self._read("Claimed").times
        if self._kind == "accounting":
            cycles = self._root(sender).times
            if not self._is_imported:
                return cycles
            # A file may have been saved without the groups.
            times = merge_times(each.times for each in self._sent_by(sender))
            return merge_times([cycles, _last_of_each_round(_apart_from(cycles, times))])
        if sender:
            # The ad of a submitter with no jobs is sent seldom and outlives later passes, so it
            # does not mark one.
            sent = self._sent_by(sender, _JOB_COUNTS)
            return _last_of_each_round(merge_times(each.times[_has_jobs(each)] for each in sent))
        return NO_TIMES

    def _by_last_update(self, name: str, times: Times) -> Times:
        """A busy collector takes longer over a round, but a cycle's ads share their LastUpdate."""
        root = self._root(sender_of(name))
        cycles = dict(zip(root["LastUpdate"].tolist(), root.times.tolist(), strict=True))
        own = self._read(name, ["LastUpdate"])
        updates = dict(zip(own.times.tolist(), own["LastUpdate"].tolist(), strict=True))
        return np.array([cycles.get(updates.get(time), NEVER) for time in times.tolist()])

    def _root(self, sender: str) -> Samples:
        """The root group is in every round of accounting ads."""
        if sender not in self._roots:
            name = f"{ROOT_GROUP}/{sender}" if sender else ROOT_GROUP
            self._roots[sender] = self._read(name, ["LastUpdate"])
        return self._roots[sender]

    def _sent_by(self, sender: str, attributes: Sequence[str] = ()) -> Iterator[Samples]:
        names = [name for name in self._names if sender_of(name) == sender]
        where = self._pool, self._kind, names, attributes, self._start, self._end
        return (samples for _, samples in self._history.read_each(*where))

    def _read(self, name: str, attributes: Sequence[str] = ()) -> Samples:
        return self._history.read(self._pool, self._kind, name, attributes, self._start, self._end)

    @cached_property
    def _names(self) -> list[str]:
        return self._history.names(self._pool, self._kind, self._start, self._end)

    @cached_property
    def _is_imported(self) -> bool:
        info = self._history.pool(self._pool)
        return info is not None and info.origin == "imported"


def _has_jobs(samples: Samples) -> Mask:
    jobs: Values = np.nansum([samples[count] for count in _JOB_COUNTS], axis=0)
    return jobs > 0


def _last_of_each_round(times: Times) -> Times:
    return times[np.diff(times, append=NEVER) > ROUND_SECONDS]


def _neighbours(rounds: Times, times: Times) -> tuple[Times, Times]:
    """The last round before each time, and the first at or after it."""
    padded = np.concatenate([[-NEVER], rounds, [NEVER]])
    place = np.searchsorted(rounds, times)
    return padded[place], padded[place + 1]


def _apart_from(rounds: Times, times: Times) -> Times:
    """The times that are neither in one of the rounds nor of a leftover listed with one."""
    before, after = _neighbours(rounds, times)
    return times[(times - before > ROUND_SECONDS) & (after - times > LONGEST_HOLD)]
