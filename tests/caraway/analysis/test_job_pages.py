import pytest

from caraway.analysis.jobs.listing import find_jobs
from caraway.analysis.usage.report import usage_report
from caraway.errors import InputError
from caraway.why.queue_summary import find_submitters
from tests.caraway.store.jobs.examples import add, job, run
from tests.caraway.store.records import LIVE
from tests.caraway.store.scratch import scratch_store


@pytest.fixture
def history():
    history = scratch_store()
    add(history, *(job(1, run(0, n + 1), proc=n) for n in range(5)))
    add(history, job(1, run(0, 9, "node2"), schedd="other", submitter="bob@x"))
    return history


def test_a_submitter_is_found_by_a_whole_name_or_a_part(history):
    found = [find_submitters(history, LIVE.name, typed) for typed in ("bob@x", "Ann", "bob@y")]
    assert found == [["bob@x"], ["ann@x"], []]


def test_a_job_is_found_by_its_name(history):
    names = "1", " 1.0", "1.0/other", "2.0"
    assert [len(find_jobs(history, LIVE.name, name)) for name in names] == [6, 2, 1, 0]
    with pytest.raises(InputError, match="not the name of a job"):
        find_jobs(history, LIVE.name, "ann")


@pytest.mark.parametrize(("by", "name"), [("submitter", "bob@x"), ("machine", "node2")])
def test_usage_can_be_of_one_submitter(history, by, name):
    rows = usage_report(history, LIVE.name, by, of={"submitter": "bob@x"}).rows
    assert {name: usage.core_seconds for name, usage in rows.items()} == {name: 9}
