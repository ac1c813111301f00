"""Durations and moments as people type them. A moment with no zone is in UTC by default."""

import math
import re
from datetime import UTC, datetime, timedelta, tzinfo

from dateutil import parser

from caraway.errors import InputError, about_option
from caraway.text.counts import number

MAX_DURATION = 100 * 365 * 86400

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LAST_SECOND = 253_402_300_799
_UNITS = {
    "ms": 0.001,
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86400),
    **dict.fromkeys(("y", "year", "years"), 365 * 86400),
}
# Above how many seconds a unit is used, its size, and into how many steps it is divided.
_ROUNDED_UNITS = (
    (3 * 86400, "d", 86400, 10),
    (3 * 3600, "h", 3600, 10),
    (600, "min", 60, 1),
    (100, "s", 1, 1),
    (-math.inf, "s", 1, 10),
)
_NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)"
_PART = re.compile(rf"({_NUMBER})\s*([a-z]+)\s*")
# 1:02:03, or 2+01:02:03 as condor_q and condor_history print it.
_CLOCK = re.compile(r"(?:([0-9]+)[+-])?([0-9]+):([0-5][0-9]):([0-5][0-9](?:\.[0-9]+)?)")
_RELATIVE = re.compile(r"now\s*(?:([-+])(.+))?|(-)(.+)|(.+)\sago")
_TIME_OF_DAY = re.compile(r"[0-9]{1,2}(:[0-9]{2}(:[0-9]{2})?\s*([ap]m)?|\s*[ap]m)\b.*")
_NUMERIC_DATE = re.compile(r"(?<![0-9:./-])([0-9]{1,2})([/.-])([0-9]{1,2})\2([0-9]{2,4})")
# A clock reading that is not a zone's offset.
_READING = re.compile(r"(?<![0-9:])(?<![-+])[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?")
_MONTHS = re.compile(r"[0-9]\s*M(?![A-Za-z])")
_YEAR = re.compile(r"(19|20)[0-9]{2}")
_YEAR_IN_TEXT = re.compile(r"[0-9]{4}\b(?<![-+][0-9]{4})")
_NAMED_DAY = re.compile(r"(today|yesterday)(?:,?\s+(?:at\s+)?(.+))?")
_HALF_DAY = 12 * 3600
_MAX_LENGTH = 80


def parse_duration(text: str) -> float:
    """Seconds in `90`, `90s`, `10m`, `1h30m`, `7d` or `1:30:00`."""
    seconds = _seconds(text.strip().lower()) if len(text) <= _MAX_LENGTH else None
    if seconds is None or seconds > MAX_DURATION:
        raise InputError(
            f"{text[:_MAX_LENGTH]!r} is not a duration; "
            "give one of up to 100 years, such as 90, 90s, 10m, 2h or 7d"
        )
    return seconds


def format_duration(seconds: float) -> str:
    """The shortest form that `parse_duration` reads back."""
    for unit in "dhm":
        if seconds and seconds % _UNITS[unit] == 0:
            return f"{seconds // _UNITS[unit]:.0f}{unit}"
    return f"{seconds:.12g}s"


def rounded_duration(seconds: float) -> str:
    """As a wait or an age is read, in a sentence or a table. `assets/tables.js` does the same."""
    _, unit, size, steps = next(each for each in _ROUNDED_UNITS if seconds > each[0])
    return f"{number(math.floor(steps * seconds / size + 0.5) / steps)} {unit}"


