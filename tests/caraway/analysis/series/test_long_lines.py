"""A long chart is the same from summaries, a stretch at a time, and from all samples at once."""

from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest

from caraway.analysis.series.buckets import thin, with_gaps
from caraway.analysis.series.derived import SeriesReader
from caraway.analysis.series.query import Query
from caraway.analysis.series.summaries import summarise
from caraway.analysis.series.thinning import lines
from caraway.model.records import Batch, Event, Poll, Sample
from caraway.state.current import Presence
from caraway.store.schema import summaries
from caraway.store.users import UsersStore
from tests.caraway.histories import POOL, T0, Written
from tests.caraway.store.conftest import location, one_database, postgres, store  # noqa: F401
from tests.caraway.store.records import DAY, HOUR, behind_the_store

# ruff: noqa: F811

X = Query(("p",), metrics=("X",))
# A page of summaries ends four days later.
START = T0 + 6 * DAY
DAYS = 8
METRICS = ("X", "Level", "JobSubmissionRate", "Late", "Never", "NaiveJobSubmissionRate")


@pytest.fixture(autouse=True)
def short_stretches(monkeypatch):
    monkeypatch.setattr("caraway.analysis.series.long_lines.MAX_STRETCH_SECONDS", 3 * DAY)
    monkeypatch.setattr("caraway.analysis.series.long_lines.MIN_SUMMARISED_SAMPLES", 9 * 72)


def points(found):
    return [(line.metric, line.times.tolist(), repr(line.values.tolist())) for line in found]


def from_samples(history, query, buckets):
    with patch.object(history, "summaries", return_value={}):
        return points(lines(history, query, buckets))


@contextmanager
def counting_samples_read(history):
    counts, read = [], history.read

    def counted(*arguments, **options):
        frame = read(*arguments, **options)
        counts.append(len(frame))
        return frame

    with patch.object(history, "read", counted):
        yield counts


def _near_an_hour(random):
    """Most mistakes are made where hours, days, stretches and pages meet."""
    hour = random.integers(DAYS * 24) if random.random() < 0.5 else 24 * random.integers(DAYS)
    return START + int(hour * HOUR + random.choice([-200, -1, 0, 1, 200, 1800]))


def _eventful(random):
    times = START + np.cumsum(random.choice([20, 50, 60, 75], DAYS * DAY // 52))
    for _ in range(random.integers(3)):
        begins, length = _near_an_hour(random), random.choice([340, 400, 1000, DAY])
        kept_every = random.choice([30, 10**6])
        times = times[(times < begins) | (times > begins + length) | (times % kept_every == 0)]
    restart, late, hole = (_near_an_hour(random) for _ in range(3))
    started = np.where(times < restart, T0, restart)
    jobs = random.poisson(3, len(times)).cumsum()
    columns = {
        "X": np.where((times < hole) | (times > hole + 90), random.normal(size=len(times)), np.nan),
        "Level": random.integers(3, size=len(times)),
        "Late": np.where(times < late, np.nan, times % 1000),
        "JobsSubmitted": jobs - jobs[np.searchsorted(times, started).clip(max=len(times) - 1)],
        "DaemonStartTime": started,
        "StatsLifetime": times - started,
    }
    rows = zip(times.tolist(), np.array(list(columns.values())).T.tolist(), strict=True)
    samples = [Sample("schedd", "s", t, dict(zip(columns, row, strict=True))) for t, row in rows]
    return Batch(POOL, samples, [Event("schedd", "s", restart, "restart")])


def _disturb(store, random, eventful):
    time = _near_an_hour(random)
    _, _, nearest, values = min(eventful.samples, key=lambda sample: abs(sample.time - time))
    extreme = {"X": random.choice([-99.0, 99.0]), "JobsSubmitted": values["JobsSubmitted"] - 500}
    match random.integers(6):
        case 0:
            store.append([Batch(POOL, [Sample("schedd", "s", nearest, extreme)])])
        case 1:
            store.append([Batch(POOL, [Sample("schedd", "s", time, values | extreme)])])
        case 2:
            store.append([Batch(POOL, polls=[Poll(time, False, 1)])])
        case 3:
            store.append([Batch(POOL, events=[Event("schedd", "s", time, "gone")])])
        case 4:
            store.enforce_retention("p", random.integers(6 * DAY, 7 * DAY), START + DAYS * DAY)
            store.append([Batch(POOL, eventful.samples[:40])])
        case 5:
            store.append([Batch(POOL, [Sample("schedd", "s", time, {"Late": np.inf})])])


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(n, marks=pytest.mark.long) for n in range(2, 12))]
)
def test_summaries_change_no_point(store, seed, request):
    random = np.random.default_rng([seed, len(request.node.name)])
    eventful = _eventful(random)
    store.append([eventful])
    summarise(store)
    saved = []
    for _ in range(8):
        _disturb(store, random, eventful)
        if random.random() < 0.3:
            summarise(store)
        ends = sorted([_near_an_hour(random), _near_an_hour(random)])
        for start, end in (None, None), ends:
            metrics = random.choice(METRICS, random.integers(1, 5), replace=False).tolist()
            query = Query(("p",), metrics=tuple(metrics), start=start, end=end)
            buckets = int(random.choice([3, 40, 200]))
            with counting_samples_read(store) as few:
                quick = points(lines(store, query, buckets))
            with counting_samples_read(store) as many:
                assert quick == from_samples(store, query, buckets)
            saved.append(sum(many) - sum(few))
    assert max(saved) > len(eventful.samples) / 4


