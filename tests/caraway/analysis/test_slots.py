from math import isnan

import pytest

from caraway.analysis.machines import states
from caraway.condor.ads.ad import Expression
from caraway.condor.ads.reader import read_ads

NOW = 1000


def machines(ads):
    return states.machine_rows(ads, NOW)


def state_totals(ads):
    return states.state_totals(list(ads), NOW)


def stranded(ads, floor):
    return sum(row["stranded_cpus"] for row in states.machine_rows(ads, NOW, floor))


def slot(machine, state, cpus, memory, **more):
    return {"Machine": machine, "State": state, "Cpus": cpus, "Memory": memory, **more}


ADS = [
    slot("a", "Unclaimed", 6, 200, PartitionableSlot=True, TotalCpus=8),
    slot("a", "Claimed", 2, 7800, SlotType="Dynamic", TotalCpus=8, GPUs=1),
    slot("b", "Unclaimed", 0, 4000, SlotType="Partitionable", TotalCpus=4),
    slot("b", "Claimed", 4, 4000, SlotType="Dynamic", TotalCpus=4),
    slot("c", "Unclaimed", 1, 200, SlotType="Static"),
    slot("c", "Drained", 1, 200, SlotType="Static"),
]


def test_each_core_is_counted_once_in_its_state():
    assert state_totals(ADS) == {
        "Claimed": {"Slots": 2, "Cpus": 6, "Memory": 11800, "GPUs": 1, "StrandedCpus": 0},
        "Unclaimed": {"Slots": 2, "Cpus": 7, "Memory": 4400, "GPUs": 0, "StrandedCpus": 6},
        "Drained": {"Slots": 1, "Cpus": 1, "Memory": 200, "GPUs": 0, "StrandedCpus": 0},
    }


def test_the_memory_floor_decides_what_is_stranded():
    assert [stranded(ADS, floor) for floor in (200, 201)] == [0, 6]


def test_backfill_slots_do_not_double_the_cores():
    backfill = slot("a", "Unclaimed", 6, 200, PartitionableSlot=True, BackfillSlot=True)
    assert state_totals([*ADS, backfill]) == state_totals(ADS)


@pytest.mark.parametrize(("borrowed", "backfill", "free"), [(2, 2, 4), (6, 6, 0), (8, 6, 0)])
def test_what_backfill_jobs_hold_is_taken_from_the_free_cores(borrowed, backfill, free):
    job = slot("a", "Claimed", borrowed, 100, SlotType="Dynamic", BackfillSlot=True)
    [row, *_] = machines([*ADS, job])
    assert (row["cpus"], row["claimed_cpus"], row["free_cpus"]) == (8, 2, free)
    assert state_totals([*ADS, job])["Backfill"]["Cpus"] == backfill


def test_memory_that_is_no_number_is_a_gap_and_strands_nothing():
    ads = [slot("a", "Unclaimed", 4, m, PartitionableSlot=True) for m in (None, Expression("x"))]
    free = state_totals(ads)["Unclaimed"]
    assert (free["Cpus"], free["StrandedCpus"]) == (8, 0)
    assert isnan(free["Memory"])
    assert state_totals([*ads, slot("b", "Unclaimed", 1, 200)])["Unclaimed"]["Memory"] == 200


def test_a_state_that_htcondor_does_not_have_is_unknown():
    totals = state_totals(slot("a", state, 1, 1) for state in ("", "x" * 5000, None, 3, "OWNER"))
    assert (totals["Unknown"]["Cpus"], totals["Owner"]["Cpus"]) == (4, 1)


def test_machines_gather_their_slots():
    keys = ("machine", "cpus", "claimed_cpus", "free_cpus", "stranded_cpus", "free_memory")
    assert [[row[key] for key in keys] for row in machines(reversed(ADS))] == [
        ["a", 8, 2, 6, 6, 200],
        ["b", 4, 4, 0, 0, 4000],
        ["c", 2, 0, 1, 0, 200],
    ]


def test_a_real_pool_has_242_cores_of_which_26_are_stranded(site_files):
    with (site_files / "ads" / "ospool-2026-any.ads").open("rb") as file:
        ads = [ad for ad, _ in read_ads("any", file) if ad["MyType"] == "Machine"]
    totals = state_totals(ads)
    assert sum(total["Cpus"] for total in totals.values()) == 242
    assert (totals["Claimed"]["Cpus"], totals["Unclaimed"]["Cpus"]) == (168, 74)
    assert totals["Unclaimed"]["StrandedCpus"] == 26
    assert stranded(ads, 256) == 0
    assert sum(row["cpus"] for row in machines(ads)) == 242


@pytest.mark.parametrize(
    ("start", "more", "usable"),
    [
        (True, {}, True),
        (None, {}, True),
        (False, {}, False),
        ("KeyboardIdle > 900 && (false)", {}, False),
        ('Owner == "alice"', {}, True),
        ("IsDraining =?= false", {}, True),
        ("time() < GLIDEIN_ToRetire && Owner =!= undefined", {"GLIDEIN_ToRetire": 999}, False),
        ("time() < GLIDEIN_ToRetire", {"GLIDEIN_ToRetire": 1001}, True),
        ("TARGET.RequestGpus > 0", {"GPUs": 0}, False),
        ("TARGET.RequestGPUs > 0", {}, False),
        ("(true && (CurrentTime < GLIDEIN_ToRetire))", {"GLIDEIN_ToRetire": 999}, False),
        ("random(2) == 5 - 4", {}, True),
        ("TARGET.RequestGPUs > 0", {"GPUs": 1}, True),
        ("RequestGPUs =?= undefined", {"GPUs": 0}, True),
        ("TARGET.RequestGPUs > 0 || RoomForCpuJobs =?= true", {"GPUs": 0}, True),
        ("((", {}, True),
        ('node_is_healthy && Owner != "x"', {"NODE_IS_HEALTHY": False}, False),
    ],
)
def test_a_slot_is_unusable_only_if_start_is_surely_false_for_every_job(start, more, usable):
    start = Expression(start) if isinstance(start, str) else start
    totals = state_totals([slot("a", "Unclaimed", 4, 8000, Start=start, **more)])
    assert totals["Unclaimed"]["Cpus"] == (4 if usable else 0)
    assert sum(total["Cpus"] for total in totals.values()) == 4


def test_a_full_machine_that_is_being_drained_says_so():
    ads = [slot("a", "Drained", 0, 0, PartitionableSlot=True), slot("a", "Claimed", 4, 8000)]
    assert machines(ads)[0]["state"] == "Claimed, Drained"
