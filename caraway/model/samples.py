"""One daemon's samples as bare NumPy arrays, on which arithmetic costs least."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Times = NDArray[np.int64]
Values = NDArray[np.float64]
Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]

NO_TIMES: Times = np.empty(0, np.int64)


@dataclass(frozen=True, slots=True)
class Samples:
    """Columns on sorted epoch seconds. A column that is absent reads as all gaps."""

    times: Times
    columns: dict[str, Values]

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, name: str) -> Values:
        column = self.columns.get(name)
        return np.full(len(self.times), np.nan) if column is None else column

    def rows(self, which: slice | Mask | Positions) -> "Samples":
        return Samples(self.times[which], {k: v[which] for k, v in self.columns.items()})

    def since(self, start: int | None) -> "Samples":
        if start is None:
            return self
        return self.rows(slice(np.searchsorted(self.times, start), None))

    def until(self, end: int | None) -> "Samples":
        if end is None:
            return self
        return self.rows(slice(np.searchsorted(self.times, end, "right")))

    def holding_from(self, time: int) -> "Samples":
        """The sample that held at a time, and those after it."""
        return self.rows(slice(max(0, np.searchsorted(self.times, time, "right") - 1), None))

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.columns, index=time_index(self.times), copy=False)


def time_index(times: Times) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(times.view("datetime64[s]"), name="time", tz="UTC")


def join(parts: Sequence[Samples], columns: Iterable[str]) -> Samples:
    """The rows of all the parts, one part after another."""
    return Samples(
        np.concatenate([np.empty(0, np.int64), *(part.times for part in parts)]),
        {name: np.concatenate([np.empty(0), *(part[name] for part in parts)]) for name in columns},
    )


def merge_times(parts: Iterable[Times]) -> Times:
    """The distinct times of all the parts, in order."""
    # A stable sort merges runs that are already in order, which beats np.unique many times over.
    times = np.sort(np.concatenate([NO_TIMES, *parts]), kind="stable")
    return times[np.diff(times, prepend=times[:1] - 1) > 0]


def add(parts: Iterable[Values], length: int) -> Values:
    """The sum of the known values of each row; a gap where none is known."""
    total, any_known = np.zeros(length), np.zeros(length, bool)
    for values in parts:
        known = np.isfinite(values)
        np.add(total, values, out=total, where=known)
        any_known |= known
    total[~any_known] = np.nan
    return total


def carried(samples: Samples, column: str, grid: Times) -> Values:
    """The column's last value at or before each time of the grid."""
    rows = np.searchsorted(samples.times, grid, "right")
    return np.append(np.nan, samples[column])[rows]


def carried_total(parts: Iterable[Samples], columns: Sequence[str]) -> Samples:
    """A sum in which a name keeps its value through a restart, or from snapshot to snapshot."""
    parts = list(parts)
    grid = merge_times(part.times for part in parts)
    grid = grid[_last_of_each_step(grid)]
    sums = {key: add((carried(part, key, grid) for part in parts), len(grid)) for key in columns}
    return Samples(grid, sums)


def _last_of_each_step(times: Times, step: int = 15) -> Mask:
    """A day of samples by the second says no more of an outage than one for each poll."""
    return np.append(np.diff(times // step) > 0, True)[: len(times)]


def first_known(preferred: Values, *fallbacks: Values) -> Values:
    """Row by row, the first value that is no gap."""
    for fallback in fallbacks:
        preferred = np.where(np.isnan(preferred), fallback, preferred)
    return preferred


def divide(top: Values, bottom: Values) -> Values:
    """A quotient, with a gap wherever the divisor is not above zero."""
    with np.errstate(all="ignore"):
        quotient = top / bottom
    quotient[bottom <= 0] = np.nan
    return quotient


def usual_step(times: Times) -> float:
    """The median time between samples, or 0 with fewer than two."""
    return float(np.median(np.diff(times))) if len(times) > 1 else 0.0
