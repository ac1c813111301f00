import pytest

from caraway.condor.ads.ad import Expression
from caraway.errors import InputError
from caraway.ingest import normaliser
from caraway.ingest.normaliser import Normaliser
from caraway.model.records import Batch, Event, PoolInfo, Sample
from caraway.store.memory import MemoryHistory

POOL = PoolInfo("cm", "live", "cm")
T = 1_800_000_000


def schedd(time, started=T - 1000, **more):
    ad = {"MyType": "Scheduler", "Name": "ap", "LastHeardFrom": time, "DaemonStartTime": started}
    return ad | more


def slot(name, state, cpus=1, **more):
    return {"MyType": "Machine", "Name": name, "State": state, "Cpus": cpus} | more


def normalise(*polls, complete=(), into=None):
    """Each poll is a list of ads. They are made 15 s apart, from T."""
    batch, into = Batch(POOL), into or Normaliser(POOL)
    for index, ads in enumerate(polls):
        into.add(batch, ads, T + 15 * index, complete)
    return batch


def happenings(batch):
    return [(event.what, event.time - T) for event in batch.events]


@pytest.mark.parametrize(
    ("clocks", "time"),
    [
        ({"LastHeardFrom": T - 1, "MyCurrentTime": T - 8 * 86400}, T - 1),
        ({"LastHeardFrom": None, "MyCurrentTime": T - 2}, T - 2),
        ({"LastHeardFrom": 0}, T),
        ({}, T),
    ],
)
def test_the_time_is_the_ads_own(clocks, time):
    (sample,) = normalise([{"MyType": "Collector", "Name": "cm"} | clocks]).samples
    assert sample.time == time


def test_only_numbers_become_values():
    ad = schedd(
        T,
        Count=3,
        Rate=0.5,
        Flag=True,
        Undefined=None,
        Curb=Expression("Rate > 0.98"),
        Version="25",
        Infinite=float("inf"),
    )
    (sample,) = normalise([ad]).samples
    expected = {"LastHeardFrom": T, "DaemonStartTime": T - 1000, "Count": 3, "Rate": 0.5, "Flag": 1}
    assert sample == Sample("schedd", "ap", T, expected)


def test_histograms_are_stored_as_buckets_and_other_lists_are_not():
    (sample,) = normalise([schedd(T, JobsCompletedSizes="0, 3, 1", Ports="1, 2")]).samples
    assert {name: value for name, value in sample.values.items() if "_" in name} == {
        "JobsCompletedSizes_0": 0,
        "JobsCompletedSizes_1": 3,
        "JobsCompletedSizes_2": 1,
    }


def test_samples_can_be_narrowed_while_the_latest_ad_stays_whole():
    ad = schedd(T, JobsStarted=4, JobsExited=2, JobsCompletedSizes="7, 3")
    narrow = Normaliser(POOL, frozenset({"JobsStarted", "JobsCompletedSizes_1", "Absent"}))
    batch = normalise([ad], into=narrow)
    assert batch.samples[0].values.keys() == {
        "JobsStarted",
        "JobsCompletedSizes_0",
        "JobsCompletedSizes_1",
    }
    assert batch.ads[0].ad == ad


def test_one_user_on_two_schedds_or_negotiators_is_two_series():
    ads = [
        {"MyType": "Submitter", "Name": "a.b@x", "ScheddName": "ap1"},
        {"MyType": "Submitter", "Name": "a.b@x", "ScheddName": "ap2"},
        {"MyType": "Accounting", "Name": "a.b@x", "NegotiatorName": "n1"},
        {"MyType": "Accounting", "Name": "a.b@x"},
        {"MyType": "DaemonMaster", "Name": "ap1"},
    ]
    names = [sample.name for sample in normalise(ads).samples]
    assert names == ["a.b@x/ap1", "a.b@x/ap2", "a.b@x/n1", "a.b@x"]


def test_five_polls_of_one_ad_are_one_sample():
    assert len(normalise(*([schedd(T)] for _ in range(5))).samples) == 1


def test_another_collectors_copy_of_an_ad_is_no_new_sample():
    first = schedd(T, MyCurrentTime=T, UpdateSequenceNumber=7)
    copy = first | {"LastHeardFrom": T + 1}
    asked_directly = first | {"LastHeardFrom": T + 2, "MyCurrentTime": T + 2}
    batch = normalise([first], [copy], [asked_directly])
    assert [sample.time for sample in batch.samples] == [T, T + 2]


def test_a_changed_ad_in_the_same_second_is_passed_on_to_replace_the_first():
    batch = normalise([schedd(T, JobsStarted=1)], [schedd(T, JobsStarted=2)])
    assert [sample.values["JobsStarted"] for sample in batch.samples] == [1, 2]
    assert [latest.ad["JobsStarted"] for latest in batch.ads] == [2]


def test_the_latest_ad_is_the_newest_not_the_last_read():
    assert [latest.time for latest in normalise([schedd(T + 9), schedd(T)]).ads] == [T + 9]


def test_restarts_and_reconfigs_are_marked_when_they_happened():
    batch = normalise(
        [schedd(T, DaemonLastReconfigTime=T - 1000)],
        [schedd(T + 15, DaemonLastReconfigTime=T + 7)],
        [schedd(T + 30, started=T + 22, DaemonLastReconfigTime=T + 23)],
    )
    assert happenings(batch) == [("reconfig", 7), ("restart", 22)]


