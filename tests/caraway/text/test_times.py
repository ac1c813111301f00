import contextlib
from datetime import timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caraway.errors import InputError
from caraway.text.times import format_duration, format_time, parse_duration, parse_range, parse_time

MIDNIGHT = 1_798_156_800  # 2026-12-25T00:00:00Z
NOW = MIDNIGHT + 17 * 3600 + 16 * 60 + 21
CHICAGO = ZoneInfo("America/Chicago")


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90", 90),
        (" 90S ", 90),
        ("10m", 600),
        ("1.5h", 5400),
        ("1h 30m", 5400),
        ("7 days", 604_800),
        ("1:30:00", 5400),
        ("2+00:00:05", 172_805),
    ],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "soon", "-5", "5x", "1:30", "nan", "1h30", "1,5h", "999y"])
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(InputError, match="not a duration"):
        parse_duration(text)


@given(st.integers(0, 10**9))
def test_a_formatted_duration_reads_back(seconds):
    assert parse_duration(format_duration(seconds)) == seconds


@pytest.mark.parametrize(
    "text",
    [
        "2026-12-25T17:16:21Z",
        "2026-12-25t17:16:21z",
        "2026-12-25 17:16:21",
        "2026-12-25T18:16:21+01:00",
        "2026-12-25 19:16:21 UTC+2",
        "2026/12/25 17:16:21",
        "25/12/2026 17:16:21",
        "12/25/26 5:16:21 PM",
        "25.12.2026 17:16:21",
        "Fri, 25 Dec 2026 17:16:21 GMT",
        "December 25, 2026 17:16:21",
        "1798218981",
        "1798218981000",
        "17:16:21",
        "now",
    ],
)
def test_spellings_of_one_moment(text):
    assert parse_time(text, NOW) == NOW


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("now-2h", NOW - 7200),
        ("NOW + 1m", NOW + 60),
        ("2 hours ago", NOW - 7200),
        ("2026-12-25", MIDNIGHT),
        ("20261225", MIDNIGHT),
        ("yesterday", MIDNIGHT - 86400),
        ("23:00", MIDNIGHT - 3600),
    ],
)
def test_other_moments(text, moment):
    assert parse_time(text, NOW) == moment


def test_a_zone_applies_only_where_the_text_has_none():
    ahead = timezone(timedelta(hours=2))
    for text in ("2026-12-25 19:16:21", "25 Dec 2026 19:16:21", "19:16:21", format_time(NOW)):
        assert parse_time(text, NOW, ahead) == NOW


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("03/04/2026", "ambiguous.*2026-04-03"),
        ("2026-12-25 10:00 CST", "zone name CST is ambiguous"),
        ("December 25", "lacks its year"),
        ("teatime", "not a time"),
        ("1960-01-01", "from 1970 on"),
        ("now-soon", "not a duration"),
        ("2026-12-25T18:16:21 01:00", "two times of day"),
        ("18:16 01:00", "two times of day"),
        ("now-1M", "a month as 30d"),
        ("2026", "2026-01-01"),
        ("2h", "now-2h"),
    ],
)
def test_doubtful_times_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_time(text, NOW)


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*"0-+/:.TZé ", "12", "99", "2026", "now", "pm", "Dec"])))
def test_any_text_is_a_time_or_our_error(words):
    with contextlib.suppress(InputError):
        moment = parse_time("".join(words), NOW)
        assert parse_time(format_time(moment), NOW) == moment


@pytest.mark.parametrize(
    ("text", "utc"),
    [
        ("yesterday 22:00", "2026-12-25T04:00:00Z"),
        ("Yesterday at 10 pm", "2026-12-25T04:00:00Z"),
        ("today 08:00", "2026-12-25T14:00:00Z"),
        ("2026-11-01 00:00", "2026-11-01T05:00:00Z"),
        ("2026-11-01 03:00", "2026-11-01T09:00:00Z"),
        ("2026-11-01 01:40", "2026-11-01T06:40:00Z"),
        ("2026-11-01 01:40 CDT", "2026-11-01T06:40:00Z"),
        ("2026-11-01 01:40 cst", "2026-11-01T07:40:00Z"),
    ],
)
def test_moments_in_a_zone_whose_clocks_change(text, utc):
    assert format_time(parse_time(text, NOW, CHICAGO)) == utc


@pytest.mark.parametrize("text", ["2026-07-01 10:00 CST", "2026-12-25 10:00 EST", "yesterday tea"])
def test_a_zone_name_that_is_not_the_readers_then_is_refused(text):
    with pytest.raises(InputError):
        parse_time(text, NOW, CHICAGO)


@pytest.mark.parametrize(
    ("start", "end", "hours"),
    [
        ("2026-12-24 22:00", "23:00", 1),
        ("2026-12-20 22:00", "02:00", 4),
        ("2026-12-20 18:00", "8 am", 14),
        ("22:00", "2026-12-20 23:00", 1),
        ("22:00", "2026-12-20 02:00", 4),
        ("10:00", "12:00", 2),
        ("10:00", "09:00", -1),
        ("2026-11-01 00:00", "03:00", 4),
        ("2026-03-08 00:00", "03:00", 2),
    ],
)
def test_a_time_of_day_takes_its_day_from_the_other_end(start, end, hours):
    first, last = parse_range(start, end, NOW, CHICAGO)
    assert last - first == hours * 3600


@pytest.mark.parametrize(
    ("start", "end", "option"),
    [
        ("tea", "now", "from"),
        ("tea", "23:00", "from"),
        ("now", "tea", "to"),
        ("now", "25:00", "to"),
    ],
)
def test_a_mistake_in_a_range_names_its_end(start, end, option):
    with pytest.raises(InputError) as raised:
        parse_range(start, end, NOW)
    assert raised.value.option == option
