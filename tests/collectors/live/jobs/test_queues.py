"""What a schedd is asked about its queue, when, and what is made of the replies."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest

from caraway.analysis.usage.report import usage_report
from caraway.condor.ads.ad import Expression
from caraway.condor.ads.reader import read_ads
from caraway.errors import InputError
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.from_ad import job_from_ad
from caraway.state.workflows import queued_workflows
from collectors.live.jobs import queue
from collectors.live.jobs.questions import JOB_ATTRIBUTES, projection
from collectors.sampler.sampled_pools import site_job_attributes
from tests.collectors.live.jobs.schedds import SLOT, Site, T, finished, projected, queued
from tests.serving import wait_until

REFUSED = "refused the query or could not be reached"


def groups(site):
    [snapshot] = site.history.queues("cm")
    return [(g.submitter.partition("@")[0], g.status, g.size, g.to_come) for g in snapshot.groups]


def test_a_queue_is_read_at_the_start_and_then_every_two_minutes():
    site = Site()
    site.poll(18)
    assert site.history.queue_times("cm") == [T, T + 120, T + 240]


def test_the_first_read_waits_a_while_for_the_machines():
    site = Site(slot=None)
    site.poll(6)
    assert site.times_asked("SummaryOnly") == [60]


def test_replies_grow_with_groups_and_not_with_jobs(monkeypatch):
    monkeypatch.setattr(queue, "MAX_JOBS_BY_CLUSTER", 20)
    monkeypatch.setattr(queue, "MAX_QUEUE_GROUPS", 3)
    site = Site()
    for n in range(10):
        site.ap.queue += [
            queued(n),
            queued(10 + n, status=2, LastRejMatchTime=n, RemoteHost=f"slot{n}"),
            queued(20 + n, status=5, HoldReasonCode=13, HoldReason=f"/home/alice/{n} is missing"),
        ]
    site.poll(2)
    assert [each[1:3] for each in groups(site)] == [("idle", 10), ("running", 10), ("held", 10)]
    assert site.jobs.problems == []


def test_jobs_are_parted_by_what_the_machines_look_at_unless_it_is_private():
    start = Expression('TARGET.Project == "a" && TARGET.Cmd != "/bin/x"')
    site = Site(slot=SLOT | {"Start": start})
    site.ap.queue = [queued(1, 0, Project="a"), queued(1, 1, Project="b")]
    site.poll(2)
    found = site.history.queues("cm")[0].groups
    assert [(each.ad["Project"], "cmd" in each.omitted) for each in found] == [
        ("a", True),
        ("b", True),
    ]
    asked = {name.lower() for _, query in site.asked for name in query.projection}
    assert not asked & {"cmd", "args", "arguments", "env", "environment", "iwd", "claimid"}


@pytest.mark.parametrize("by_cluster", [0, 2000])
def test_of_1000_jobs_with_50_materialized_950_are_to_come(monkeypatch, by_cluster):
    monkeypatch.setattr(queue, "MAX_JOBS_BY_CLUSTER", by_cluster)
    factory = {"TotalSubmitProcs": 1000, "JobMaterializeNextProcId": 50}
    site = Site()
    site.ap.queue = [queued(1), *(queued(2, proc, **factory) for proc in range(50)), queued(3)]
    site.ap.factories = [queued(2, None, JobsIdle=50, **factory)]
    site.poll(2)
    assert groups(site) == [("alice", "idle", 0, 950), ("alice", "idle", 52, 0)]


def test_a_schedd_that_shows_only_the_callers_jobs_does_not_pass_for_the_whole_queue():
    site = Site()
    site.ap.queue = [queued(1, owner="caraway"), queued(2), queued(3)]
    site.ap.shows_only = "caraway"
    site.poll(2)
    caveat = "the schedd showed only 1 of its 3 jobs to Caraway's user"
    assert site.history.queues("cm")[0].caveat == caveat
    assert site.jobs.problems == [f"schedd ap: {caveat}"]


def test_jobs_that_leave_between_two_queries_are_no_caveat():
    site = Site()
    site.ap.queue = [queued(1), queued(2)]
    site.ap.fault = lambda query: site.ap.queue.clear() if len(site.asked) > 1 else None
    site.poll(2)
    assert site.history.queues("cm")[0].caveat == ""


def test_a_queue_of_too_many_groups_says_so(monkeypatch):
    monkeypatch.setattr(queue, "MAX_QUEUE_GROUPS", 2)
    site = Site()
    site.ap.queue = [queued(n, RequestMemory=n) for n in range(5)]
    site.poll(2)
    assert "only 2 groups" in site.history.queues("cm")[0].caveat


def test_a_busy_schedds_queue_is_left_alone_until_it_recovers():
    site = Site("ap2")
    site.ap.duty_cycle = 0.97
    site.poll(10)
    assert site.jobs.problems == ["the queue of schedd ap is not read while its duty cycle is 97%"]
    site.ap.duty_cycle = 0.5
    site.poll(2)
    assert site.times_asked("SummaryOnly") == [150]
    assert site.times_asked("SummaryOnly", "ap2") == [0, 120]
    assert site.jobs.problems == []


def test_a_schedd_that_refuses_is_named_backed_off_and_a_gap():
    site = Site("ap2")
    site.ap.fault = lambda query: REFUSED if getattr(query, "option", "") == "GroupBy" else None
    site.poll(20)
    assert site.jobs.problems == [f"no queue of schedd ap: it {REFUSED}"]
    assert [each.schedd for each in site.history.queues("cm")] == ["ap2"]
    first, second, third, fourth = site.times_asked("SummaryOnly")
    assert 30 <= second - first < third - second < fourth - third
    del site.schedds["ap"]
    site.poll()
    assert site.jobs.problems == []


def test_a_schedd_that_hangs_gets_no_second_query_and_holds_up_nothing():
    answer = threading.Event()
    with ThreadPoolExecutor(3) as executor:
        site = Site("ap2", executor=executor)
        site.ap.fault = lambda query: None if answer.wait(60) else "hung"
        try:
            site.poll(20)
            wait_until(lambda: site.poll() or site.history.queues("cm"), "the other schedd")
            wait_until(lambda: site.times_asked("SummaryOnly"), "the query that hangs")
            assert [query.schedd.address for _, query in site.asked].count("ap") == 1
        finally:
            answer.set()


def test_the_attributes_asked_for_give_the_same_record_as_the_whole_ad(recordings):
    files = [*recordings.glob("*/history.ads"), recordings / "mixed-queue" / "queue.ads"]
    files += (recordings.parent / "cases").glob("*/h.ads")
    ads = [each.ad for path in files for each in read_ads(path.name, BytesIO(path.read_bytes()))]
    assert len(ads) > 30
    for ad in ads:
        part = projected(ad, [*projection(JOB_ATTRIBUTES), "ServerTime"])
        assert job_from_ad(JobAttributes(part)) == job_from_ad(JobAttributes(ad))


def test_a_site_names_its_own_attributes():
    assert site_job_attributes(True, ["A, B", "C"]) == ("A", "B", "C")
    assert site_job_attributes(True, []) == ()
    assert site_job_attributes(False, []) is None


@pytest.mark.parametrize(
    ("jobs", "text", "message"),
    [
        (False, "A", "no jobs are read"),
        (True, "Environment", "never read"),
        (True, "A||B", "not the name"),
        (True, "A," * 101, "the limit is 100"),
    ],
)
def test_attributes_that_cannot_be_kept_are_refused(jobs, text, message):
    with pytest.raises(InputError, match=message):
        site_job_attributes(jobs, [text])


def test_a_group_that_the_schedd_sends_twice_counts_once():
    site = Site()
    site.ap.queue, site.ap.sends_groups = [queued(1, 0), queued(1, 1), queued(2, status=2)], 2
    site.poll(2)
    assert groups(site) == [("alice", "idle", 2, 0), ("alice", "running", 1, 0)]


def test_workflows_are_read_in_groups_with_their_held_nodes_named():
    site, of_dag = Site(), {"DAGManJobId": 1, "TotalSubmitProcs": 1}
    counts = {"DAG_NodesTotal": 50, "DAG_NodesDone": 9, "DAG_NodesFailed": 0, "DAG_NodesQueued": 31}
    site.ap.queue = [
        queued(1, status=2, JobUniverse=7, JobBatchName="w.dag+1", TotalSubmitProcs=1, **counts),
        *(queued(n, **of_dag) for n in range(2, 32)),
        queued(32, status=5, DAGNodeName="fit", HoldReason="no /home/alice/in.dat", **of_dag),
        *(queued(n, JobBatchName="scan", TotalSubmitProcs=1) for n in (40, 41, 42)),
    ]
    cluster = queued(50, TotalSubmitProcs=9, JobsIdle=2, JobsRunning=3, JobsHeld=0)
    site.ap.factories = [{name: value for name, value in cluster.items() if name != "ProcId"}]
    site.poll(2)
    found = queued_workflows(site.history.queues("cm"))
    assert [(w.cluster, w.total, w.done, w.running, w.idle, w.held) for w in found] == [
        (1, 50, 9, 0, 30, 1),
        (40, 3, 0, 0, 3, 0),
        (50, 9, 4, 3, 2, 0),
    ]
    assert found[0].obstacles[0].text == '1 job is held: fit, with "no …/in.dat"'


def test_a_hold_and_a_release_that_were_seen_stay_with_the_finished_job():
    site = Site()
    site.ap.queue = [queued(1, status=5, HoldReason="wait", NumHolds=1)]
    site.poll(8)
    site.ap.queue = [queued(1, LastJobStatus=5, EnteredCurrentStatus=T + 100, NumHolds=1)]
    site.poll(8)
    site.ap.queue = []
    site.finish([1])
    site.poll(6)
    [job] = site.history.jobs("cm")
    assert job.record.events == ((T - 900, "held", "wait"), (T + 100, "released", ""))


def test_a_running_job_counts_in_usage_before_it_ends_and_once_afterwards():
    def core_seconds():
        return sum(row.core_seconds for row in usage_report(site.history, "cm").rows.values())

    site = Site()
    site.ap.queue = [queued(1, status=2, JobStartDate=T - 600)]
    site.poll(2)
    assert core_seconds() == 600
    site.ap.queue = []
    site.ap.history = [finished(1, T + 30, JobStartDate=T - 600, RemoteWallClockTime=630)]
    site.poll(6)
    assert core_seconds() == 630


def test_started_jobs_are_read_with_every_other_queue_though_a_queue_takes_time(monkeypatch):
    site = Site()
    monkeypatch.setattr(time, "monotonic", lambda: len(site.asked) / 4)
    site.poll(35)
    assert site.times_asked("SummaryOnly") == [0, 120, 240, 360, 480]
    assert [t for t, q in site.asked if "JobStartDate isnt" in str(q)] == [
        0,
        240,
        480,
    ]


def test_a_long_queue_still_quotes_one_reason_of_each_held_group(monkeypatch):
    monkeypatch.setattr(queue, "MAX_JOBS_BY_CLUSTER", 2)
    site = Site()
    for n in range(3):
        site.ap.queue += [
            queued(1, n, status=5, HoldReasonCode=13, HoldReason=f"no /home/a/{n}.in")
        ]
    site.ap.queue += [queued(2, status=5, HoldReasonCode=34, HoldReason="big", MemoryUsage=900)]
    site.poll(2)
    missing, memory = site.history.queues("cm")[0].groups
    assert (missing.ad["HoldReason"], "holdreason" in missing.omitted) == ("no …/0.in", True)
    assert (memory.ad["HoldReason"], memory.ad["MemoryUsage"]) == ("big", 900)
    assert "holdreason" not in memory.omitted
