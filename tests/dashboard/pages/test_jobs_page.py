"""The Jobs page on a recorded queue. Its cases.csv says what each cluster is."""

import io
import re
from datetime import UTC, datetime

import pytest

import caraway
from caraway.condor.ads.ad import Expression
from caraway.model.jobs.job import JobFilter
from caraway.model.records import Batch, Poll, PoolInfo, Sample
from collectors.files.importer import import_files
from collectors.lookup import QueuedJobs
from tests.caraway.workflows import flows

FILES = ("status-any.ads", "queue.ads", "history.ads", "factories.ads", "EventLog")
JOBS = "/jobs?pool=mixed"


@pytest.fixture
def mixed(site, load, recordings):
    for name in FILES:
        load("mixed", recordings / "mixed-queue" / name)
    return site


def test_the_whole_queue_by_submitter_and_cause(mixed):
    page = mixed.open(JOBS)
    assert (page.tiles["Idle"], page.tiles["Held"]) == ("16", "4")
    assert page.tiles["Yet to materialize"] == "48"
    causes = {row["name"]: row["causes"] for row in page.card("Queue by submitter").rows}
    assert causes["chem.frank@example.org"] == "Group quota used up"
    assert causes["mallory@example.org"] == "Refused by START"
    holds = {row["code"]: row["jobs"] for row in page.card("Holds by cause").rows}
    assert holds == {15: 2, 13: 1, 3: 1}


def test_from_a_name_to_the_cause_and_on_to_a_job(mixed):
    address = mixed.submit(JOBS, "find", subject=" Alice ")
    assert address == f"{JOBS}&submitter=physics.alice%40example.org"
    page = mixed.open(address)
    assert "Waiting for a free slot" in page.card("Why jobs wait").text
    assert [row["name"] for row in page.card("Jobs in the queue").rows] == ["20.0"]
    finished = {row["name"]: row for row in page.card("Finished jobs").rows}
    assert sorted(finished) == ["1.0", "3.0", "3.1", "3.2"]
    evicted, completed = mixed.open(finished["1.0"]["href"]).card("Runs").rows
    assert (evicted["committed"], completed["committed"]) == (0, completed["seconds"])
    assert mixed.submit(address, "find", subject="14.0") == f"{JOBS}&job=14.0"
    assert "did you mean  HasCvmfs" in mixed.open(f"{JOBS}&job=14.0").text


def test_what_is_not_there_leaves_the_page_usable(mixed):
    assert mixed.outcome(JOBS, "find", subject="nobody")["field"] == "subject"
    for subject in ("submitter=nobody", "job=999.0", "job=x", "job=999"):
        page = mixed.open(f"{JOBS}&{subject}")
        assert page.href("Whole queue") == JOBS
        assert "Reset this page" not in page.text


def test_before_the_first_queue_nobody_waits(mixed):
    page = mixed.open(f"{JOBS}&from=2026-12-01&to=2026-12-02")
    assert "The first stored queue is of" in page.text
    assert page.cards("Why jobs wait") == page.cards("Finished jobs") == []


def test_finished_jobs_are_paged_and_export_whole(site, store):
    ads = "".join(
        f'ClusterId = {n}\nProcId = 0\nOwner = "=bob"\nJobStatus = 4\nQDate = {1_700_000_000 + n}\n'
        f"CompletionDate = {1_700_001_000 + n}\nRemoteWallClockTime = 60\n***\n"
        for n in range(1, 121)
    )
    import_files(store, [("history", io.BytesIO(ads.encode()))], "old", None)
    page, names = site.open("/jobs?pool=old"), []
    for _ in range(2):
        names += [row["name"] for row in page.card("Finished jobs").rows]
        page = site.open(page.href("Next"))
    names += [row["name"] for row in page.card("Finished jobs").rows]
    assert names == [f"{n}.0" for n in range(120, 0, -1)]
    assert "101 to 120 of 120" in site.open("/jobs?pool=old&page=99").text
    rows = site.csv(page.card("Finished jobs").href("CSV"))
    assert ([row["name"] for row in rows], rows[0]["submitter"]) == (names, "'=bob")


def test_a_sampled_queue_is_dated_by_when_it_was_read(mixed, store):
    queue = store.queues("mixed")[-1]
    batch = Batch(PoolInfo("cm", "live", "cm"))
    batch.queues.append(queue)
    batch.samples.append(Sample("schedd", queue.schedd, queue.time + 200, {"TotalIdleJobs": 0}))
    batch.polls.append(Poll(queue.time + 200, True, 0.1))
    store.append([batch])
    page = mixed.open("/jobs?pool=cm&utc=1")
    read = f"{datetime.fromtimestamp(queue.time, UTC):%H:%M:%S}"
    # The page states its time once, and no card has another.
    assert re.findall(r"As of \S+ (\S+)", page.text) == [read]
    assert page.cards("Why jobs wait")


@pytest.mark.parametrize(("typed", "meant"), [("dav", "dave"), ("mallroy", "mallory")])
def test_a_near_name_gets_a_suggestion(mixed, typed, meant):
    assert f"did you mean {meant}@example.org" in str(mixed.outcome(JOBS, "find", subject=typed))


class Schedd:
    """Answers every lookup alike."""

    def __init__(self, answer):
        self.read = lambda wanted, queue: answer


