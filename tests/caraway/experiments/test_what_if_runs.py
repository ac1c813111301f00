"""Runs, their limits, and the worker processes that compute them."""

import multiprocessing
import re
from contextlib import closing

import pytest

from caraway.analysis.series.export import export_csv
from caraway.analysis.series.query import Query
from caraway.errors import CarawayError, InputError
from caraway.experiments import run as runs
from caraway.experiments.plan import run_plan
from caraway.experiments.plan.run_plan import RUN_START, RunRequest, plan_run
from caraway.experiments.request.options import PoolOptions, StoredPool
from caraway.experiments.workers import run_queue, runners
from caraway.experiments.workers.run_queue import RunQueue
from caraway.experiments.workers.work import Cloning, WhatIf
from caraway.model.kinds import KINDS
from tests.caraway.experiments.running import run
from tests.collectors.sampling import DAY, Clock, schedd_frame, schedd_times
from tests.serving import wait_until

ONE_POOL = PoolOptions(varies=("STATISTICS_WINDOW_QUANTUM=20",))
SHORT = RunRequest(PoolOptions(), duration=120)


def long_run(seed=0):
    options = PoolOptions(varies=ONE_POOL.varies, seed=seed)
    return WhatIf(RunRequest(options, duration=100 * DAY, step=20, metrics=("JobsSubmitted",)))


def as_csv(result, *metrics):
    pools = tuple(variant.info.name for variant in result.variants)
    return b"".join(export_csv(result.history, Query(pools, metrics=metrics)))


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def pool(clock):
    with closing(RunQueue(clock)) as pool:
        yield pool
    no_workers()


def no_workers():
    wait_until(lambda: not multiprocessing.active_children(), "the workers to end")


def under_way(pool, request):
    wait_until(lambda: pool.status(request).fraction > 0, "the run to make progress")


def test_a_run_is_polled_on_its_step_from_the_fixed_start():
    result = run(RunRequest(ONE_POOL, duration=100, step=30))
    [variant] = result.variants
    assert schedd_times(result.history, variant.info.name) == [
        RUN_START + s for s in (0, 30, 60, 90)
    ]
    assert variant.outcome.jobs_submitted == pytest.approx(100, abs=1)


def test_every_kind_can_be_kept():
    result = run(RunRequest(ONE_POOL, duration=600, step=10, kinds=tuple(KINDS)))
    [info] = result.history.pools()
    assert [kind for kind in KINDS if result.history.names(info.name, kind)] == list(KINDS)


def test_naming_the_metrics_keeps_less_and_changes_nothing():
    metrics = ("recentjobsstarted", "JobSubmissionRate", "TrueRecentJobsSubmitted")
    whole, narrow = run(SHORT), run(RunRequest(SHORT.options, duration=120, metrics=metrics))
    assert as_csv(narrow, *metrics) == as_csv(whole, *metrics)
    assert narrow.values < whole.values / 4


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (RunRequest(ONE_POOL, duration=0), "a duration of 0 s"),
        (RunRequest(ONE_POOL, duration=float("nan")), "a duration of nan s"),
        (RunRequest(ONE_POOL, duration=401 * DAY, step=DAY), "400 days"),
        (RunRequest(ONE_POOL, step=0), "a step of 0 s"),
        (RunRequest(ONE_POOL, step=1.5), "whole seconds"),
        (RunRequest(PoolOptions(), duration=3 * DAY, step=1), "777,603 polls"),
        (RunRequest(ONE_POOL, kinds=("startd",)), "unknown kind 'startd'"),
        (RunRequest(ONE_POOL, duration=300 * DAY, step=DAY), "limit is 20,000,000"),
    ],
)
def test_a_run_past_a_limit_is_refused_before_it_starts(request_, message):
    with pytest.raises(InputError, match=re.escape(message)):
        plan_run(request_)


def test_a_run_that_would_hold_too_much_is_stopped(monkeypatch):
    monkeypatch.setattr(runs, "MAX_HELD_VALUES", 1000)
    with pytest.raises(InputError, match="limit of 1,000 values"):
        run(SHORT)


