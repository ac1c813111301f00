"""Options as people give them: typed on the command line, in an address, or as Python values."""

import os
from collections.abc import Iterable
from datetime import date, timedelta

import platformdirs

from caraway.errors import InputError, about_option
from caraway.text.times import parse_duration, parse_range, parse_time

Names = str | Iterable[str]
Duration = str | float | timedelta
Moment = str | float | date
File = str | os.PathLike[str]

AGGREGATES = ("mean", "min", "max", "last", "increase")


def default_data() -> str:
    return platformdirs.user_data_dir("caraway")


def listed(names: File | Iterable[File] | None) -> tuple[str, ...]:
    """One name or path, or several, as a tuple of text."""
    if names is None:
        return ()
    if isinstance(names, Iterable) and not isinstance(names, str):
        return tuple(map(str, names))
    return (str(names),)


def split_metrics(metrics: Names | None) -> tuple[str, ...]:
    """The names in `"A,B"` or `["A", "B"]`, each once."""
    return tuple(dict.fromkeys(",".join(listed(metrics)).replace(",", " ").split()))


def seconds(option: str, value: Duration) -> float:
    """The seconds in 90, "10m" or a timedelta."""
    with about_option(option):
        return parse_duration(str(value.total_seconds() if isinstance(value, timedelta) else value))


def whole_seconds(option: str, value: Duration) -> int:
    count = seconds(option, value)
    if count < 1 or count % 1:
        message = f"{str(value)!r} is out of range; give whole seconds, 1 or more"
        raise InputError(message, option=option)
    return int(count)


def moment(option: str, value: Moment, now: float) -> int:
    """Epoch seconds for a number, a text such as "now-2h", a date or a datetime."""
    with about_option(option):
        return parse_time(_as_text(value), now)


def time_range(
    start: Moment | None, end: Moment | None, now: float
) -> tuple[int | None, int | None]:
    """Both ends as `moment` reads them, with None for one that is open."""
    return parse_range(_as_text(start), _as_text(end), now)


def _as_text(value: Moment | None) -> str:
    if isinstance(value, date):
        return value.isoformat()
    return "" if value is None else str(value)
