"""Evaluating by column gives what evaluating job by job gives."""

import math
import random
from collections import Counter

import pytest

from caraway.analysis.jobs.attributes import as_text, job_attributes, value_of
from caraway.analysis.jobs.listing import JobListing, JobQuery
from caraway.analysis.usage.report import usage_report
from caraway.condor.ads.ad import Expression
from caraway.condor.classad import examine
from caraway.model.jobs.job import job_time
from tests.caraway.store.jobs.examples import add, job, run, set_block_size
from tests.caraway.store.records import LIVE, T0
from tests.caraway.store.scratch import scratch_store

EXPRESSIONS = "N + 1", "Other", "MY.X", "TARGET.Memory", "{1, N}", "[a = N].a", "time() - Date", "("
VALUES = (
    0,
    1,
    1.0,
    -0.5,
    math.inf,
    True,
    False,
    "a",
    "A",
    "1",
    "",
    None,
    *map(Expression, EXPRESSIONS),
)
NAMES = "X", "Other", "RequestCpus", "RemoteWallClockTime", "Rare3", "ClusterId"
CONSTRAINTS = (
    *("X", "x == 1", "X =?= 1", "X is undefined", 'X == "a"', 'X =?= "A"', "isError(X)", "X > 0"),
    *("N > 2", "N >= 2.5 && Real < 0.5", "MY.Real <= 0", "TARGET.N > 2", "N > true", "Nowhere < 1"),
    *("(X || N == 1) && !Other", "X && (N > 1 && Other isnt undefined)", "X < Other", "Rare3 == 3"),
    *('eval("N") == 2', 'MY["N"] == 2', 'unparse(X) == "N + 1"', "member(2, X)", "RequestCpus > 0"),
    *("Real / N < 0.1", "N / 2 >= 0.5", "(N - 1) * 2 + Real > N", "1.0 / (N - 2) > 0", "N + X > 1"),
    *("N * 4611686018427387904 > 0", "Date * Date * Date < 0", "N / 2.0 < 1 && -N < 0"),
    *("RemoteWallClockTime > 5", "CurrentTime > 0", "JobStatus == 4", "true"),
)


def _job(seeded, cluster):
    ad = {seeded.choice([name, name.upper()]): seeded.choice(VALUES) for name in NAMES[:4]}
    ad |= {"N": seeded.randrange(5), "Real": seeded.uniform(-1, 1), "Date": T0}
    ad |= {f"Rare{cluster % 40}": seeded.choice([cluster % 40, Expression("N")])}
    ad = {name: value for name, value in ad.items() if seeded.random() < 0.8}
    source = seeded.choice(["history", "history", "history", "event-log"])
    return job(cluster, run(0, seeded.randrange(1, 12)), ad=ad, source=source)


@pytest.fixture(scope="module", params=[600, 30], ids=["a column each", "too many attributes"])
def stored(request):
    seeded, store = random.Random(7), scratch_store()
    given = [_job(seeded, cluster) for cluster in range(300)]
    with pytest.MonkeyPatch.context() as monkeypatch:
        set_block_size(monkeypatch, 128)
        monkeypatch.setattr("caraway.model.columns.ads.MAX_ATTRIBUTE_COLUMNS", request.param)
        for offset in range(0, len(given), 50):
            add(store, *given[offset : offset + 50])
    return store, sorted(given, key=lambda each: (job_time(each.record), each.record.id))


def test_ads_come_back_as_they_went_in(stored):
    def typed(jobs):
        return [{name: repr(value) for name, value in each.ad.items()} for each in jobs]

    store, given = stored
    assert typed(store.jobs(LIVE.name)) == typed(given)


@pytest.mark.parametrize("constraint", CONSTRAINTS)
def test_a_listing(stored, constraint):
    store, given = stored
    now = T0 + 100
    expected = [
        (each.record.name, repr([value_of(ad, name, now) for name in NAMES]))
        for each in given
        if examine(constraint, ad := job_attributes(each), now=now).holds
    ]
    rows = JobListing(store, JobQuery(LIVE.name, constraint, NAMES), now).rows()
    assert [(row.name, repr(row.values)) for row in rows] == expected


@pytest.mark.parametrize("is_charted", [True, False])
@pytest.mark.parametrize("by", NAMES)
def test_usage_by_an_attribute(stored, by, is_charted):
    store, given = stored
    expected = Counter()
    for each in given:
        name = as_text(value_of(job_attributes(each), by, job_time(each.record)))
        expected[name] += each.record.runs[0].seconds
    rows = usage_report(store, LIVE.name, by, is_charted=is_charted).rows
    assert {name: usage.core_seconds for name, usage in rows.items()} == expected
