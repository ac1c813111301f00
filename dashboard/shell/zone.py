"""The time zone in which a page shows its times."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
from numpy.typing import ArrayLike


def named_zone(name: str) -> tzinfo:
    """The browser's zone, or UTC where we do not know it. Pages name the zone that they use."""
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return UTC


@dataclass(frozen=True)
class Zone:
    """One offset for a whole page, so that an axis never folds back when the clocks change."""

    offset: int
    label: str

    @classmethod
    def at(cls, zone: tzinfo, time: int) -> "Zone":
        moment = datetime.fromtimestamp(time, zone)
        offset = moment.utcoffset() or timedelta()
        name, from_utc = moment.tzname() or "", timezone(offset).tzname(None)
        spelled = name.isalpha() and name != from_utc
        return cls(int(offset.total_seconds()), f"{name} ({from_utc})" if spelled else from_utc)

    def stamps(self, times: ArrayLike) -> list[str]:
        """Zone-less ISO text, which Plotly draws as written."""
        shifted = (np.asarray(times, dtype=np.int64) + self.offset).astype("datetime64[s]")
        stamps: list[str] = np.datetime_as_string(shifted).tolist()
        return stamps

    def text(self, time: float) -> str:
        return self.stamps([int(time)])[0].replace("T", " ")