def parse_time(text: str, now: float, zone: tzinfo = UTC) -> int:
    """Epoch seconds for a date, a time, epoch seconds, `yesterday 22:00`, `now` or `now-2h`.

    A time of day alone is the latest one that has passed.
    """
    words = text.strip().lower()[:_MAX_LENGTH]
    if found := _NAMED_DAY.fullmatch(words):
        clock = found[2] or "00:00"
        if not _is_time_of_day(clock):
            raise InputError(f"{text!r:.80} is not a time; write it as {found[1]} 22:00")
        return _time_of_day(clock, now, zone, days=-1 if found[1] == "yesterday" else 0)
    if found := _RELATIVE.fullmatch(words):
        if _MONTHS.search(text):
            raise InputError(f"{text!r:.80} is ambiguous: write minutes as 1m and a month as 30d")
        offset = parse_duration(found[2] or found[4] or found[5] or "0")
        return max(0, int(now + offset if found[1] == "+" else now - offset))
    if _is_time_of_day(words):
        today = _time_of_day(text, now, zone)
        return today if today <= now else _time_of_day(text, now, zone, days=-1)
    if _YEAR.fullmatch(words):
        raise InputError(f"{text!r} lacks its month and day; write it as {words}-01-01")
    if _PART.fullmatch(words) and _seconds(words) is not None:
        raise InputError(f"{text!r} is a duration; for that long ago, write now-{words}")
    return int(parse_moment(text, zone=zone))


def parse_end(text: str, now: float, zone: tzinfo = UTC) -> int:
    """When something is to end: after `2h`, at the next `03:00`, `tomorrow 9:00`, or any time."""
    words = text.strip().lower()[:_MAX_LENGTH]
    if re.fullmatch(r"[\d.]{1,6}", words):
        raise InputError(f"{words!r} lacks its unit; write it as {words}h, {words}m or {words}d")
    clock = words.removeprefix("tomorrow").strip().removeprefix("at ") or "00:00"
    if words and _is_time_of_day(clock):
        today = _time_of_day(clock, now, zone)
        is_today = today > now and not words.startswith("tomorrow")
        return today if is_today else _time_of_day(clock, now, zone, days=1)
    if (seconds := _seconds(words)) is not None and not words.isdecimal():
        return int(now + min(seconds, MAX_DURATION))
    try:
        return parse_time(text, now, zone)
    except InputError:
        raise InputError(
            f"{text[:60]!r} is no end; give such as 2h, 03:00, tomorrow, or a date and a time"
        ) from None


def parse_range(
    start: str | None, end: str | None, now: float, zone: tzinfo = UTC
) -> tuple[int | None, int | None]:
    """Both ends of a range as `parse_time` reads them, with None for one that is not given.

    A time of day alone takes its day from the other end. An error's option is "from" or "to".
    """
    if start and end and _is_time_of_day(end):
        with about_option("from"):
            first = parse_time(start, now, zone)
        with about_option("to"):
            same_day, next_day = (_time_of_day(end, first, zone, days) for days in (0, 1))
        # 22:00 to 02:00 is a night, but 12:00 to 11:00 of a day to come is a slip.
        overnight = same_day < first and next_day <= max(now, first + _HALF_DAY)
        return first, next_day if overnight else same_day
    with about_option("to"):
        last = parse_time(end, now, zone) if end else None
    if start and last is not None and _is_time_of_day(start):
        now = last
    with about_option("from"):
        return parse_time(start, now, zone) if start else None, last


def parse_moment(text: str, day_first: bool | None = None, zone: tzinfo = UTC) -> float:
    """Epoch seconds for a full date, with or without a time, or for epoch (milli)seconds.

    `day_first` settles a date such as 03/04/2026, which is otherwise refused.
    """
    text = text.strip()
    if re.fullmatch(_NUMBER, text) and not re.fullmatch(r"(19|20)[0-9]{6}", text):
        seconds = float(text) / (1000 if len(text.partition(".")[0]) == 13 else 1)
    else:
        seconds = (_dated(text, day_first, zone) - _EPOCH).total_seconds()
    if not 0 <= seconds <= _LAST_SECOND:
        raise _not_a_time(text)
    return seconds


def date_order(text: str) -> bool | None:
    """True if the date in `text` can only be day first, False if only month first, else None."""
    found = _NUMERIC_DATE.search(text)
    if found and (found[2] == "." or int(found[1]) > 12):
        return True
    return False if found and int(found[3]) > 12 else None


