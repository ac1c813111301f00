"""The sampler, called by hand under a fake clock."""

from contextlib import closing

import pytest

from caraway.errors import InputError
from caraway.model.records import Batch
from caraway.store import Store, StoreError
from collectors.sampler import feed
from collectors.sampler.health import MAX_HEARTBEAT_AGE, read_health
from collectors.sampler.sampler import Sampler
from tests.caraway.store.jobs.examples import job, run
from tests.caraway.store.records import IMPORTED, T0, batch
from tests.collectors.sampling import (
    DAY,
    HOUR,
    NOON,
    Clock,
    Counter,
    schedd_times,
    simulated,
)

FULL = "the disk is full"


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def store(tmp_path):
    with Store.open(str(tmp_path)) as store:
        yield store


@pytest.fixture
def start(store, clock):
    samplers = []

    def start(*pools):
        samplers.append(Sampler(store, pools, clock))
        samplers[-1].heartbeat()
        return samplers[-1]

    yield start
    for sampler in samplers:
        sampler.close()


def rounds(sampler, clock, count, seconds=15):
    for _ in range(count):
        clock.run(seconds)
        sampler.heartbeat()
        for pool in sampler.pools:
            sampler.poll(pool.info.name)


def fill_disk(monkeypatch, store):
    def refuse(*_):
        raise StoreError(FULL)

    monkeypatch.setattr(store, "append", refuse)
    monkeypatch.setattr(store, "put", refuse)


def test_of_two_samplers_on_one_folder_only_one_opens_its_pools(start, clock, tmp_path):
    first, second = Counter(), Counter()
    leader = start(first.sampled())
    with (
        Store.open(str(tmp_path)) as again,
        closing(Sampler(again, [second.sampled()], clock)) as other,
    ):
        rounds(leader, clock, 2)
        rounds(other, clock, 1)
        assert (first.polls, second.opened) == (2, 0)
        assert other.health().pools == ("cm.example.org",)

        leader.close()
        assert not other.health().sampling
        rounds(other, clock, 1)
        assert (first.closed, second.polls) == (1, 1)


def test_a_sampler_that_loses_its_lock_in_a_poll_stores_nothing_and_stands_by(
    start, store, clock, monkeypatch
):
    ours, theirs = store.sampler_lock(), store.sampler_lock()
    monkeypatch.setattr(store, "sampler_lock", lambda: ours)
    pool = Counter()
    sampler = start(pool.sampled())
    rounds(sampler, clock, 1)
    pool.before_reply = lambda: (ours.release(), theirs.acquire())
    rounds(sampler, clock, 2)
    theirs.release()
    assert (sampler.active, pool.polls, pool.closed) == (False, 2, 1)
    assert schedd_times(store, "cm.example.org") == [NOON + 15]


def test_health_is_readable_from_the_store_until_the_heartbeat_stops(start, store, clock):
    sampler = start(Counter().sampled())
    rounds(sampler, clock, 3)
    sampler.heartbeat()
    health = read_health(store, clock() + 1)
    assert (health.sampling, health.heartbeat, health.rounds) == (True, clock(), 3)
    assert not read_health(store, clock() + MAX_HEARTBEAT_AGE + 1).sampling


def test_a_store_that_was_never_sampled_into_says_so(store):
    assert not read_health(store, NOON).sampling


def test_a_failed_poll_is_stored_counted_and_named(start, store, clock):
    pool = Counter()
    sampler = start(pool.sampled())
    pool.failure = "collector refused"
    rounds(sampler, clock, 2)
    health = sampler.health()
    assert (health.errors, health.last_error) == (2, "cm.example.org: collector refused")
    assert [poll.time for poll in store.failures("cm.example.org")] == [NOON + 15, NOON + 30]


def test_a_fault_is_logged_when_it_begins_and_ends(start, clock, caplog):
    pool = Counter()
    sampler = start(pool.sampled())
    for pool.failure in ("", "collector refused", ""):
        rounds(sampler, clock, 3)
    warnings = [record.message for record in caplog.records if record.levelname == "WARNING"]
    assert warnings == ["cm.example.org: collector refused", "cm.example.org: all is well again"]


def test_a_source_that_raises_is_opened_afresh(start, store, clock):
    pool = Counter(before_reply=lambda: 1 / (pool.polls - 1))
    sampler = start(pool.sampled())
    with pytest.raises(ZeroDivisionError):
        rounds(sampler, clock, 1)
    rounds(sampler, clock, 1)
    assert (pool.opened, pool.closed) == (2, 1)
    assert schedd_times(store, "cm.example.org") == [NOON + 30]


