"""Jobs in many blocks are found as if they were in one list, and a search reads few blocks."""

import random
import sqlite3

import pytest
from sqlalchemy import Engine, event

from caraway.model.jobs.job import JobFilter, job_time
from caraway.store.jobs import blocks
from tests.caraway.store.jobs.examples import add, job, records, run, set_block_size
from tests.caraway.store.records import HOUR, LIVE, T0
from tests.caraway.store.scratch import scratch_store

JOBS, BLOCK = 2000, 100


@pytest.fixture(scope="module")
def long_history():
    store = scratch_store()
    with pytest.MonkeyPatch.context() as monkeypatch:
        set_block_size(monkeypatch, BLOCK)
        finished = (job(n + 10, run(60 * n, 60 * n + 30), submitted=60 * n) for n in range(JOBS))
        add(store, job(1, status="held"), job(2, run(0, 1), submitter="bob@x"), *finished)
    return store


@pytest.fixture
def blocks_read(monkeypatch):
    read, unpack = [], blocks.unpack_columns
    monkeypatch.setattr(blocks, "unpack_columns", lambda blob: read.append(1) or unpack(blob))
    return read


@pytest.mark.parametrize(
    "where",
    [
        JobFilter(cluster=1000, proc=0),
        JobFilter(T0, submitter="ann@x", cluster=10),
        JobFilter(T0, submitter="ann@x", finished=False),
        JobFilter(status="held"),
        JobFilter(T0, submitter="bob@x"),
        JobFilter(owner="bob"),
        JobFilter(T0 + 90, T0 + 90),
    ],
)
def test_one_job_is_found_in_few_blocks(long_history, blocks_read, where):
    assert len(records(long_history, where, newest_first=True, limit=50, with_ads=False)) == 1
    assert 0 < len(blocks_read) <= 3


def test_a_submitters_jobs_are_counted_without_being_read(long_history, blocks_read):
    assert long_history.count_jobs(LIVE.name, JobFilter(submitter="ann@x", finished=True)) == JOBS
    assert blocks_read == []


def test_a_range_that_cuts_an_hour_reads_only_that_hours_jobs(long_history, blocks_read):
    found = long_history.usage(LIVE.name, "submitter", T0 + HOUR + 15).totals()
    assert found["ann@x"].core_seconds == (JOBS - 60) * 30 - 15
    assert 0 < len(blocks_read) <= 4


def test_any_filter_and_page_is_as_from_a_plain_list(store, monkeypatch):
    set_block_size(monkeypatch, 8)
    seeded = random.Random(3)
    given = [
        job(
            cluster * 20,
            *[run(start := seeded.randrange(40), start + 5, seeded.choice("mn"))][: cluster % 7],
            submitter=seeded.choice("ab") + "@x",
            status=seeded.choice(["completed", "completed", "removed", "idle"]),
            exit_code=seeded.choice([0, 1]),
        )
        for cluster in range(120)
    ]
    for size in 30, 1, 2, 5, 60, 120:
        add(store, *seeded.sample(given, size))
    plain = sorted((each.record for each in given), key=lambda each: (job_time(each), each.id))
    choices = {
        **{name: [T0, T0 + 10, T0 + 30] for name in ("start", "end", "started_by", "submitted_by")},
        "submitter": ["a@x"],
        "owner": ["a", "b"],
        "machine": ["m"],
        "status": ["removed"],
        "finished": [True, False],
        "failed": [True, False],
        "cluster": [200],
    }
    for _ in range(60):
        names = seeded.sample(sorted(choices), seeded.randrange(4))
        where = JobFilter(**{name: seeded.choice(choices[name]) for name in names})
        newest_first, offset = seeded.random() < 0.5, seeded.choice([0, 0, 3, 20])
        limit = seeded.choice([None, 1, 25])
        expected = list(filter(where.passes, plain))[:: -1 if newest_first else 1]
        found = records(store, where, newest_first=newest_first, offset=offset, limit=limit)
        assert found == expected[offset:][:limit], where
        assert store.count_jobs(LIVE.name, where) == len(expected), where


def test_a_write_fits_the_999_variables_of_an_old_sqlite():
    def limit(connection):
        driver = connection.connection.driver_connection
        driver.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 999)

    store = scratch_store()
    event.listen(Engine, "begin", limit)
    try:
        assert add(store, *(job(100 * n) for n in range(1100))).new_jobs == 1100
    finally:
        event.remove(Engine, "begin", limit)
