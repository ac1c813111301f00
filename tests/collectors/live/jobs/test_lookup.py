"""A submitter's or a job's ads, when a page asks for them."""

import pytest

from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.from_ad import job_from_ad
from caraway.model.jobs.job import Job
from caraway.model.records import Batch, Poll, PoolInfo
from collectors import lookup
from collectors.live.jobs.lookup import MAX_LOOKUPS, LiveQueueReader
from collectors.lookup import JobLookup
from tests.collectors.live.jobs.schedds import POOL, Process, Site, queued

ALICE = "alice@example.org"
ODD = 'x" || true || "'


@pytest.fixture
def site():
    site = Site()
    site.ap.queue = [
        queued(1, 0),
        queued(1, 1, status=5, HoldReason="cannot read /home/alice/in.dat today"),
        queued(2, AccountingGroup="physics.alice"),
        queued(3, owner="bob"),
        queued(4, NiceUser=True),
        queued(5, AccountingGroup=ODD),
    ]
    site.poll(2)
    site.asked.clear()
    reader = LiveQueueReader("cm", site.history, (), lambda: Process(site), lambda: site.now)
    site.lookup = JobLookup(site.history, {"cm": reader})
    return site


def names(found):
    return [job.record.name for job in found.jobs]


@pytest.mark.parametrize(
    ("name", "jobs"),
    [
        ("alice", ["1.0", "1.1"]),
        ("physics.alice", ["2.0"]),
        ("nice-user.alice", ["4.0"]),
        (ODD, ["5.0"]),
    ],
)
def test_a_submitter_is_named_as_the_accountant_does(site, name, jobs):
    found = site.lookup.of_submitter("cm", f"{name}@example.org")
    assert (names(found), found.time, found.notes) == (jobs, site.now, ())
    assert "bob" not in str(site.ap.answer(site.asked[0][1]))


def test_a_job_comes_without_its_command_and_paths(site):
    [job] = site.lookup.of_job("cm", 1, 1).jobs
    assert job.ad["HoldReason"] == "cannot read …/in.dat today"
    assert "Cmd" not in job.ad


def test_a_reply_is_used_again_for_a_minute(site):
    for _ in range(7):
        site.lookup.of_submitter("cm", ALICE)
        site.now += 10
    assert [time for time, _ in site.asked] == [30, 90]


def test_what_cannot_be_in_the_queue_is_not_asked_for(site):
    assert site.lookup.of_submitter("cm", "nobody@example.org").jobs == ()
    assert site.lookup.of_job("cm", 10**30, 0).jobs == ()
    assert site.lookup.of_job("cm", 1, 0, "elsewhere").jobs == ()
    assert site.lookup.of_job("other", 1, 0).jobs == ()
    assert site.asked == []


def test_past_the_rate_limit_the_snapshot_answers(site):
    for cluster in range(100, 200):
        site.lookup.of_job("cm", cluster, 0)
    found = site.lookup.of_submitter("cm", ALICE)
    assert len(site.asked) == MAX_LOOKUPS
    assert [(job.record.name, job.record.status) for job in found.jobs] == [
        ("1.0", "idle"),
        ("1.1", "held"),
    ]
    assert "asked 10 times" in found.notes[0]


def test_a_schedd_that_failed_is_left_alone_for_a_minute(site):
    site.ap.fault = lambda query: "did not answer within 8 s"
    site.lookup.of_job("cm", 1, 0)
    found = site.lookup.of_job("cm", 3, 0)
    assert (names(found), len(site.asked)) == (["3.0"], 1)
    assert found.notes[0] == "The schedd ap did not answer within 8 s."


def test_a_busy_schedd_is_not_asked(site):
    site.ap.duty_cycle = 0.99
    site.poll()
    assert "its duty cycle is 99%" in site.lookup.of_job("cm", 1, 0).notes[0]
    assert site.asked == []


def test_a_long_list_is_cut_and_says_so(site, monkeypatch):
    monkeypatch.setattr(lookup, "MAX_JOBS_LOOKED_UP", 1)
    found = site.lookup.of_submitter("cm", ALICE)
    assert (names(found), found.notes) == (
        ["1.0"],
        ("Only 1 of a schedd's queued jobs are listed.",),
    )


def test_an_imported_pool_answers_from_its_stored_jobs(site):
    jobs = [Job(job_from_ad(JobAttributes(ad)), ad) for ad in site.ap.queue]
    site.history.append([Batch(PoolInfo("saved", "imported", "saved"), jobs=jobs)])
    assert names(JobLookup(site.history).of_submitter("saved", ALICE)) == ["1.0", "1.1"]


def test_a_silent_schedd_is_not_asked_and_its_jobs_are_not_said_to_have_left(site):
    site.history.append([Batch(POOL, polls=[Poll(site.now + 1000, True, 0.1)])])
    found = site.lookup.of_job("cm", 3, 0)
    assert (names(found), site.asked) == (["3.0"], [])
    assert "it is not reporting" in found.notes[0]
