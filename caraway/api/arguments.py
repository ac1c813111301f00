"""Options as people give them: typed on the command line, in an address, or as Python values.

An option that is None or empty text is not given.
"""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from pathlib import Path
from typing import Any

import platformdirs

from caraway.errors import InputError, about_option
from caraway.text.source import Source, read_source
from caraway.text.times import parse_duration, parse_range, parse_time

Names = str | Iterable[str]
Duration = str | float | timedelta
Moment = str | float | date
File = str | os.PathLike[str]
# A `Source` is a file that has been read already, or came in a link.
Files = File | Iterable[File | Source]
# "KEY=VALUE", a list of those, or a dict.
Pairs = Names | Mapping[str, Any]

_MONTH = re.compile(r"([0-9]{4})[-/.]([0-9]{1,2})")


def data_location(data: File | None = None) -> str:
    """The folder or address of the store that is meant."""
    return str(data or os.environ.get("CARAWAY_DATA") or platformdirs.user_data_dir("caraway"))


def listed(names: object) -> tuple[str, ...]:
    """One name or path, or several, as a tuple of text."""
    return tuple(map(str, _several(names)))


def split_names(names: Names | None) -> tuple[str, ...]:
    """The names in `"A,B"` or `["A", "B"]`, each once."""
    return tuple(dict.fromkeys(",".join(listed(names)).replace(",", " ").split()))


def assignments(pairs: Pairs, separator: str = ", ") -> tuple[str, ...]:
    """As "KEY=VALUE" texts. `separator` joins a dict's lists."""
    if not isinstance(pairs, Mapping):
        return listed(pairs)
    return tuple(f"{key}={separator.join(listed(value))}" for key, value in pairs.items())


def sources(files: Files | None) -> tuple[Source, ...]:
    return tuple(
        file if isinstance(file, Source) else read_source(Path(str(file)))
        for file in _several(files)
    )


def integer(option: str, value: object) -> int | None:
    text = _as_text(value).strip()
    if text and not re.fullmatch(r"-?[0-9]{1,19}", text):
        raise InputError(f"{text[:80]!r} is not a whole number; give one such as 5", option=option)
    return int(text) if text else None


def seconds(option: str, value: Duration | None) -> float | None:
    """The seconds in 90, "10m" or a timedelta."""
    with about_option(option):
        return parse_duration(text) if (text := _as_text(value)) else None


def whole_seconds(option: str, value: Duration | None) -> int | None:
    count = seconds(option, value)
    if count is not None and (count < 1 or count % 1):
        message = f"{str(value)!r} is out of range; give whole seconds, 1 or more"
        raise InputError(message, option=option)
    return None if count is None else int(count)


def moment(option: str, value: Moment | None, now: float) -> int | None:
    """Epoch seconds for a number, a text such as "now-2h", a date or a datetime."""
    with about_option(option):
        return parse_time(text, now) if (text := _as_text(value)) else None


def time_range(
    start: Moment | None, end: Moment | None, now: float
) -> tuple[int | None, int | None]:
    """Both ends as `moment` reads them, with None for one that is open."""
    return parse_range(_as_text(start), _as_text(end), now)


def period(
    now: float, start: Moment | None = None, end: Moment | None = None, month: str | None = None
) -> tuple[int | None, int | None]:
    """A range, or else a month in UTC, which may be `this` or `last`."""
    first, last = time_range(start, end, now)
    if month and (first is not None or last is not None):
        raise InputError("give a month or a range, not both", option="month")
    if first is not None and last is not None and first > last:
        raise InputError("the range ends before it begins", option="to")
    if month in ("this", "last"):
        today = datetime.fromtimestamp(now, UTC)
        month = f"{today - timedelta(days=today.day if month == 'last' else 0):%Y-%m}"
    return month_range(str(month)) if month else (first, last)


def month_range(text: str, zone: tzinfo = UTC) -> tuple[int, int]:
    """The beginning of a month such as 2026-03, and that of the next."""
    if match := _MONTH.fullmatch(text.strip()):
        year, month = map(int, match.groups())
        with suppress(ValueError, OverflowError):
            first = datetime(year, month, 1, tzinfo=zone)
            following = datetime(year + month // 12, month % 12 + 1, 1, tzinfo=zone)
            return int(first.timestamp()), int(following.timestamp())
    raise InputError(f"{text!r:.40} is not a month; give one such as 2026-03", option="month")


def _several(value: object) -> Iterable[object]:
    if value is None:
        return ()
    return value if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def _as_text(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return str(value.total_seconds())
    return "" if value is None else str(value)
