import pytest

from caraway.model.records import Batch, DaemonConfig, Event, LatestAd, Poll, UserTimes
from caraway.model.snapshots import MachineSnapshot
from caraway.store import Store, schema
from caraway.store.timeline import record_action
from tests.caraway.store.jobs.examples import add, job, run
from tests.caraway.store.records import (
    DAY,
    HOUR,
    IMPORTED,
    LIVE,
    T0,
    batch,
    behind_the_store,
    expected,
    read,
)
from tests.caraway.store.schema import format_2

YEAR = 365 * DAY
TEN_DAYS = range(T0, T0 + 10 * DAY + 1, 150)
NOW = TEN_DAYS[-1]


def test_only_the_newest_days_of_that_pool_are_kept(store):
    store.append([batch(TEN_DAYS), batch(TEN_DAYS, IMPORTED)])
    store.enforce_retention(LIVE.name, 2 * DAY, NOW)
    store.enforce_retention("unknown", 1, NOW)
    assert read(store) == expected(range(NOW - 2 * DAY, NOW + 1, 150))
    assert store.span(LIVE.name) == (NOW - 2 * DAY, NOW)
    assert store.span(IMPORTED.name) == (T0, NOW)


def test_unsealed_samples_expire_too(store):
    store.append([batch(range(T0, T0 + 20))])
    store.enforce_retention(LIVE.name, 5, T0 + 19)
    assert read(store) == expected(range(T0 + 14, T0 + 20))


def test_all_that_belongs_to_a_departed_daemon_goes(store):
    old = batch([T0], name="retired")
    old.samples[0] = old.samples[0]._replace(kind="collector")
    old.events = [Event("collector", "retired", T0, "restart")]
    old.ads = [LatestAd("collector", "retired", T0, {})]
    old.polls, old.machines = [Poll(T0, False, 1.0)], [MachineSnapshot(T0, ())]
    recent = Event("schedd", "submit", NOW - DAY, "restart")
    store.append([old, batch(TEN_DAYS), Batch(LIVE, events=[recent])])
    store.enforce_retention(LIVE.name, DAY, NOW)
    assert store.names(LIVE.name, "collector") == store.attributes(LIVE.name, "collector") == []
    assert store.latest_ads(LIVE.name, "collector") == store.failures(LIVE.name) == []
    assert store.machines(LIVE.name) is None
    assert store.events(LIVE.name) == [recent]


def test_the_config_in_force_outlives_the_retention(store):
    times = T0, T0 + DAY, NOW - HOUR
    configs = [DaemonConfig("schedd", "ap", time, {"FLOCK_TO": str(time)}) for time in times]
    store.append([batch(TEN_DAYS), Batch(LIVE, configs=configs)])
    store.enforce_retention(LIVE.name, DAY, NOW)
    assert store.configs(LIVE.name) == configs[1:]


def test_a_deleted_pool_leaves_no_row_and_spares_the_others(store, location):
    def row_counts():
        with behind_the_store(location) as connection:
            tables = set(schema.TABLES[schema.FORMAT]) - {schema.version, schema.documents}
            return {t.name: len(connection.execute(t.select()).all()) for t in tables}

    store.append([batch(TEN_DAYS, other := LIVE._replace(name="other"))])
    before = row_counts()
    format_2.fill(store, first_pool_id=2)
    store.append([Batch(LIVE, configs=[DaemonConfig("schedd", "ap", T0, {})])])
    store.append([Batch(LIVE, user_times=[UserTimes("ap", T0, {})])])
    record_action(store, "ann", "edit", "a board", T0, LIVE.name)
    add(store, job(77, run(0, 1, remote_pool=LIVE.name), schedd="guest"))
    assert [table for table, count in before.items() if row_counts()[table] <= count] == []
    for pool in store.pools()[1:]:
        store.delete_pool(pool.name)
    assert row_counts() == before
    assert read(store, pool=other) == expected(TEN_DAYS)


