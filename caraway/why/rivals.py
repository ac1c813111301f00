"""Who is ahead of a group in the wait for room."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from caraway.why.matching.slot_table import Rows
from caraway.why.waiting import Waiting

# Slots are told apart this finely: one by one in a small pool, else in runs of like machines.
_PARTS = 64


class Ahead(NamedTuple):
    jobs: int
    submitters: int


class Rivals:
    def __init__(self, groups: Iterable[Waiting]) -> None:
        self._groups = sorted(groups, key=_priority)
        self._priorities = [_priority(each) for each in self._groups]
        self._known = 0
        self._numbers: dict[object, int] = {}
        self._jobs, self._users, self._lines = np.zeros((3, len(self._groups)), np.int64)
        self._parts = np.zeros(len(self._groups), np.uint64)
        self._parts_of: dict[Rows, np.uint64] = {}
        self._answers: dict[tuple[int, int, np.uint64], Ahead] = {}

    def ahead_of(self, waiting: Waiting, left: Callable[[Waiting], int]) -> Ahead:
        """The jobs of better priority, in the same quota group, that want the same machines.

        `left` counts a group's jobs that wait for room. It is asked only as far as is needed.
        """
        end = bisect_left(self._priorities, _priority(waiting))
        for place in range(self._known, end):
            other = self._groups[place]
            if jobs := left(other):
                self._jobs[place], self._users[place] = jobs, self._number(other.submitter)
                self._lines[place], self._parts[place] = self._line(other), self._wanted(other)
        self._known = max(end, self._known)
        _, line, parts = asked = end, self._line(waiting), self._wanted(waiting)
        if asked not in self._answers:
            ahead = ((self._parts[:end] & parts) != 0) & (self._lines[:end] == line)
            users = np.count_nonzero(np.bincount(self._users[:end][ahead]))
            self._answers[asked] = Ahead(int(self._jobs[:end][ahead].sum()), int(users))
        return self._answers[asked]

    def _wanted(self, waiting: Waiting) -> np.uint64:
        if (rows := waiting.suitable) not in self._parts_of:
            self._parts_of[rows] = _parts(rows, waiting.slots.empty.table.size)
        return self._parts_of[rows]

    def _line(self, waiting: Waiting) -> int:
        lineage = waiting.totals.quotas.lineage(waiting.submitter)
        return self._number(tuple(group.group for group in lineage))

    def _number(self, name: object) -> int:
        return self._numbers.setdefault(name, len(self._numbers))


def _priority(waiting: Waiting) -> float:
    return waiting.totals.priority(waiting.submitter)


def _parts(rows: Rows, size: int) -> np.uint64:
    width = -(-size // _PARTS)
    padded = np.frombuffer(rows.to_bytes(width * _PARTS // 8, "little"), np.uint8)
    flags = np.unpackbits(padded, bitorder="little").reshape(_PARTS, width).any(axis=1)
    parts: np.uint64 = np.packbits(flags).view(np.uint64)[0]
    return parts