def test_the_back_fill_is_not_over_until_it_is_stored(start, store, clock, monkeypatch):
    pool = simulated(store, clock, 600)
    sampler = start(pool)
    fill_disk(monkeypatch, store)
    rounds(sampler, clock, 1)
    assert sampler.health().catching_up
    monkeypatch.undo()
    monkeypatch.setattr("collectors.embedded.MAX_BATCH_POLLS", 2)
    clock.run(HOUR)
    rounds(sampler, clock, 1)
    assert not sampler.health().catching_up
    assert schedd_times(store, pool.info.name)[-1] == NOON + 15 + HOUR


def test_a_full_disk_is_reported_and_loses_no_sample(start, store, clock, monkeypatch):
    embedded = simulated(store, clock, 15)
    sampler = start(Counter().sampled(), embedded)
    rounds(sampler, clock, 1)
    fill_disk(monkeypatch, store)
    rounds(sampler, clock, 10)
    assert sampler.health().problem == FULL

    monkeypatch.undo()
    rounds(sampler, clock, 1)
    assert sampler.health().problem == ""
    assert schedd_times(store, "cm.example.org") == list(range(NOON + 15, NOON + 181, 15))
    assert schedd_times(store, embedded.info.name) == list(range(NOON + 15 - HOUR, NOON + 181, 15))


def test_polls_that_wait_for_room_are_bounded_and_the_rest_counted_as_missed(
    start, store, clock, monkeypatch
):
    sampler = start(Counter().sampled())
    fill_disk(monkeypatch, store)
    monkeypatch.setattr(feed, "MAX_WAITING_VALUES", 1000)
    rounds(sampler, clock, 30)
    monkeypatch.undo()
    rounds(sampler, clock, 1)
    kept = schedd_times(store, "cm.example.org")
    assert kept[-1] == clock()
    assert 1 < len(kept) < 30
    assert len(kept) + sampler.health().missed == 31


def test_started_jobs_count_towards_what_may_wait_for_room(store, monkeypatch):
    monkeypatch.setattr(feed, "MAX_WAITING_VALUES", 1000)
    started = job(1, run(0, 5), ad={f"A{n}": n for n in range(600)})
    waiting = feed.Feed(Counter().sampled(), store)
    waiting.waiting += [Batch(IMPORTED, started={"ap": [started]}) for _ in range(3)]
    assert waiting.drop_overflow() == 2


@pytest.mark.parametrize("queued", [False, True])
def test_what_the_store_leaves_out_is_named_and_holds_up_nothing(
    start, store, clock, monkeypatch, caplog, queued
):
    pool = Counter()
    sampler = start(pool.sampled())
    if queued:
        fill_disk(monkeypatch, store)
    for pool.schedd in ("submit", "no\0name", "no\0name", "submit"):
        rounds(sampler, clock, 1)
    monkeypatch.undo()
    rounds(sampler, clock, 2)
    assert schedd_times(store, "cm.example.org") == [NOON + s for s in (15, 60, 75, 90)]
    assert store.failures("cm.example.org") == []
    assert sampler.health().last_error.startswith("cm.example.org: left out the name 'no")
    assert sum("left out" in record.message for record in caplog.records) == 1


def test_refused_polls_erase_nothing(start, store, clock, monkeypatch):
    def refuse_samples(batches):
        if any(batch.samples for batch in batches):
            raise InputError("past a limit")
        return append(batches)

    sampler = start(Counter().sampled(retention=HOUR))
    rounds(sampler, clock, 6, seconds=300)
    append = store.append
    monkeypatch.setattr(store, "append", refuse_samples)
    rounds(sampler, clock, 24, seconds=300)
    sampler.enforce_retention()
    assert len(schedd_times(store, "cm.example.org")) == 6
    assert sampler.health().last_error == "cm.example.org: past a limit"


def test_retention_erases_old_samples_but_not_under_a_wrong_clock(start, store, clock):
    sampler = start(Counter().sampled(retention=HOUR))
    rounds(sampler, clock, 24, seconds=300)
    sampler.enforce_retention()
    assert schedd_times(store, "cm.example.org") == list(range(NOON + HOUR, clock() + 1, 300))

    clock.step(365 * DAY)
    rounds(sampler, clock, 1)
    sampler.enforce_retention()
    assert len(schedd_times(store, "cm.example.org")) >= 13


def test_only_the_sampler_summarises_and_a_backlog_takes_turns(start, store, monkeypatch):
    monkeypatch.setattr("collectors.sampler.sampler.MAX_SUMMARISING_SECONDS", 0)
    store.append([batch(range(T0, T0 + 2 * DAY + 1, 60), IMPORTED)])
    sampler, standby = start(Counter().sampled()), start(Counter().sampled())

    def hours_after_a_turn(turn_of):
        turn_of.summarise()
        found = store.summaries(IMPORTED.name, "schedd", "submit", [], T0, T0 + 2 * DAY)
        return (found[""][0] == 60).sum()

    assert [hours_after_a_turn(each) for each in (standby, sampler, sampler)] == [0, 24, 48]