def test_history_expires_while_polls_fail(store):
    failures = [Poll(time, False, 1.0) for time in range(NOW, NOW + DAY + 1, 600)]
    store.append([batch(TEN_DAYS), Batch(LIVE, polls=failures)])
    store.enforce_retention(LIVE.name, 2 * DAY, NOW + DAY)
    assert store.span(LIVE.name) == (NOW - DAY, NOW)


@pytest.mark.parametrize("wrong_now", [NOW + YEAR, NOW + 31 * DAY, T0 - YEAR, HOUR])
def test_a_wrong_clock_erases_nothing_even_after_sampling_under_it(store, wrong_now):
    store.append([batch(TEN_DAYS)])
    store.enforce_retention(LIVE.name, 30 * DAY, wrong_now)
    store.append([batch(range(wrong_now, wrong_now + HOUR, 15))])
    store.enforce_retention(LIVE.name, 30 * DAY, wrong_now + HOUR)
    assert read(store, T0, NOW) == expected(TEN_DAYS)


def test_a_leap_costs_a_full_store_a_hundredth_of_its_history_at_most(store):
    store.append([batch(TEN_DAYS), batch([NOW + YEAR])])
    store.enforce_retention(LIVE.name, 5 * DAY, NOW + YEAR)
    # 5 days less a hundredth reach back to 5.05 days after T0; the next sample is 30 s later.
    assert store.span(LIVE.name) == (T0 + 436_320 + 30, NOW + YEAR)


def test_retention_and_sampling_go_on_once_the_clock_is_right_again(store):
    store.append([batch(TEN_DAYS), batch([NOW + YEAR])])
    assert store.append([batch([NOW + 150])]).new == 1
    store.enforce_retention(LIVE.name, DAY, NOW + 150)
    assert read(store) == expected([*range(NOW + 150 - DAY, NOW + 151, 150), NOW + YEAR])


def test_a_suspended_laptop_keeps_the_hours_that_it_was_awake(store):
    mornings = [range(T0 + day * DAY, T0 + day * DAY + 2 * HOUR + 1, 60) for day in range(5)]
    for morning in reversed(mornings):
        store.append([batch(morning)])
    store.enforce_retention(LIVE.name, 5 * HOUR, mornings[-1][-1])
    # Two mornings and two nights of 180 s each leave 54 minutes for the morning before.
    assert store.span(LIVE.name)[0] == mornings[2][-1] - 54 * 60


def test_samples_far_apart_expire_as_well(store):
    store.append([batch(range(T0, T0 + 200 * DAY + 1, 12 * HOUR))])
    store.enforce_retention(LIVE.name, 90 * DAY, T0 + 200 * DAY)
    assert store.span(LIVE.name)[0] == T0 + 110 * DAY


def test_the_file_stops_growing_and_shrinks_with_the_retention(tmp_path):
    def size_after(days, keep):
        with Store.open(str(tmp_path)) as store:
            for day in days:
                times = range(T0 + day * DAY, T0 + (day + 1) * DAY, 60)
                samples = batch(times)
                samples.polls = [Poll(time, True, 0.1) for time in times]
                store.append([samples])
                store.enforce_retention(LIVE.name, keep, times[-1])
        return (tmp_path / "history.sqlite").stat().st_size

    full = size_after(range(8), 7 * DAY)
    assert size_after(range(8, 30), 7 * DAY) < 1.1 * full
    assert size_after([30], DAY) < 0.6 * full


def test_times_by_user_expire_but_for_those_that_later_ones_build_on(store):
    rows = [UserTimes("ap", time, {("submit", "ann"): 1.5}) for time in (T0, NOW - DAY - 3000)]
    store.append([batch(TEN_DAYS), Batch(LIVE, user_times=rows)])
    store.enforce_retention(LIVE.name, DAY, NOW)
    assert [store.user_times(LIVE.name, "ap", at) for at in (T0, NOW)] == [None, rows[1]]