def test_workers_give_the_same_result_once_and_the_server_computes_nothing(pool, monkeypatch):
    expected = run(SHORT)
    monkeypatch.setattr(runs, "Pool", None)
    monkeypatch.setattr(run_plan, "plan_pools", None)
    pool.check(SHORT)
    result = pool.wait(WhatIf(SHORT))
    assert as_csv(result) == as_csv(expected)
    assert result.variants == expected.variants
    again = WhatIf(RunRequest(PoolOptions(), duration=120))
    assert pool.status(again) == ("done", 1.0, "", result, None)


def test_a_mistake_found_by_the_engine_fails_the_run_in_its_words(pool):
    request = WhatIf(RunRequest(PoolOptions(sets=("SCHEDD_ROUND_ATTR_ImageSize=what",))))
    with pytest.raises(CarawayError, match="SCHEDD_ROUND_ATTR_ImageSize = what"):
        pool.wait(request)
    assert pool.status(request).state == "failed"


def test_a_run_that_is_given_up_stops_and_can_be_asked_for_again(pool, clock):
    under_way(pool, long_run())
    pool.release(long_run())
    clock.run(run_queue.RELEASED_SECONDS + 1)
    no_workers()
    under_way(pool, long_run())


def test_a_run_that_nobody_asks_about_stops(pool, clock):
    under_way(pool, long_run())
    clock.run(run_queue.ABANDONED_SECONDS + 1)
    no_workers()


def test_one_viewer_cannot_stop_or_restart_anothers_run(pool, clock):
    under_way(pool, long_run())
    [worker] = multiprocessing.active_children()
    for _ in range(3):
        pool.release(long_run())
        pool.retry(long_run())
        clock.run(run_queue.RELEASED_SECONDS - 1)
        assert pool.status(long_run()).state == "running"
    assert multiprocessing.active_children() == [worker]


def test_a_worker_that_dies_fails_its_own_run_only(pool):
    under_way(pool, long_run())
    [worker] = multiprocessing.active_children()
    worker.kill()
    with pytest.raises(CarawayError, match="worker process died"):
        pool.wait(long_run())
    pool.retry(long_run())
    assert pool.status(long_run()).state in ("queued", "running")
    result = pool.wait(WhatIf(SHORT))
    assert len(schedd_frame(result.history, "sim:sawtooth:quantum-1", "JobsSubmitted")) == 121


def test_a_run_is_stopped_at_the_time_limit(pool, monkeypatch):
    monkeypatch.setattr(runners, "MAX_WORKER_SECONDS", 0)
    with pytest.raises(CarawayError, match="limit of 0 s"):
        pool.wait(long_run())


def test_only_so_many_runs_are_under_way(pool, clock, monkeypatch):
    monkeypatch.setattr(run_queue, "MAX_UNFINISHED_RUNS", 2)
    pool.status(long_run(1))
    pool.status(long_run(2))
    with pytest.raises(InputError, match="2 runs are under way"):
        pool.status(long_run(3))
    pool.release(long_run(1))
    clock.run(run_queue.RELEASED_SECONDS + 1)
    assert pool.status(long_run(3)).state in ("queued", "running")


def test_the_run_least_lately_asked_for_is_forgotten_first(pool, monkeypatch):
    monkeypatch.setattr(run_queue, "MAX_REMEMBERED_RUNS", 2)
    first, second, third = (WhatIf(RunRequest(ONE_POOL, duration=s)) for s in (10, 11, 12))
    kept, dropped = pool.wait(first), pool.wait(second)
    pool.status(first)
    pool.wait(third)
    assert pool.wait(first) is kept
    assert pool.wait(second) is not dropped


def test_questions_share_a_clone_unless_a_value_may_name_a_job_attribute():
    def cloning(**asked):
        return Cloning.of(PoolOptions(from_pool=StoredPool("data", "p"), **asked))

    plain = cloning(varies=("GROUP_QUOTA_a=0.2,1e3",), sets=("GROUP_AUTOREGROUP = True",))
    assert plain == cloning() != cloning(sets=("START = true && IsShort",))
