import contextlib
import pickle
from itertools import islice, pairwise, takewhile
from statistics import mean, stdev

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caraway.condor.ads.ad import Expression
from caraway.errors import InputError
from caraway.twin.workload import parse_pattern


def within(text, seconds, seed=0):
    submissions = parse_pattern(text).submissions(seed)
    return list(takewhile(lambda job: job.time <= seconds, submissions))


@pytest.mark.parametrize("pace", ["rate=0.2", "every=5s", "RATE = 12/m", "rate=2/10s"])
def test_steady_jobs_come_on_the_dot(pace):
    text = f"Steady {pace} start=10 until=30"
    assert [job.time for job in within(text, 99)] == [10, 15, 20, 25]
    assert parse_pattern(text).jobs_within(99) == 4


def test_patterns_are_merged_in_time_order():
    text = "bursts every=1m count=5 submitter=a, b; once start=30 cpus=2 memory=1GB\n# a remark"
    assert [(job.time, job.submitter, job.count, job.memory) for job in within(text, 60)] == [
        (0, "a", 5, None),
        (0, "b", 5, None),
        (30, "alice", 1, 1024),
        (60, "a", 5, None),
        (60, "b", 5, None),
    ]
    assert parse_pattern(text).jobs_within(60) == 21


def test_poisson_gaps_are_exponential():
    gaps = [b.time - a.time for a, b in pairwise(within("poisson rate=2", 5000))]
    assert (mean(gaps), stdev(gaps)) == pytest.approx((0.5, 0.5), rel=0.05)


def test_a_daily_cycle_keeps_its_mean_and_peaks_when_asked():
    hours = [job.time // 3600 for job in within("daily rate=0.25 swing=0.5 peak=12.5h", 86400)]
    assert len(hours) == pytest.approx(21600, rel=0.03)
    assert (hours.count(12), hours.count(0)) == pytest.approx((1350, 450), rel=0.15)


def test_the_seed_fixes_the_jobs_and_each_submitter_has_its_own_luck():
    text = "poisson runtime=1..9 submitter=a,b"
    copy = pickle.loads(pickle.dumps(parse_pattern(text)))
    first = within(text, 50, seed=1)
    assert list(islice(copy.submissions(1), len(first))) == first != within(text, 50, seed=2)
    assert len({job.time for job in first}) == len(first)


def test_ranges_and_attributes():
    jobs = within('steady runtime=10s..1m +Size=1..3 +Requirements="Cpus >= 2"', 99)
    assert {job.attributes["Size"] for job in jobs} == {1, 2, 3}
    assert 10 <= min(job.runtime for job in jobs) < 15 < 55 < max(job.runtime for job in jobs) <= 60
    assert jobs[0].attributes["Requirements"] == Expression("Cpus >= 2")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("once\nsteddy rate=1", "workload:2: 'steddy' is not a pattern"),
        ("steady speed=1", "does not take 'speed=1'; use rate="),
        ("steady rate=0", "rate is '0'"),
        ("steady rate=1e9", "at most 10,000"),
        ("steady rate=1 every=2", "not both"),
        ("steady start=5 until=5", "later than the start"),
        ("daily swing=2", "from 0 to 1"),
        ("once count=1.5", "whole number"),
        ('once +A="b', "quote is never closed"),
        ("once\n" * 6000, "limit"),
        ("", "no pattern"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_pattern_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_pattern(text)


KEYS = ["rate", "every", "runtime", "count", "memory", "start", "until", "swing", "+A", "submitter"]
VALUES = st.lists(
    st.sampled_from([*"01.-/,;m\"'\\", "..", "1e308", "1e-320", "9" * 30]), max_size=3
)


@settings(max_examples=500)
@given(
    st.sampled_from(["steady", "daily", "once", "''"]),
    st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=2),
)
def test_any_pattern_runs_or_is_refused_in_our_words(kind, values):
    text = " ".join([kind, *(f"{key}={''.join(value)}" for key, value in values.items())])
    with contextlib.suppress(InputError):
        workload = parse_pattern(text)
        assert workload.jobs_within(3600) >= 0
        assert all(job.time >= 0 for job in islice(workload.submissions(0), 3))
