"""What every History promises, on memory, SQLite and PostgreSQL."""

import math
import pickle

import numpy as np
import pytest

from caraway.condor.ads.ad import Expression
from caraway.model.records import Batch, Event, LatestAd, Poll, PoolInfo, Sample
from caraway.store.memory import MemoryHistory
from tests.caraway.store.records import DAY, IMPORTED, LIVE, T0, batch, expected, one, read


@pytest.mark.parametrize("pool", ["nowhere", "nul\0 and \ud800"])
def test_an_unknown_pool_reads_as_empty(history, pool):
    history.append([batch([T0])])
    frame = history.read(pool, "schedd", "submit", ["Count"]).frame()
    assert (frame.shape, str(frame.index.dtype)) == ((0, 1), "datetime64[s, UTC]")
    assert history.names(pool, "schedd") == history.attributes(pool, "schedd") == []
    assert history.events(pool) == history.failures(pool) == []
    assert history.latest_ads(pool, "schedd") == []
    assert history.span(pool) is history.last_poll(pool) is None


def test_a_frame_has_the_columns_asked_for_with_gaps_as_nan(history):
    history.append([one(T0, A=1, B=2), one(T0 + 1, B=3), one(T0 + 2)])
    frame = history.read(LIVE.name, "schedd", "submit", ["B", "Unknown", "A"]).frame()
    assert list(frame.columns) == ["B", "Unknown", "A"]
    assert set(frame.dtypes) == {np.dtype("float64")}
    assert frame.index[1].isoformat() == "2026-01-01T00:00:01+00:00"
    gap = np.nan
    np.testing.assert_array_equal(frame, [[2, gap, 1], [3, gap, gap], [gap, gap, gap]])
    assert history.read(LIVE.name, "schedd", "submit", []).frame().shape == (3, 0)


def test_ranges_include_both_ends_and_a_lead_in_may_be_any_age(history):
    old, new = range(T0, T0 + 5000), range(T0 + 400 * DAY, T0 + 400 * DAY + 3)
    history.append([batch(old)])
    history.append([batch(new)])
    assert read(history, T0 + 4090, T0 + 4100) == expected(old[4090:4101])
    assert read(history, T0 + 4096, T0 + 4096, lead_in=True) == expected(old[4095:4097])
    assert read(history, new[0], lead_in=True) == expected([old[-1], *new])
    assert read(history, T0 + DAY, T0 + 2 * DAY, lead_in=True) == expected([old[-1]])
    assert read(history, T0, T0, lead_in=True) == expected([T0])
    assert read(history, -(10**18), 10**18) == expected([*old, *new])


def test_a_later_value_replaces_an_earlier_one_and_a_gap_erases_nothing(history):
    history.append([one(T0, A=1, B=2, C=3)])
    history.append([one(T0, A=10, B=math.nan), one(T0, A=11, D=4)])
    assert read(history) == [(T0, {"A": 11, "B": 2, "C": 3, "D": 4})]


def test_names_and_spans(history):
    cycle = Sample("cycle", "cm", T0 + 90, {"Period": 20})
    history.append([batch([T0 + 10, T0 + 20], name="b"), batch([T0, T0 + 9], name="Z")])
    history.append([Batch(LIVE, [cycle])])
    assert history.names(LIVE.name, "schedd") == ["Z", "b"]
    assert history.names(LIVE.name, "schedd", T0 + 12, T0 + 13) == ["b"]
    assert history.names(LIVE.name, "schedd", end=T0) == ["Z"]
    assert history.attributes(LIVE.name, "cycle") == ["Period"]
    assert history.span(LIVE.name) == (T0, T0 + 90)
    assert history.span(LIVE.name, "schedd") == (T0, T0 + 20)
    assert history.span(LIVE.name, "schedd", "b") == (T0 + 10, T0 + 20)
    assert history.span(LIVE.name, name="cm") == (T0 + 90, T0 + 90)


def test_pools_keep_their_order_and_an_import_does_not_relabel_a_sampled_one(history):
    renamed = LIVE._replace(label="Renamed", config_lines="A = 1")
    history.append([Batch(IMPORTED), Batch(LIVE)])
    history.append([Batch(renamed)])
    history.append([Batch(PoolInfo(LIVE.name, "imported", "From a file"))])
    assert history.pools() == [IMPORTED, renamed]


