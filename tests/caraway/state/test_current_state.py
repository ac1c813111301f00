"""What counts as current: queues, the jobs in them, and a schedd's duty cycle."""

import numpy as np
import pytest

from caraway.analysis.jobs.job_figures import outcome
from caraway.analysis.jobs.listing import JobListing, JobQuery, find_jobs
from caraway.analysis.pool.summary import summarise_pool
from caraway.model.records import Batch, Poll
from caraway.model.snapshots import QueueGroup, QueueSnapshot
from caraway.state import PoolState
from collectors.lookup import JobLookup
from tests.caraway.findings.findings import found
from tests.caraway.histories import POOL, T0, Written
from tests.caraway.why.pools import T, job, pool_fixture  # noqa: F401

RUNNING = {"JobStatus": 2, "JobCurrentStartDate": T - 3, "JobStartDate": T - 3}


def poll(store, time, *jobs):
    queue = QueueSnapshot("ap", time, (QueueGroup("ann@x", "running", len(jobs), jobs, {}),))
    store.append([Batch(POOL, polls=[Poll(time, True, 0.1)], queues=[queue] if jobs else [])])


def statuses(store):
    listing = JobListing(store, JobQuery("p", attributes=("JobStatus",)), T)
    return {row.name: row.values[0] for row in listing.rows()}


def test_a_queue_read_under_a_clock_that_ran_ahead_hides_no_later_one(pool):
    poll(pool.store, T + 86_400, "1.0")
    poll(pool.store, T + 60, "2.0")
    [queue] = PoolState(pool.store, "p").queues.queues
    assert queue.time == T + 60
    assert statuses(pool.store) == {"2.0": 2}


def test_the_jobs_of_a_queue_that_is_no_longer_read_do_not_run_for_ever(pool):
    poll(pool.store, T, "1.0")
    poll(pool.store, T + 7200)
    assert statuses(pool.store) == {}
    assert JobLookup(pool.store).of_job("p", 1, 0).jobs == ()


def test_a_job_that_a_later_queue_lacks_has_left(pool):
    pool.add([job("1.0", **RUNNING), job("2.0", **RUNNING), job("3.0", schedd="b", **RUNNING)])
    pool.add([job("2.0", **RUNNING, ServerTime=T + 600)])
    assert statuses(pool.store) == {"1.0/ap": None, "2.0/ap": 2, "3.0/b": 2}
    [left] = find_jobs(pool.store, "p", "1.0")
    assert outcome(left.record) == "left the queue"
    assert all(run.over for run in left.record.runs)
    queued = JobLookup(pool.store).of_submitter("p", "ann@x").jobs
    assert [each.record.name for each in queued] == ["2.0", "3.0"]


class TestDutyCycle:
    def history(self, busy_from, busy_until):
        """An ad a minute. The published figure lags, as its window of 20 minutes makes it."""
        times = np.arange(0, 3601, 60)
        busy = 0.995 * (times.clip(busy_from, busy_until) - busy_from)
        return Written().add(
            "s",
            times,
            StatsLifetime=times + 1000,
            DaemonCoreDutyCycle=busy / (times + 1000),
            RecentDaemonCoreDutyCycle=(busy - np.append(np.zeros(20), busy[:-20])) / 1200,
        )

    def test_the_table_gives_the_figure_of_the_finding(self):
        history = self.history(3120, 3600)
        [finding] = found(history, "duty-cycle")
        assert "99.5% busy" in finding.summary
        assert summarise_pool(PoolState(history, "p")).highest_duty_cycle == pytest.approx(0.995)

    def test_a_spell_is_dated_by_the_ads_around_the_busy_time(self):
        [finding] = found(self.history(600, 1800), "duty-cycle")
        assert (finding.since, finding.evidence["until"]) == (T0 + 600, "2026-01-01T00:30:00Z")
