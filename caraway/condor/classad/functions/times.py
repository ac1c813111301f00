"""Absolute and relative times. A daemon's local time is taken to be UTC."""

import re
from ctypes import c_int32
from datetime import UTC, datetime
from functools import partial
from typing import Any

from caraway.condor.classad.functions.function import Function
from caraway.condor.classad.values import (
    ERROR,
    AbsTime,
    RelTime,
    Result,
    as_integer,
    clock_text,
    need,
)

TIME_ZONE = "the daemon's time zone"

_SPAN = re.compile(r"(-?)(?:(\d+)[+dD])?(?:(?:(\d+)[:hH])?(\d+)[:mM])?(\d+(?:\.\d*)?)[sS]?")
_CALENDAR = {
    "year": "%Y",
    "month": "%m",
    "dayofmonth": "%d",
    "dayofyear": "%j",
    "dayofweek": "%w",
    "hours": "%H",
    "minutes": "%M",
    "seconds": "%S",
}


def written_time(name: str, text: str) -> Result:
    """`absTime("…")` or `relTime("…")`. HTCondor reads the text only where it is a literal."""
    if name == "reltime":
        found = _SPAN.fullmatch(text.strip())
        if not found:
            return ERROR
        days, hours, minutes, seconds = (float(part or 0) for part in found.groups()[1:])
        total = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
        return -total if found[1] else total
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        return ERROR
    offset = moment.utcoffset()
    seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return AbsTime(int(seconds), int(offset.total_seconds()) if offset else 0)


def _seconds(value: Any) -> Any:
    if isinstance(value, AbsTime | RelTime):
        return value.seconds
    return value if isinstance(value, float) else need(int, value)


def _absolute(value: Result, offset: Result = 0) -> Result:
    shift = int(_seconds(ERROR if isinstance(offset, AbsTime) else offset))
    if value is None or isinstance(value, AbsTime):
        return value
    return AbsTime(int(_seconds(value)), shift)


def _relative(value: Result) -> Result:
    if value is None:
        return None
    return RelTime(_seconds(value))


def _span_parts(seconds: float) -> dict[str, int]:
    days, rest = divmod(int(abs(seconds)), 86_400)
    return {"days": days, "hours": rest // 3600, "minutes": rest // 60 % 60, "seconds": rest % 60}


def _field(name: str, value: Any) -> int:
    if isinstance(value, RelTime):
        part = _span_parts(value.seconds)[name]
        return -part if value.seconds < 0 else part
    number = int(AbsTime(need(AbsTime, value).seconds).local().strftime(_CALENDAR[name]))
    return number - 1 if name == "dayofyear" else number


def _moment(value: Any) -> AbsTime:
    if isinstance(value, RelTime):
        raise TypeError("not a moment")
    return value if isinstance(value, AbsTime) else AbsTime(int(_seconds(value)))


def time_parts(value: Result) -> dict[str, Result]:
    """The attributes of the ad that splitTime() gives."""
    if isinstance(value, RelTime):
        parts: dict[str, Any] = {k.title(): v for k, v in _span_parts(value.seconds).items()}
        parts["Seconds"] += abs(value.seconds) % 1.0
        if value.seconds < 0:
            parts[next(name for name, part in parts.items() if part)] *= -1
        return {"Type": "RelativeTime", **parts}
    moment = _moment(value)
    names = ("Year", "Month", "Day", "Hours", "Minutes", "Seconds")
    fields = dict(zip(names, moment.local().timetuple(), strict=False))
    return {"Type": "AbsoluteTime", **fields, "Offset": moment.offset}


def _format_time(value: Result, form: str = "%c") -> str:
    # A width makes the C library pad without limit.
    if re.search(r"%[-_0^#]*[0-9]{3}", need(str, form)):
        raise ValueError(form)
    return _moment(value).local().strftime(form)


def _interval(seconds: Result) -> str:
    return clock_text(c_int32(as_integer(seconds)).value, width=1)


FUNCTIONS = {
    "abstime": Function(_absolute),
    "reltime": Function(_relative),
    "timezoneoffset": Function(lambda: RelTime(0), depends_on=TIME_ZONE),
    "formattime": Function(_format_time, depends_on=TIME_ZONE),
    "interval": Function(_interval),
    "getdays": Function(partial(_field, "days")),
    **{f"get{name}": Function(partial(_field, name), depends_on=TIME_ZONE) for name in _CALENDAR},
}