def looked_up(make_site, store, answer):
    """The page of job 14.0, which waited in a live pool's last queue."""
    queue = store.queues("mixed")[-1]
    store.append([Batch(PoolInfo("cm", "live", "cm"), queues=[queue])])
    return make_site(queue_readers={"cm": Schedd(answer)}).open("/jobs?pool=cm&job=14.0")


def test_a_job_that_has_started_since_is_not_said_to_wait(mixed, make_site, store):
    [job] = store.jobs("mixed", JobFilter(cluster=14, proc=0))
    for status in ("idle", "running"):
        now = job._replace(record=job.record._replace(status=status))
        page = looked_up(make_site, store, QueuedJobs((now,), job.record.as_of))
        assert bool(page.cards("Why jobs wait")) == (status == "idle")


def test_a_job_that_has_left_since_is_said_to_have(mixed, make_site, store):
    page = looked_up(make_site, store, QueuedJobs(time=1))
    assert "Job 14.0 has left the queue" in page.text
    assert not page.cards("Why jobs wait")


def test_a_job_with_no_record_says_why_its_schedd_was_not_asked(mixed, make_site, store):
    site = make_site(queue_readers={"cm": Schedd(QueuedJobs(notes=("It is busy.",)))})
    store.append([Batch(PoolInfo("cm", "live", "cm"), queues=store.queues("mixed"))])
    assert "no record of a job 999.0. It is busy." in site.open("/jobs?pool=cm&job=999.0").text


def imported(store, ads):
    import_files(store, [("ads", io.BytesIO(flows.text(ads).encode()))], "p", None)


def test_from_a_stuck_dag_to_the_node_that_blocks_it(site, store):
    imported(store, flows.stuck_dag())
    [row] = site.open("/jobs?pool=p").card("Workflows").rows
    [listed] = caraway.StoreReader(store).workflows("p").to_dict("records")
    assert (row["state"], row["obstacles"]) == ("stalled", listed["held_back_by"])
    page = site.open(row["href"])
    assert "PRE script" in page.card("What holds it back").text
    assert (page.tiles["Done"], page.tiles["Failed"], page.tiles["Not submitted"]) == (
        "2",
        "1",
        "2",
    )
    node = site.open(page.href("align (6.0)"))
    assert "ended with exit code 3" in node.card("What happened").text
    assert node.href("DAG 1, as the node align") == row["href"]
    assert "No workflow" not in site.open("/jobs?pool=p&workflow=1").text
    assert "no DAG, factory or batch" in site.open("/jobs?pool=p&workflow=99").text


def test_a_large_cluster_is_sorted_filtered_and_exported_whole(site, store):
    size = {"TotalSubmitProcs": 1200}
    imported(
        store,
        [
            flows.ended(7, n, code=int(n % 400 == 3), seconds=1 + n % 150, **size)
            for n in range(1200)
        ],
    )
    page = site.open("/jobs?pool=p&job=7")
    assert "1 to 50 of 1,200" in page.text
    assert len(site.csv(page.card("Jobs of cluster 7").href("CSV"))) == 1200
    longest = site.open(page.href("longest run")).card("Jobs of cluster 7").rows
    assert [row["run_time"] for row in longest[:9]] == [150] * 8 + [149]
    failed = site.open(page.href("failed")).card("Jobs of cluster 7")
    assert sorted(row["name"] for row in failed.rows) == ["7.3", "7.403", "7.803"]
    assert len(site.csv(failed.href("CSV"))) == 3


def test_an_owner_is_found_under_another_name_and_a_number_on_each_schedd(site, store):
    charged = {"AccountingGroup": "cms.prod", "owner": "ann"}
    imported(store, [flows.queued(12, schedd=name, **charged) for name in ("ap", "ap2")])
    assert site.submit("/jobs?pool=p", "find", subject="ann").endswith("cms.prod%40example.org")
    rows = site.open("/jobs?pool=p&job=12.0").card("Jobs called 12.0").rows
    assert sorted(row["schedd"] for row in rows) == ["ap", "ap2"]


def test_a_large_queue_is_explained_on_request(mixed, monkeypatch):
    monkeypatch.setattr("dashboard.pages.jobs.queue.MAX_GROUPS_EXPLAINED", 3)
    monkeypatch.setattr("dashboard.pages.jobs.queue.MAX_SERIES_RANKED", 1)
    page = mixed.open(JOBS)
    assert "Refused by START" not in page.text
    assert "with the most in the last queue" in page.card("Idle jobs by submitter").text
    assert "Refused by START" in mixed.open(page.href("explain them all")).text


def test_a_workflows_row_says_why_its_idle_jobs_wait(site, store):
    slot = {"MyType": "Machine", "Name": "slot1@n1", "Machine": "n1", "State": "Unclaimed"}
    imported(store, [slot | {"Cpus": 8, "Memory": 8000, "Start": True, "MyCurrentTime": flows.T}])
    large = {"RequestCpus": 64, "TotalSubmitProcs": 2, "ServerTime": flows.T + 60}
    large["Requirements"] = Expression("TARGET.Cpus >= RequestCpus")
    small = large | {"RequestCpus": 1}
    imported(store, [flows.queued(c, n) | ad for c, ad in ((1, small), (2, large)) for n in (0, 1)])
    page = site.open("/jobs?pool=p")
    assert "Stuck: 1 workflow." in page.text
    row, _ = page.card("Workflows").rows
    assert row["obstacles"] == "2 jobs are idle (Larger than any machine)"
    listed = caraway.StoreReader(store).workflows("p").set_index("name")
    assert listed["held_back_by"][2] == row["obstacles"]
