"""One daemon's samples as arrays, and the rule for joining them: a later value wins."""

import struct
from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from caraway.model.samples import Samples, Times, Values


@dataclass(frozen=True, slots=True)
class SampleTable:
    """`values[a, t]` is `attributes[a]` at `times[t]`, or NaN for a gap. Times rise strictly."""

    times: Times
    attributes: tuple[str, ...]
    values: Values

    def __len__(self) -> int:
        return len(self.times)

    @property
    def first(self) -> int:
        return int(self.times[0])

    @property
    def last(self) -> int:
        return int(self.times[-1])

    def take(self, samples: slice | NDArray[np.bool_]) -> "SampleTable":
        return SampleTable(self.times[samples], self.attributes, self.values[:, samples])

    def without(self, attributes: Container[str]) -> "SampleTable":
        kept = [place for place, name in enumerate(self.attributes) if name not in attributes]
        return SampleTable(self.times, tuple(self.attributes[p] for p in kept), self.values[kept])

    def between(self, start: int | None, end: int | None, lead_in: bool = False) -> "SampleTable":
        low = 0 if start is None else int(np.searchsorted(self.times, start))
        high = len(self) if end is None else int(np.searchsorted(self.times, end, side="right"))
        return self.take(slice(max(low - lead_in, 0), high))

    def samples(self) -> Samples:
        return Samples(self.times, dict(zip(self.attributes, self.values, strict=True)))


class TableBuilder:
    """Gathers samples in any order, at eight bytes a value."""

    def __init__(self) -> None:
        self._times: list[int] = []
        # A daemon nearly always publishes the same attributes, so there are few of these groups.
        self._groups: dict[tuple[str, ...], tuple[list[int], bytearray]] = {}
        self._places: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._times)

    @property
    def cells(self) -> int:
        """How many values the table will have room for, gaps included."""
        return len(self._times) * len(self._places)

    def add(self, time: int, values: dict[str, float]) -> None:
        packed = struct.Struct(f"{len(values)}d").pack(*values.values())
        positions, data = self._groups.setdefault(tuple(values), ([], bytearray()))
        if not positions:
            for name in values:
                self._places.setdefault(name, len(self._places))
        positions.append(len(self._times))
        data += packed
        self._times.append(time)

    def table(self) -> SampleTable:
        attributes = tuple(self._places)
        values = np.full((len(attributes), len(self._times)), np.nan)
        for names, (positions, data) in self._groups.items():
            group = np.frombuffer(data).reshape(len(positions), len(names)).T
            if len(self._groups) == 1:
                values[:] = group
            else:
                places = np.array([self._places[name] for name in names], np.intp)
                values[np.ix_(places, np.array(positions))] = group
        return _in_time_order(np.array(self._times, np.int64), attributes, values)


def overlay(tables: Sequence[SampleTable], attributes: Sequence[str] | None = None) -> SampleTable:
    """Join tables. Where a time repeats, a later table's value wins, and a gap erases nothing.

    `attributes` orders the result, and must include those of every table.
    """
    names = _union([t.attributes for t in tables]) if attributes is None else tuple(attributes)
    times = np.concatenate([np.empty(0, np.int64), *(table.times for table in tables)])
    values = np.empty((len(names), len(times)))
    offset = 0
    for table in tables:
        part = values[:, offset : offset + len(table)]
        if table.attributes == names:
            part[:] = table.values
        else:
            part[:] = np.nan
            part[_places(table.attributes, names)] = table.values
        offset += len(table)
    return _in_time_order(times, names, values)


def _union(groups: list[tuple[str, ...]]) -> tuple[str, ...]:
    if len(groups) == 1:
        return groups[0]
    return tuple(dict.fromkeys(name for group in dict.fromkeys(groups) for name in group))


def _places(names: tuple[str, ...], among: tuple[str, ...]) -> NDArray[np.intp]:
    place = {name: index for index, name in enumerate(among)}
    return np.array([place[name] for name in names], np.intp)


def _in_time_order(times: Times, attributes: tuple[str, ...], values: Values) -> SampleTable:
    if len(times) < 2 or (times[1:] > times[:-1]).all():
        return SampleTable(times, attributes, values)
    distinct, places = np.unique(times, return_inverse=True)
    merged = np.full((len(attributes), len(distinct)), np.nan)
    for target, column in zip(merged, values, strict=True):
        known = ~np.isnan(column)
        # NumPy keeps the last of the values assigned to one place.
        target[places[known]] = column[known]
    return SampleTable(distinct, attributes, merged)
