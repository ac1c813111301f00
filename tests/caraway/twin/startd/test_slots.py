import pytest

from caraway.errors import InputError
from tests.caraway.twin.pools import STATIC, ad_at, by_name, cycle, held, make_pool, rows


def shapes(pool):
    return [(ad["Cpus"], ad["Memory"], ad["SlotType"][0]) for ad in pool.poll("slots")]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("", [(4, 16384, "P")]),
        ("NUM_CPUS = 0\nMEMORY = 0", [(4, 16384, "P")]),
        (STATIC + "NUM_CPUS = 2\nMEMORY = 1000", [(1, 500, "S")] * 2),
        ("SIM_MACHINES = 2", [(4, 16384, "P")] * 2),
        ("SIM_MACHINE_SHAPES = 1x8, 2X2x1000", [(8, 32768, "P")] + [(2, 1000, "P")] * 2),
        (STATIC + "SIM_MACHINE_SHAPES = 1x2x1000", [(1, 500, "S")] * 2),
        ("SLOT_TYPE_1 = 1/2\nNUM_SLOTS_TYPE_1 = 2", [(2, 8192, "S")] * 2),
        # The next two are what a real startd made of these settings.
        ("NUM_CPUS = 12\nNUM_SLOTS = 3", [(4, 16384, "P")] * 3),
        (
            """
            NUM_CPUS = 16
            SLOT_TYPE_1 = cpus=2, memory=4096
            NUM_SLOTS_TYPE_1 = 2
            SLOT_TYPE_2 = cpus=8, memory=25%
            NUM_SLOTS_TYPE_2 = 1
            SLOT_TYPE_2_PARTITIONABLE = true
            SLOT_TYPE_3 = memory=1g
            NUM_SLOTS_TYPE_3 = 2
            """,
            [(2, 4096, "S")] * 2 + [(8, 16384, "P")] + [(2, 1024, "S")] * 2,
        ),
    ],
)
def test_machines_are_divided_into_slots(config, expected):
    pool = make_pool(config)
    assert shapes(pool) == expected


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("SIM_MACHINE_SHAPES = big", r"pool.conf:1: .*big.*COUNTxCORES"),
        ("SIM_MACHINES = 1000000", "4,000,000 cores; a pool may have at most 1,000,000"),
        ("SLOT_TYPE_1 = cpus=3\nNUM_SLOTS_TYPE_1 = 2", "pool.conf:2: the slots need 6 cores but"),
        ("SLOT_TYPE_1 = cpus=1/0\nNUM_SLOTS_TYPE_1 = 1", r"pool.conf:1: .*fractions"),
        ("NUM_SLOTS = 5", "pool.conf:1: the slots need 5 cores but a machine has 4"),
    ],
)
def test_impossible_machines_are_refused(config, message):
    with pytest.raises(InputError, match=message):
        make_pool(config)


def test_dynamic_slots_round_memory_up_and_give_it_back():
    pool = make_pool("MEMORY = 1000", rows("1,a,4,30,300", columns="memory"))
    pool.advance(21)
    assert shapes(pool) == [(2, 232, "P"), (1, 384, "D"), (1, 384, "D")]
    pool.advance(100)
    assert shapes(pool) == [(4, 1000, "P")]


def test_leftovers_of_several_slots_fill_side_by_side():
    pool = make_pool("SIM_MACHINES = 3", rows("1,a,5,99"))
    pool.advance(21)
    assert sorted(cpus for cpus, _, kind in shapes(pool) if kind == "P") == [2, 2, 3]


def test_without_leftovers_a_partitionable_slot_starts_one_job_a_cycle():
    pool = make_pool("CLAIM_PARTITIONABLE_LEFTOVERS = false", rows("1,a,9,999"))
    assert [ad_at(pool, time)["JobsStarted"] for time in (21, 81, 141)] == [1, 2, 3]


def test_the_smallest_slot_that_fits_is_chosen():
    config = "SIM_MACHINE_SHAPES = 1x16, 1x2, 1x4"
    pool = make_pool(config, rows("1,a,1,99,3", columns="cpus"))
    pool.advance(21)
    assert [ad["TotalCpus"] for ad in pool.poll("slots") if ad["State"] == "Claimed"] == [4]


def test_slot_weight_is_what_a_submitter_is_charged():
    pool = make_pool(STATIC + "SLOT_WEIGHT = Memory / 1024", rows("1,a,2,999"))
    pool.advance(81)
    assert by_name(pool, "accounting", "WeightedAccumulatedUsage")["a"] == 2 * 4 * 60


