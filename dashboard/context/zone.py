"""The time zone in which a page shows its times."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
from numpy.typing import ArrayLike

MINUTE, HOUR, DAY = 60, 3600, 86400
TICK_STEPS = (
    *(1, 10, MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE),
    *(HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR),
)
MOST_TICKS = 4


def named_zone(name: str) -> tzinfo:
    """The browser's zone, or UTC where we do not know it. Pages name the zone that they use."""
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return UTC


def _offset(moment: datetime) -> int:
    return int((moment.utcoffset() or timedelta()).total_seconds())


def _offset_name(moment: datetime) -> str:
    return timezone(timedelta(seconds=_offset(moment))).tzname(None)


def _short_name(moment: datetime) -> str:
    """`CST`, or `UTC+05:45` for a zone that has no abbreviation."""
    name = moment.tzname() or ""
    return name if name.isalpha() else _offset_name(moment)


def moment_text(time: float, zone: tzinfo) -> str:
    """A time as the clocks of `zone` read then, with the zone's name."""
    moment = datetime.fromtimestamp(int(time), zone)
    return f"{moment:%Y-%m-%d %H:%M:%S} {_short_name(moment)}"


@dataclass(frozen=True)
class Zone:
    """A viewer's zone over the range of a page.

    An axis has one `offset`, so that it never folds back. Where the clocks change within the
    range, its ticks and hover text are written out, as the clocks read.
    """

    rules: tzinfo
    offset: int
    label: str
    clocks_change: bool

    @classmethod
    def over(cls, zone: tzinfo, start: int, end: int) -> "Zone":
        # A long range may end on the offset that it began with.
        times = (*range(start, min(end, start + 366 * DAY), 14 * DAY), end)
        moments = [datetime.fromtimestamp(time, zone) for time in times]
        last = moments[-1]
        name, from_utc = _short_name(last), _offset_name(last)
        label = name if name == from_utc else f"{name} ({from_utc})"
        others = sorted({_short_name(each) for each in moments if _offset(each) != _offset(last)})
        return cls(zone, _offset(last), " / ".join([*others, label]), bool(others))

    def stamps(self, times: ArrayLike) -> list[str]:
        """Places on an axis: zone-less ISO text, which Plotly draws as written."""
        shifted = (np.asarray(times, dtype=np.int64) + self.offset).astype("datetime64[s]")
        stamps: list[str] = np.datetime_as_string(shifted).tolist()
        return stamps

    def text(self, time: float) -> str:
        """A time as the clocks read then, with its zone where `label` leaves a doubt."""
        moment = datetime.fromtimestamp(int(time), self.rules)
        offsets = {_offset(moment.replace(fold=fold)) for fold in (0, 1)}
        if self.clocks_change or offsets != {self.offset}:
            return moment_text(time, self.rules)
        return f"{moment:%Y-%m-%d %H:%M:%S}"

    def ticks(self, start: int, end: int) -> dict[int, tuple[str, str]]:
        """A few round clock readings from `start` to `end`, each with two lines of text."""
        shortest = (end - start) / MOST_TICKS
        whole_days = DAY * (int(shortest // DAY) + 1)
        step = next((step for step in TICK_STEPS if step >= shortest), whole_days)
        # The other offset is an hour or two away, and a repeated reading is two moments.
        first = (start + self.offset - 2 * HOUR) // step * step
        readings = range(first, end + self.offset + 2 * HOUR, step)
        folds = (0, 1) if step <= HOUR else (0,)
        times = {self._time_of(reading, fold) for reading in readings for fold in folds}
        return {time: self._tick(time, step) for time in sorted(times) if start <= time <= end}

    def _time_of(self, reading: int, fold: int) -> int:
        """The epoch seconds of a clock reading, itself given as seconds since 1970."""
        naive = datetime.fromtimestamp(reading, UTC)
        return int(naive.replace(tzinfo=self.rules, fold=fold).timestamp())

    def _tick(self, time: int, step: int) -> tuple[str, str]:
        moment = datetime.fromtimestamp(time, self.rules)
        day = f"{moment:%b} {moment.day}"
        if step >= DAY:
            return day, str(moment.year)
        reading = f"{moment:%H:%M:%S}" if step < MINUTE else f"{moment:%H:%M}"
        return reading, f"{day} {_short_name(moment)}"