@pytest.mark.parametrize("seed", range(10))
def test_stretches_change_no_point(seed):
    random = np.random.default_rng(seed)
    times = np.cumsum(random.choice([100, 300, 3000], 4000, p=[0.6, 0.39, 0.01]))
    known = random.random(4000) > random.choice([0, 0.01, 0.99])
    history = Written().add("s", times, X=np.where(known, random.integers(9, size=4000), None))
    for time in random.choice(times, 20):
        history.poll(int(time) - 1, ok=False)
    buckets, hours = [(20, 10), (200, 1)][seed % 2]
    samples = SeriesReader(history, "p", "schedd").read("s", ["X"], T0, T0 + 200 * HOUR)
    breaks = Presence(history, "p", "schedd", None, None).breaks("s", samples.times)
    kept, gaps = thin(samples.times, samples["X"], breaks, buckets, hours * HOUR)
    [line] = lines(history, replace(X, end=T0 + 200 * HOUR), buckets)
    np.testing.assert_array_equal(
        line[3:], with_gaps(samples.times[kept], samples["X"][kept], gaps)
    )


@pytest.fixture
def steady(store):
    times = range(START, START + DAYS * DAY + 1, 60)
    values = ({"X": t % 7001, "JobsSubmitted": t // 777} for t in times)
    store.append(
        [Batch(POOL, [Sample("schedd", "s", *s) for s in zip(times, values, strict=True)])]
    )
    summarise(store)
    return store


def test_a_steady_daemons_samples_are_read_only_at_the_ends(steady):
    with counting_samples_read(steady) as counts:
        [line] = lines(steady, X, 190)
    assert sum(counts) <= 4 * 60
    hours = (np.arange(START, START + DAYS * DAY, 60) % 7001).reshape(-1, 60)
    assert {*hours.min(1), *hours.max(1)} <= {*line.values}
    assert len(line.values) <= 2 * len(hours) + 2


@pytest.mark.parametrize(
    "change",
    [
        {"metrics": ("JobSubmissionRate_10m", "X")},
        {"metrics": ("RecentJobsSubmitted",), "window": 600, "quantum": 60},
    ],
)
def test_what_has_no_summary_is_drawn_from_samples(steady, change):
    query = replace(X, **change)
    assert len(lines(steady, query, 190)[0].times) > 190
    assert points(lines(steady, query, 190)) == from_samples(steady, query, 190)


@pytest.mark.parametrize("metric", ["", "X"])
def test_a_damaged_summary_loses_nothing(steady, location, metric):
    with behind_the_store(location) as connection:
        connection.execute(summaries.update().where(summaries.c.metric == metric), {"data": b"?"})
    for _ in range(2):
        assert points(lines(steady, X, 190)) == from_samples(steady, X, 190)
        summarise(steady)


def test_a_day_is_summarised_once_and_its_summaries_expire_with_it(steady, location):
    summarise(steady, go_on=pytest.fail)
    steady.enforce_retention("p", 3 * DAY, START + DAYS * DAY)
    with behind_the_store(location) as connection:
        assert {row.first_time for row in connection.execute(summaries.select())} == {
            START + 4 * DAY
        }


def test_a_user_gets_no_summary_of_an_attribute_that_names_a_person(store):
    own = "Owner_ann_JobsStarted"
    times = range(START, START + 2 * DAY, 30)
    store.append([Batch(POOL, [Sample("schedd", "s", time, {own: 7, "X": 1}) for time in times])])
    summarise(store)
    bobs = UsersStore(store, lambda: 0).of("bob")

    def samples_in_an_hour(history, metric):
        found = history.summaries("p", "schedd", "s", [metric], START, START + HOUR - 1)
        return found[metric][0].tolist() if found else []

    assert samples_in_an_hour(store, own) == samples_in_an_hour(bobs, "X") == [120]
    assert samples_in_an_hour(bobs, own) == []