def format_time(seconds: float) -> str:
    return f"{_EPOCH + timedelta(seconds=int(seconds)):%Y-%m-%dT%H:%M:%SZ}"


def _is_time_of_day(text: str) -> bool:
    words = text.strip().lower()[:_MAX_LENGTH]
    return bool(_TIME_OF_DAY.fullmatch(words)) and not _YEAR_IN_TEXT.search(words)


def _time_of_day(text: str, near: float, zone: tzinfo, days: int = 0) -> int:
    """Epoch seconds for a clock reading on the day of `near`, or `days` later."""
    try:
        day = datetime.fromtimestamp(near, zone).date() + timedelta(days)
    except (ValueError, OverflowError):
        raise _not_a_time(text) from None
    midnight = datetime.combine(day, datetime.min.time(), zone)
    return max(0, int(_calendar(text.strip(), midnight).timestamp()))


def _seconds(text: str) -> float | None:
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = (float(part or 0) for part in clock.groups())
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    parts = _PART.findall(text)
    if not parts or _PART.sub("", text) or any(unit not in _UNITS for _, unit in parts):
        return None
    return float(sum(float(amount) * _UNITS[unit] for amount, unit in parts))


def _dated(text: str, day_first: bool | None, zone: tzinfo) -> datetime:
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        day_first = _settled_order(text, day_first)
        # Whatever the text leaves out comes from the default, so two defaults show it up.
        moment = _calendar(text, datetime(2000, 1, 1, tzinfo=zone), day_first)
        if moment != _calendar(text, datetime(2004, 3, 3, tzinfo=zone), day_first):
            raise InputError(
                f"{text!r} lacks its year, month or day; write it as 2026-04-03"
            ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _settled_order(text: str, day_first: bool | None) -> bool:
    found = _NUMERIC_DATE.search(text)
    if not found:
        return False
    order = date_order(text)
    if order is None and day_first is None and int(found[1]) != int(found[3]):
        raise InputError(
            f"{text[:_MAX_LENGTH]!r} is ambiguous: the day or the month may come first; "
            "write the year first, as in 2026-04-03"
        )
    return bool(day_first if order is None else order)


def _calendar(text: str, default: datetime, day_first: bool = False) -> datetime:
    if len(text) > _MAX_LENGTH:
        raise _not_a_time(text)
    # dateutil would let the second replace the first.
    if len(_READING.findall(text)) > 1:
        raise InputError(f"{text!r} has two times of day; give a zone its sign, as in +01:00")
    # dateutil reads UTC+2 as POSIX does, two hours behind; people mean two hours ahead.
    plain = re.sub(r"(?i)\s*(?:UTC|GMT)\s*(?=[-+][0-9])", " ", text).upper()
    names: list[str] = []

    def zone_of(name: str | None, offset: int | None) -> tzinfo | int | None:
        if name and offset is None:
            names.append(name)
        return default.tzinfo if offset is None else offset

    try:
        moment = parser.parse(plain, default=default, dayfirst=day_first, tzinfos=zone_of)
        moment.utcoffset()
    except (ValueError, ArithmeticError):
        raise _not_a_time(text) from None
    # The reader's own CDT or CST tells the two passes of a repeated hour apart.
    if names and names[0] != (moment.tzname() or "").upper():
        raise InputError(
            f"the zone name {names[0]} is ambiguous; give an offset such as +01:00, or UTC"
        )
    return moment if moment.tzinfo else moment.replace(tzinfo=default.tzinfo)


def _not_a_time(text: str) -> InputError:
    return InputError(
        f"{text[:_MAX_LENGTH]!r} is not a time; give one from 1970 on, such as 2026-12-25, "
        "2026-12-25T17:16:21Z, yesterday 22:00, now-7d or epoch seconds"
    )