def test_events_come_once_in_time_order(history):
    late, early = Event("schedd", "a", T0 + 5, "restart"), Event("schedd", "z", T0, "reconfig")
    history.append([Batch(LIVE, events=[late, early, late])])
    history.append([Batch(LIVE, events=[late])])
    assert history.events(LIVE.name) == [early, late]
    assert history.events(LIVE.name, T0 + 1, T0 + 5) == [late]


def test_a_later_poll_in_the_same_second_replaces_the_outcome(history):
    refused, good = Poll(T0, False, 0.5, "refused"), Poll(T0 + 1, True, 0.25, "failed over")
    history.append([Batch(LIVE, polls=[refused, Poll(T0 + 1, False, 5.0, "hung")])])
    history.append([Batch(LIVE, polls=[good])])
    assert history.failures(LIVE.name) == [refused]
    assert history.failures(LIVE.name, T0 + 1) == []
    assert history.last_poll(LIVE.name) == good


def _present(pool, time):
    ad = {"Time": time}
    ads = [LatestAd("schedd", "submit", time, ad)]
    return Batch(pool, polls=[Poll(time, True, 0.0)], ads=ads)


@pytest.mark.parametrize(("pool", "winner"), [(IMPORTED, T0 + 365 * DAY), (LIVE, T0)])
def test_an_older_file_is_not_the_latest_but_a_poll_after_a_clock_step_is(history, pool, winner):
    history.append([_present(pool, T0 + 365 * DAY)])
    history.append([_present(pool, T0)])
    assert history.last_poll(pool.name).time == winner
    assert [ad.time for ad in history.latest_ads(pool.name, "schedd")] == [winner]


def test_an_ad_is_kept_whole(history):
    ad = {
        "Text": 'é "x"\0\ud800',
        "Flag": True,
        "Whole": 2**70,
        "Real": 1.0,
        "Endless": math.inf,
        "Undefined": None,
        "text": Expression("A > 1"),
    }
    history.append([Batch(LIVE, ads=[LatestAd("schedd", "submit", T0, ad)])])
    [latest] = history.latest_ads(LIVE.name, "schedd")
    assert repr(latest.ad) == repr(ad)


def test_an_ad_is_hidden_from_when_its_name_goes_until_it_is_back(history):
    def listed_after(*, events=(), ads=()):
        history.append([Batch(LIVE, events=list(events), ads=list(ads))])
        return [ad.name for ad in history.latest_ads(LIVE.name, "schedd")]

    assert listed_after(ads=[LatestAd("schedd", name, T0, {}) for name in "ba"]) == ["a", "b"]
    assert listed_after(events=[Event("submitter", "a", T0 + 1, "gone")]) == ["a", "b"]
    assert listed_after(events=[Event("schedd", name, T0 + 9, "gone") for name in "ab"]) == []
    assert listed_after(events=[Event("schedd", "a", T0 + 20, "appeared")]) == ["a"]
    assert listed_after(ads=[LatestAd("schedd", "b", T0 + 30, {})]) == ["a", "b"]


def test_names_stay_text(history):
    name = "x'); DROP TABLE caraway_pools; -- %s :a \\ 日本"
    pool = PoolInfo(name, "imported", name)
    history.append([batch([T0], pool, name, lambda _: {name: 1})])
    assert history.pools() == [pool]
    assert read(history, pool=pool, name=name) == [(T0, {name: 1})]


def test_memory_histories_merge_and_pickle_small():
    ours, theirs = MemoryHistory(), MemoryHistory()
    ours.append([one(T0, Count=-1, Extra=5)])
    theirs.append([batch(range(T0, T0 + 3)), Batch(LIVE, ads=_present(LIVE, T0).ads)])
    zeros = dict.fromkeys((f"Zero{n}" for n in range(100)), 0)
    theirs.append([batch(range(T0, T0 + 3000), IMPORTED, values=lambda _: zeros)])
    pickled = pickle.dumps(theirs)
    ours.merge(pickle.loads(pickled))
    assert len(pickled) < 3000 * 100 * 8 / 20
    assert ours.pools() == [LIVE, IMPORTED]
    assert read(ours)[0] == (T0, {"Count": 0, "Real": T0 / 7, "Extra": 5})
    assert read(ours, T0 + 2999, pool=IMPORTED) == [(T0 + 2999, zeros)]
    assert ours.latest_ads(LIVE.name, "schedd") == _present(LIVE, T0).ads
    with pytest.raises(ValueError, match="only a Store holds polls"):
        ours.append([_present(LIVE, T0)])
