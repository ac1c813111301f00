"""The sampler in the background, on real threads."""

import threading
from datetime import UTC, datetime, timedelta

import pytest
from apscheduler.schedulers.background import BackgroundScheduler

from caraway.store import Store
from collectors.sampler.sampler import Sampler
from collectors.sampler.schedule import Every, pull_jobs_forward, sampling
from tests.collectors.sampling import Counter
from tests.serving import wait_until


@pytest.fixture
def store(tmp_path):
    with Store.open(str(tmp_path)) as store:
        yield store


def test_a_hung_or_broken_pool_delays_no_other_and_both_are_counted(store):
    hang_up = threading.Event()
    hung = Counter("hung", before_reply=hang_up.wait)
    hung.close = hang_up.set
    broken = Counter("broken", before_reply=lambda: 1 / 0)
    good = Counter("good")
    threads = threading.active_count()
    sampler = Sampler(store, [pool.sampled(interval=1) for pool in (hung, broken, good)])
    with sampling(sampler):
        wait_until(lambda: good.polls >= 3 and sampler.health().missed >= 2, "three polls")
        assert hung.polls == 1
        assert "ZeroDivisionError" in sampler.health().last_error
    assert threading.active_count() <= threads
    assert not sampler.health().sampling


def test_a_leap_of_years_is_one_run():
    now = datetime(2036, 1, 1, 0, 0, 7, tzinfo=UTC)
    long_ago = datetime(2026, 1, 1, tzinfo=UTC)
    assert Every(15).get_next_fire_time(long_ago, now) == now + timedelta(seconds=8)


def test_the_run_after_the_first_leaves_it_time_to_finish():
    first = datetime(2026, 1, 1, 0, 0, 14, tzinfo=UTC)
    assert Every(15).get_next_fire_time(first, first) == first + timedelta(seconds=16)


def test_jobs_do_not_sleep_through_a_step_back():
    ran = threading.Event()
    now = datetime.now(UTC)
    scheduler = BackgroundScheduler(timezone="UTC")
    scheduler.add_job(ran.set, Every(15), next_run_time=now + timedelta(hours=1))
    waiting = scheduler.add_job(print, Every(7200), next_run_time=now + timedelta(hours=1))
    scheduler.start()
    try:
        pull_jobs_forward(scheduler, datetime.now(UTC))
        assert ran.wait(30)
        assert scheduler.get_job(waiting.id).next_run_time == now + timedelta(hours=1)
    finally:
        scheduler.shutdown()
