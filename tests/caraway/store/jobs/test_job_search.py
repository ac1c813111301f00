"""A search for a few jobs does not pass over all the others."""

import pytest

from caraway.model.jobs.job import JobFilter
from caraway.store import Store
from tests.caraway.store.jobs.examples import add, job, run
from tests.caraway.store.records import HOUR, LIVE, T0, counting_steps

JOBS = 2000


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Store.open(str(tmp_path_factory.mktemp("jobs"))) as store:
        finished = (job(n + 10, run(60 * n, 60 * n + 30)) for n in range(JOBS))
        add(store, job(1, status="held"), job(2, run(0, 1, "rare"), submitter="bob@x"), *finished)
        yield store


@pytest.mark.parametrize(
    "where",
    [
        JobFilter(cluster=10, proc=0),
        JobFilter(T0, submitter="ann@x", cluster=10),
        JobFilter(T0, submitter="ann@x", finished=False),
        JobFilter(status="held"),
        JobFilter(T0, submitter="bob@x"),
        JobFilter(T0, machine="rare"),
        JobFilter(T0 + 90, T0 + 90),
    ],
)
def test_one_job_is_found_in_few_steps(store, where):
    with counting_steps() as steps:
        found = list(store.jobs(LIVE.name, where, newest_first=True, limit=50))
        assert len(found) == store.count_jobs(LIVE.name, where) == 1
    assert 0 < len(steps) < JOBS


def test_a_range_that_cuts_an_hour_reads_only_that_hours_jobs(store):
    with counting_steps() as steps:
        found = store.usage(LIVE.name, "submitter", T0 + HOUR + 15).totals()
    assert found["ann@x"].core_seconds == (JOBS - 60) * 30 - 15
    assert 0 < len(steps) < 2 * JOBS
