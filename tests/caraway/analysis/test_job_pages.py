import pytest

from caraway.analysis.jobs.listing import find_jobs, job_page
from caraway.analysis.jobs.usage import usage_report
from caraway.errors import InputError
from caraway.model.jobs.job import JobFilter
from caraway.store.memory import MemoryHistory
from tests.caraway.store.jobs.examples import add, job, run
from tests.caraway.store.records import LIVE


@pytest.fixture
def history():
    history = MemoryHistory()
    add(history, *(job(1, run(0, n + 1), proc=n) for n in range(5)))
    add(history, job(1, run(0, 9, "node2"), schedd="other", submitter="bob@x"))
    return history


def test_pages_count_from_the_newest_job(history):
    pages = [
        job_page(history, LIVE.name, JobFilter(submitter="ann@x"), n, 2) for n in (0, 2, 9**99)
    ]
    found = [([each.record.name for each in jobs], total) for jobs, total in pages]
    assert found == [(["1.4", "1.3"], 5), (["1.0"], 5), ([], 5)]


def test_a_job_is_found_by_its_name(history):
    names = "1", " 1.0", "1.0/other", "2.0"
    assert [len(find_jobs(history, LIVE.name, name)) for name in names] == [6, 2, 1, 0]
    with pytest.raises(InputError, match="not the name of a job"):
        find_jobs(history, LIVE.name, "ann")


@pytest.mark.parametrize(("by", "name"), [("submitter", "bob@x"), ("machine", "node2")])
def test_usage_can_be_of_one_submitter(history, by, name):
    rows = usage_report(history, LIVE.name, by, submitter="bob@x").rows
    assert {name: usage.core_seconds for name, usage in rows.items()} == {name: 9}
