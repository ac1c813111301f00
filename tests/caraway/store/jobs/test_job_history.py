"""What a store does with jobs and snapshots."""

import itertools
import math

import pytest

from caraway.condor.ads.ad import Expression
from caraway.model.jobs.job import HistoryGap, JobFilter
from caraway.model.records import Batch
from caraway.model.snapshots import MachineClass, MachineSnapshot, QueueGroup, QueueSnapshot
from tests.caraway.store.jobs.examples import add, core_seconds, job, records, run
from tests.caraway.store.records import HOUR, LIVE, T0


def _logged(*runs, submitted=0, zone=0, **more):
    """As an event log tells of job 1.0, read `zone` seconds wrong."""
    shifted = [r._replace(start=r.start + zone, end=r.end + zone) for r in runs]
    submitted = None if submitted is None else submitted + zone
    return job(
        1, *shifted, schedd="", submitter="", submitted=submitted, source="event-log", **more
    )


def test_a_job_comes_back_as_it_went_in(store):
    ad = {"N": 2**62, "R": math.inf, "B": True, "U": None, "E": Expression("A + 1"), "S": "é\0"}
    given = job(1, run(10, 70, cpu_seconds=1.5), ad=ad, exit_code=3)
    add(store, given)
    assert list(store.jobs(LIVE.name)) == [given._replace(known_runs=given.record.runs)]
    assert [found.ad for found in store.jobs(LIVE.name, with_ads=False)] == [{}]
    assert store.job_span(LIVE.name) == (T0 + 70, T0 + 70)
    assert (list(store.jobs("other")), store.count_jobs("other")) == ([], 0)
    assert store.job_span("other") is store.usage_span("other") is None


def test_text_and_numbers_that_no_database_holds_do_not_stop_a_job(store):
    add(store, job(1, run(0, 5), submitter="é" * 3000, ad={"A": "\ud800", "B": 2**70}))
    [found] = store.jobs(LIVE.name, JobFilter(submitter="é" * 3000))
    assert found.ad == {"A": "?"}


def test_nothing_private_is_kept(store):
    kept = {"ProjectName": "a/b", "TransferExecutable": False, "ShouldTransferFiles": "NO"}
    names = "Cmd args Arguments Env Environment Orig_Args ClaimId PublicClaimId Iwd Out"
    names += " TransferInput MyApiKey ScitokensFile DB_PASSWORD JavaVMArgs PreCmd TransferKey"
    reason = "Failed to execute '/home/ann/run me' with arguments --key hunter2: (errno=2)"
    ad = kept | dict.fromkeys(names.split(), "hunter2") | {"HoldReason": reason}
    ad["LastHoldReason"] = "Transfer of https://s3/x?sig=hunter2 failed"
    queue = QueueSnapshot("ap", T0, (QueueGroup("ann@x", "idle", 1, ("1.0",), ad),))
    store.append([Batch(LIVE, jobs=[job(1, ad=ad)], queues=[queue])])
    kept["HoldReason"] = "Failed to execute … with arguments …"
    kept["LastHoldReason"] = "Transfer of … failed"
    assert next(store.jobs(LIVE.name)).ad == store.queues(LIVE.name)[0].groups[0].ad == kept


ACCOUNTS = [
    job(1, status="idle", as_of=T0 + 5),
    job(1, run(10, 50, over=False), status="running"),
    job(1, run(10, 110, "node2"), source="epoch", status="unknown"),
    _logged(run(11, 110, "node2"), run(201, 260, committed=59), submitted=1, zone=-6 * HOUR),
    job(1, run(10, 110, "", summed=True), run(200, 260, committed=60), ad={"From": "history"}),
]


def test_every_order_of_a_jobs_accounts_gives_one_and_the_same_job(store):
    orders = list(itertools.permutations(ACCOUNTS))
    for number, order in enumerate(orders[::7]):
        pool = LIVE._replace(name=str(number))
        for account in (*order, order[0]):
            add(store, account, pool=pool)
        [found] = store.jobs(pool.name)
        runs = run(10, 110, "node2"), run(200, 260, committed=60)
        assert (found.record, found.ad) == (
            ACCOUNTS[-1].record._replace(runs=runs),
            ACCOUNTS[-1].ad,
        )
        used = store.usage(pool.name, "submitter").totals()
        assert {name: usage[:3] for name, usage in used.items()} == {"ann@x": (1, 160, 60)}


def test_a_log_that_times_the_runs_otherwise_changes_no_usage(store):
    logged = run(11, 50), run(60, 119), run(201, 260)
    add(store, ACCOUNTS[-1], _logged(*logged, memory_used=999))
    [found] = store.jobs(LIVE.name)
    assert found.record == ACCOUNTS[-1].record
    assert found.known_runs[:2] == logged[:2]