def test_a_restart_is_found_in_ads_that_come_out_of_order():
    batch = normalise([schedd(T + 30, started=T + 22)], [schedd(T)])
    assert happenings(batch) == [("restart", 22)]


def test_a_daemon_that_leaves_and_returns_has_restarted():
    batch = normalise([schedd(T)], [], [], [schedd(T + 41, started=T + 40)], complete=["schedd"])
    assert happenings(batch) == [("appeared", 0), ("gone", 15), ("appeared", 45), ("restart", 40)]


def test_nothing_has_gone_from_a_reply_that_did_not_cover_its_kind():
    assert normalise([schedd(T)], [], complete=["submitter"]).events == []


@pytest.mark.parametrize("left_first", [False, True])
def test_a_restart_while_nobody_was_sampling_is_noticed(left_first):
    history = MemoryHistory()
    history.append([normalise([schedd(T)], *[[]] * left_first, complete=["schedd"])])
    batch = normalise([schedd(T + 99, started=T + 50)], into=Normaliser.resume(POOL, history))
    assert batch.events == [Event("schedd", "ap", T + 50, "restart")]


def test_a_departure_while_nobody_was_sampling_is_noticed():
    history = MemoryHistory()
    history.append([normalise([schedd(T - 99)])])
    batch = normalise([], complete=["schedd"], into=Normaliser.resume(POOL, history))
    assert happenings(batch) == [("gone", 0)]


@pytest.mark.parametrize(
    "name",
    [
        "ClaimId",
        "claimids",
        "ClaimIdList",
        "ChildClaimIds",
        "Capability",
        "TransferKey",
        "_condor_PrivRemoteAdminCapability",
        "SiteToken",
        "DbPassword",
    ],
)
def test_secrets_are_not_kept(name):
    ad = schedd(T, GPUs_Capability=8.6, **{name: "hush"})
    batch = normalise([ad, slot("s", "Claimed", **{name: Expression('{ "hush" }')})])
    assert "hush" not in repr(batch)
    assert batch.ads[0].ad["GPUs_Capability"] == 8.6
    assert ad[name] == "hush"


def cores(batch, state):
    return [(each.time - T, each.values["Cpus"]) for each in batch.samples if each.name == state]


def test_a_state_that_empties_counts_zero():
    batch = normalise([slot("a", "Drained", 8)], [slot("a", "Claimed", 8)])
    assert cores(batch, "Drained") == [(0, 8), (15, 0)]


def test_a_state_that_emptied_while_nobody_was_sampling_counts_zero():
    history = MemoryHistory()
    history.append([normalise([slot("a", "Drained", 8)])])
    batch = normalise([slot("a", "Claimed", 8)], into=Normaliser.resume(POOL, history))
    assert cores(batch, "Drained") == [(0, 0)]


def test_two_negotiators_on_one_machine_have_cycles_of_their_own():
    def negotiator(name, duration):
        cycle = {"Time0": T - 100, "End0": T - 100 + duration, "Duration0": duration}
        ad = {"MyType": "Negotiator", "Name": name, "Machine": "cm"}
        return ad | {f"LastNegotiationCycle{key}": value for key, value in cycle.items()}

    samples = normalise([negotiator("cm", 84), negotiator("gpus@cm", 34)]).samples
    durations = {each.name: each.values["Duration"] for each in samples if each.kind == "cycle"}
    assert durations == {"cm": 84, "gpus@cm": 34}


def test_a_reply_with_no_slots_is_a_gap_not_zero():
    batch = normalise([slot("a", "Claimed", 8)], [], complete=["slots"])
    assert cores(batch, "Claimed") == [(0, 8)]
    assert Event("slots", "Claimed", T + 15, "gone") in batch.events


@pytest.mark.parametrize("name", [None, "", 7, "a\nb", "x" * 501])
def test_an_ad_needs_a_usable_name(name):
    with pytest.raises(InputError, match=r"no Name|is not a name"):
        normalise([schedd(T, Name=name)])


def test_too_many_names_refuse_an_import(monkeypatch):
    monkeypatch.setattr(normaliser, "MAX_NAMES_PER_KIND", 2)
    pool = PoolInfo("p", "imported", "p")
    with pytest.raises(InputError, match="limit of 2 schedd names"):
        Normaliser(pool).add(Batch(pool), [schedd(T, Name=name) for name in "abc"], T)


def test_daemons_that_have_gone_make_room_for_new_ones(monkeypatch):
    monkeypatch.setattr(normaliser, "MAX_NAMES_PER_KIND", 2)
    pool = PoolInfo("p", "live", "p")
    sampler, batch = Normaliser(pool), Batch(pool)
    for step, names in enumerate(["ab", "c", "c", "c"]):
        ads = [schedd(T + step, Name=name, DaemonStartTime=T + step // 3) for name in names]
        sampler.add(batch, ads, T + step, ["schedd"])
    assert [sample.name for sample in batch.samples] == list("abccc")
    assert [event.name for event in batch.events if event.what == "restart"] == ["c"]
