"""Whole numbers summed by key. They can be added and taken away in any order with no drift."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]

# The first two keys of every tally.
NAME, TIME = 0, 1


class Tally(NamedTuple):
    """`keys[k, e]` and `values[v, e]` describe entry e. A NAME key is a place in `names`."""

    names: list[str]
    keys: Integers
    values: Integers

    @property
    def size(self) -> int:
        return int(self.keys.shape[1])

    def take(self, entries: NDArray[np.bool_] | NDArray[np.intp]) -> "Tally":
        places = np.flatnonzero(entries) if entries.dtype == bool else entries
        return Tally(self.names, self.keys.take(places, axis=1), self.values.take(places, axis=1))

    def between(self, start: int, end: int) -> "Tally":
        """The entries from `start` to just before `end`."""
        inside = (self.keys[TIME] >= start) & (self.keys[TIME] < end)
        return self if inside.all() else self.take(inside)

    def renamed(self, names: Mapping[str, str | None]) -> "Tally":
        places: dict[str, int] = {}
        wanted = (names.get(name, name) for name in self.names)
        moved = [-1 if name is None else places.setdefault(name, len(places)) for name in wanted]
        keys = self.keys.copy()
        keys[NAME] = np.array(moved, np.int64)[keys[NAME]]
        tally = Tally(list(places), keys, self.values)
        return tally.take(keys[NAME] >= 0) if -1 in moved else tally

    def negated(self) -> "Tally":
        return self._replace(values=-self.values)

    def summed(self) -> "Tally":
        """One entry for each key, in order, without the entries and names that come to nothing."""
        if not self.size:
            return self._replace(names=[])
        ordered = self.take(np.lexsort(self.keys[::-1]))
        is_new = np.diff(ordered.keys, prepend=-1).any(axis=0)
        firsts = np.flatnonzero(is_new)
        values = np.add.reduceat(ordered.values, firsts, axis=1)
        left = values.any(axis=0)
        keys = ordered.keys[:, firsts[left]]
        used, keys[NAME] = np.unique(keys[NAME], return_inverse=True)
        return Tally([self.names[place] for place in used.tolist()], keys, values[:, left])


def join_tallies(tallies: Sequence[Tally]) -> Tally:
    """The entries of one or more tallies, not yet summed."""
    filled = [tally for tally in tallies if tally.size] or tallies[:1]
    if len(filled) == 1:
        return filled[0]
    names = list(dict.fromkeys(chain.from_iterable(tally.names for tally in filled)))
    places = dict(zip(names, range(len(names)), strict=True))
    keys = np.concatenate([tally.keys for tally in filled], axis=1)
    # Many figures are nothing throughout, and memory that is never written costs nothing.
    values = np.zeros((len(filled[0].values), keys.shape[1]), np.int64)
    offset = 0
    for tally in filled:
        own, offset = slice(offset, offset + tally.size), offset + tally.size
        moved = np.fromiter(map(places.__getitem__, tally.names), np.int64, len(tally.names))
        keys[NAME, own] = moved[tally.keys[NAME]]
        for figure in np.flatnonzero(tally.values.any(axis=1)):
            values[figure, own] = tally.values[figure]
    return Tally(names, keys, values)