@pytest.mark.parametrize(("days", "jobs"), [(-365, 1), (-731, 1), (366, 1), (2, 2), (-300, 2)])
def test_a_log_whose_year_was_guessed_wrong_still_tells_of_the_same_job(store, days, jobs):
    add(store, job(1, run(10, 20)), _logged(run(10, 20), zone=days * 24 * HOUR + 5 * HOUR))
    assert store.count_jobs(LIVE.name) == jobs


def test_the_halves_of_a_rotated_log_are_one_job(store):
    add(store, _logged(run(5000, 5010), submitted=None))
    add(store, _logged(run(10, 110), status="idle"))
    [found] = records(store)
    assert (found.id.submitted, found.status, sum(r.seconds for r in found.runs)) == (
        T0,
        "completed",
        110,
    )


def test_jobs_that_share_a_number_stay_apart(store):
    add(store, _logged(run(410, 420), submitted=400))
    add(store, job(1, run(10, 20)), job(1, run(9**7, 9**7 + 1), submitted=9**7))
    add(store, job(1, run(410, 420), schedd="other", submitted=400, submitter="bob@x"))
    assert [found.id.schedd for found in records(store)] == ["ap", "other", "ap"]
    assert core_seconds(store) == {"ann@x": 11, "bob@x": 10}
    assert store.job_schedds(LIVE.name) == ["ap", "other"]


@pytest.mark.usefixtures("small_blocks")
def test_jobs_are_filtered_and_paged(store):
    def clusters(where=None, **options):
        where = where or JobFilter()
        found = [each.id.cluster for each in records(store, where, **options)]
        assert options or store.count_jobs(LIVE.name, where) == len(found)
        return found

    add(
        store,
        job(5, run(0, 10)),
        job(4, run(0, 20, "node2"), submitter="bob@x", exit_code=1),
        job(3, run(15, 20), proc=7, schedd="other"),
        job(2, status="held", submitted=20),
        job(1, status="removed", submitted=30),
    )
    assert clusters() == [5, 2, 3, 4, 1]
    assert clusters(newest_first=True, offset=1, limit=3) == [4, 3, 2]
    assert clusters(JobFilter(T0 + 11, T0 + 20), newest_first=True) == [4, 3, 2]
    assert clusters(JobFilter(T0 + 20, 10**30)) == [2, 3, 4, 1]
    assert clusters(JobFilter(submitter="bob@x")) == clusters(JobFilter(machine="node2")) == [4]
    assert clusters(JobFilter(failed=True)) == [4]
    assert clusters(JobFilter(status="held")) == clusters(JobFilter(finished=False)) == [2]
    assert clusters(JobFilter(schedd="other")) == clusters(JobFilter(cluster=3)) == [3]
    assert clusters(JobFilter(cluster=3, proc=0)) == clusters(JobFilter(cluster=10**30)) == []
    assert clusters(JobFilter(started_by=T0 + 14)) == [5, 4]
    assert clusters(JobFilter(submitted_by=T0 + 20)) == [5, 2, 3, 4]


def test_the_queue_and_the_machines_are_known_as_they_were(store):
    group = QueueGroup("ann@x", "idle", 50, ("1.0",), {"Requirements": Expression("A")}, 950)
    queues = [QueueSnapshot("ap", T0, (group,)), QueueSnapshot("ap", T0 + 60, (), "only mine")]
    other = QueueSnapshot("other", T0 + 30, ())
    machines = [
        MachineSnapshot(T0 + n, (MachineClass({"Cpus": n}, ({"Name": "a"},)),)) for n in (0, 60)
    ]
    store.append([Batch(LIVE, queues=[other, *queues], machines=machines)])
    assert store.queues(LIVE.name) == [queues[1], other]
    assert [store.queues(LIVE.name, T0 + n) for n in (-1, 29)] == [[], [queues[0]]]
    assert [store.machines(LIVE.name, t) for t in (T0 - 1, T0 + 59, None)] == [None, *machines]
    assert store.queue_times(LIVE.name, T0 + 1) == [T0 + 30, T0 + 60]
    assert store.machine_times(LIVE.name, end=T0 + 1) == [T0]


def test_a_cursor_stays_until_the_next_one(store):
    gap = HistoryGap("ap", T0, T0 + HOUR, "limit")
    store.append([Batch(LIVE, cursors={"ap": "1.0", "other": "7.0"}, gaps=[gap])])
    store.append([Batch(LIVE, cursors={"other": "8.0"})])
    add(store, job(1), job(2, schedd="third"))
    assert store.history_cursors(LIVE.name) == {"ap": "1.0", "other": "8.0"}
    assert store.history_gaps(LIVE.name) == [gap]
