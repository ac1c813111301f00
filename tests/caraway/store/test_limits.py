"""What has expired stops counting, and an excess in a poll drops only itself."""

import pytest

from caraway.errors import InputError
from caraway.model.records import Batch, Event, LatestAd, Poll, PoolInfo, Sample
from caraway.store import Store
from tests.caraway.store.records import DAY, IMPORTED, LIVE, T0, batch, expected, one, read

AS_IMPORT = LIVE._replace(origin="imported")


@pytest.fixture
def few_attributes(monkeypatch):
    for module in "series.attributes", "series.writing", "staging":
        monkeypatch.setattr(f"caraway.store.{module}.MAX_STORED_ATTRIBUTES", 12)


def _owners(time):
    """Three users at a time, one of whom is new every 100 s."""
    newest = (time - T0) // 100
    return {f"Owner_u{n}_Jobs": n for n in range(newest, newest + 3)} | {"TotalIdleJobs": time}


@pytest.mark.usefixtures("few_attributes")
@pytest.mark.parametrize("step", [50, 2], ids=["in the head", "in blocks"])
def test_attributes_can_come_and_go_for_ever(store, step):
    for start in range(T0, T0 + 2500, 100):
        assert store.append([batch(range(start, start + 100, step), values=_owners)]).notes == ()
        store.enforce_retention(LIVE.name, 400, start + 100 - step)
    kept = range(T0 + 2100 - step, T0 + 2500, step)
    assert read(store) == [(time, _owners(time)) for time in kept]
    assert store.attributes(LIVE.name, "schedd") == sorted(set().union(*map(_owners, kept)))


def test_attributes_that_an_earlier_process_left_listed_are_freed(location, monkeypatch):
    with Store.open(location) as store, monkeypatch.context() as patch:
        patch.setattr("caraway.store.series.merged.free_unused_attributes", lambda *_: None)
        store.append([one(T0, Old=1), batch(range(T0 + 1, T0 + 200))])
        store.enforce_retention(LIVE.name, 100, T0 + 199)
        assert "Old" in store.attributes(LIVE.name, "schedd")
    with Store.open(location) as store:
        store.enforce_retention(LIVE.name, 100, T0 + 199)
        assert store.attributes(LIVE.name, "schedd") == ["Count", "Real"]


@pytest.mark.usefixtures("few_attributes")
def test_an_excess_of_attributes_drops_only_itself_and_never_a_declared_metric(store):
    fitting = {f"A{n}": n for n in range(12)}
    poll = one(T0, **fitting, Extra=1, More=2, TotalIdleJobs=7)
    poll.polls = [Poll(T0, True, 0.1, "asked the second collector")]
    [note] = store.append([poll]).notes
    assert note.startswith("left out the schedd attribute 'Extra' and 1 more: ")
    assert read(store) == [(T0, fitting | {"TotalIdleJobs": 7})]
    assert store.last_poll(LIVE.name) == Poll(T0, True, 0.1, f"asked the second collector; {note}")


def test_an_excess_of_names_drops_only_the_newcomers(store, monkeypatch):
    monkeypatch.setattr("caraway.store.series.writing.MAX_STORED_NAMES", 2)
    store.append([batch([T0], name="old")])
    [note] = store.append(batch([T0 + 1], name=name) for name in ("a", "b", "old")).notes
    assert "name 'b'" in note
    assert store.name_spans(LIVE.name, "schedd") == {"a": (T0 + 1, T0 + 1), "old": (T0, T0 + 1)}


def test_a_bad_name_or_time_in_a_poll_drops_only_itself(store):
    poll = batch([-5, T0, T0 * 1000])
    poll.samples.append(Sample("schedd", "a\0b", T0, {"Count": 1}))
    poll.events = [Event("schedd", "submit", -1, "restart"), Event("schedd", "a\0b", T0, "gone")]
    poll.ads = [LatestAd("schedd", "x" * 3000, T0, {}), LatestAd("schedd", "submit", T0, {})]
    assert len(store.append([poll]).notes) == 2
    assert read(store) == expected([T0])
    assert store.names(LIVE.name, "schedd") == ["submit"]
    assert store.events(LIVE.name) == []
    assert [ad.name for ad in store.latest_ads(LIVE.name, "schedd")] == ["submit"]


def test_deleted_pools_stop_counting(store, monkeypatch):
    monkeypatch.setattr("caraway.store.pools.MAX_STORED_POOLS", 2)
    for number in range(5):
        store.append([Batch(PoolInfo(f"p{number}", "imported", ""))])
        store.delete_pool(f"p{number - 1}")
    store.append([Batch(LIVE)])
    with pytest.raises(InputError, match="up to 2 pools"):
        store.append([Batch(IMPORTED)])


def test_an_import_beyond_the_retention_is_refused_or_warned_of(store):
    store.append([batch(range(T0, T0 + 3 * DAY + 1, 600))])
    store.enforce_retention(LIVE.name, DAY, T0 + 3 * DAY)
    with pytest.raises(InputError, match="keeps 1d, so these samples would be erased at once"):
        store.append([batch([T0 + 1], AS_IMPORT)])
    assert store.span(LIVE.name)[0] == T0 + 2 * DAY
    [note] = store.append([batch([T0 + 1, T0 + 2 * DAY + 1], AS_IMPORT)]).notes
    assert "samples from before 2026-01-03T00:00:00Z will be erased" in note
    assert store.append([batch([T0 + 2 * DAY + 2], AS_IMPORT)]).notes == ()


def test_an_old_import_into_a_young_pool_is_warned_of_until_the_pool_is_deleted(store):
    store.enforce_retention(LIVE.name, DAY, T0)
    store.append([batch([T0])])
    assert len(store.append([batch([T0 - 2 * DAY], AS_IMPORT)]).notes) == 1
    store.delete_pool(LIVE.name)
    store.append([batch([T0])])
    assert store.append([batch([T0 - 2 * DAY], AS_IMPORT)]).notes == ()