def test_start_chooses_jobs():
    config = "SIM_MACHINE_SHAPES = 1x2, 1x8\nSTART = TotalCpus < 4 || TARGET.Big =?= true"
    pool = make_pool(config, rows("1,small,9,999,false", "1,big,1,999,true", columns="Big"))
    pool.advance(200)
    assert held(pool)["big"] == 1
    assert held(pool)["small"] <= 2


def test_a_jobs_requirements_choose_slots():
    jobs = """once count=9 runtime=1h +Requirements='TARGET.TotalCpus == 8'"""
    pool = make_pool(STATIC + "SIM_MACHINE_SHAPES = 1x2, 1x8", jobs)
    pool.advance(200)
    assert [ad["TotalCpus"] for ad in pool.poll("slots") if ad["State"] == "Claimed"] == [8] * 8


def test_a_job_that_can_never_run_is_named_once_and_blocks_no_other():
    pool = make_pool("", rows("1,a,1,9,64", "2,a,1,9,64", "3,a,1,9,1", columns="cpus"))
    assert ad_at(pool, 100)["JobsCompleted"] == 1
    assert cycle(ad_at(pool, 100, "negotiator"))["Rejections"] == 1
    (note,) = pool.notes
    assert note.startswith("workload.csv:2: jobs of 64 cores and 128 MiB can never run")


def test_notes_are_bounded():
    pool = make_pool("", rows(*(f"1,a,1,9,{cpus}" for cpus in range(5, 500)), columns="cpus"))
    pool.advance(2)
    assert pool.notes[50:] == ["only the first 50 notes are shown"]


def test_start_is_left_out_of_a_central_managers_config():
    pool = make_pool("DAEMON_LIST = MASTER, NEGOTIATOR\nSTART = False", rows("1,a,1,9"))
    assert ad_at(pool, 60)["JobsCompleted"] == 1
    assert pool.notes == ["pool.conf:2: START is left out, as DAEMON_LIST runs no startd here"]


def test_a_slot_ad_is_the_same_object_until_it_changes_or_is_refreshed():
    pool = make_pool(STATIC, rows("1,a,1,999"))
    before = pool.poll("slots")
    pool.advance(30)
    assert [a is b for a, b in zip(before, pool.poll("slots"), strict=True)] == [0, 1, 1, 1]
    pool.advance(301)
    assert {ad["LastHeardFrom"] - before[0]["LastHeardFrom"] for ad in pool.poll("slots")} == {300}


def test_a_job_that_fits_only_leftovers_runs_and_starves_no_later_job():
    jobs = """once runtime=1h submitter=a
        once runtime=5 submitter=a +Requirements='TARGET.Cpus < 4'
        once runtime=5 submitter=a start=100"""
    pool = make_pool("", jobs)
    assert ad_at(pool, 200)["JobsCompleted"] == 2
    assert pool.notes == []


@pytest.mark.parametrize("resource", ["mics=1", "cuda=1", "rdma=2"])
def test_a_custom_resource_is_not_taken_for_cores_or_memory(resource):
    pool = make_pool(f"SLOT_TYPE_1 = cpus=4, memory=8192, {resource}\nNUM_SLOTS_TYPE_1 = 1")
    assert shapes(pool) == [(4, 8192, "S")]


def test_of_equal_partitionable_slots_the_one_with_the_lowest_id_is_taken():
    config = "NUM_CPUS = 6\nSLOT_TYPE_1 = cpus=2\nNUM_SLOTS_TYPE_1 = 3\n"
    jobs = rows("1,a,1,30,2", "1,a,1,50,2", "1,a,1,40,2", "200,a,1,50,1", columns="cpus")
    pool = make_pool(f"{config}SLOT_TYPE_1_PARTITIONABLE = true", jobs)
    pool.advance(210)
    [claimed] = [ad["Name"] for ad in pool.poll("slots") if ad["State"] == "Claimed"]
    assert claimed.startswith("slot1_")


def test_backfill_slots_take_no_cores_of_their_own():
    types = "".join(f"use FEATURE : PartitionableSlot({number})\n" for number in (1, 2))
    pool = make_pool(f"NUM_CPUS = 8\n{types}SLOT_TYPE_2_BACKFILL = true")
    assert shapes(pool) == [(8, 32768, "P")]
    assert "backfill slots are left out" in " ".join(pool.notes)
