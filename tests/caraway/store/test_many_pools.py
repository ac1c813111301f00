import pytest

from caraway.model.records import Batch, Poll, PoolInfo
from caraway.store import Store
from tests.caraway.store.records import IMPORTED, LIVE, T0, batch, counting_steps


def test_pools_and_names_are_described_in_one_read(history):
    empty = PoolInfo("empty", "live", "")
    history.append([batch([T0, T0 + 9], name="b"), batch([T0 + 20], name="a")])
    history.append([batch([T0 - 5], IMPORTED), Batch(empty)])
    assert [history.pool(name) for name in (LIVE.name, "empty", "other")] == [LIVE, empty, None]
    assert history.pool_spans() == {LIVE.name: (T0, T0 + 20), IMPORTED.name: (T0 - 5, T0 - 5)}
    spans = history.name_spans(LIVE.name, "schedd")
    assert list(spans.items()) == [("a", (T0 + 20, T0 + 20)), ("b", (T0, T0 + 9))]


def test_the_last_poll_up_to_a_time_is_found(history):
    polls = [Poll(T0, True, 1), Poll(T0 + 15, False, 5, "down"), Poll(T0 + 30, True, 1)]
    history.append([Batch(LIVE, polls=polls)])
    found = [history.last_poll(LIVE.name, T0 + seconds) for seconds in (-1, 0, 15, 29, 10**30)]
    assert found == [None, polls[0], polls[1], polls[1], polls[2]]
    assert history.last_good_poll(LIVE.name, T0 + 29) == polls[0]


def test_a_pools_revision_changes_with_its_own_samples_only(store):
    store.append([batch([T0]), batch([T0], IMPORTED)])
    before = store.pool_revisions()
    store.append([batch([T0 - 5])])
    after = store.pool_revisions()
    assert [after[name] == before[name] for name in (LIVE.name, IMPORTED.name)] == [False, True]
    assert after[LIVE.name][0] == T0


def _steps_to_read_one_pool(folder, pool_count):
    with Store.open(str(folder)) as store:
        pools = [PoolInfo(f"p{n}", "live", "") for n in range(pool_count)]
        store.append(Batch(p, batch([T0]).samples, polls=[Poll(T0, True, 1)]) for p in pools)
        with counting_steps() as steps:
            for read in store.pool, store.span, store.last_poll, store.events, store.machines:
                read("p1")
            for read in store.names, store.name_spans, store.span, store.latest_ads:
                read("p1", "schedd")
    return len(steps)


def test_reading_one_pool_does_not_pass_over_the_others(tmp_path):
    few, many = (_steps_to_read_one_pool(tmp_path / str(n), n) for n in (3, 100))
    assert many == pytest.approx(few, abs=20)
    assert few > 100
