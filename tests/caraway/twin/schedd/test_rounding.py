import pytest

from caraway.errors import InputError
from tests.caraway.twin.pools import make_pool, rows

TWO_RUNS = "SCHEDD_ROUND_ATTR_CommittedTime = 2\nSIM_EVICT_AFTER = 130\n"
SEPARATELY = "\nSIM_ROUND_SEPARATELY = true"


def only_job(config, workload, seconds=2):
    pool = make_pool(config, workload)
    pool.advance(seconds)
    (job,) = pool.jobs()
    return pool, job


@pytest.mark.parametrize(
    ("rule", "value", "stored"),
    [
        ("25%", 6, 7),
        ("25%", 6.0, 7.5),
        ("25%", 1.1, 1.25),
        ("25%", 5001, 7500),
        ("25%", 500001, 750000),
        ("25%", -101, -100),
        ("2", 100.9, 100.0),
        ("2", -150, 0),
        ("0%", 101, 101),
    ],
)
def test_rules(rule, value, stored):
    _, job = only_job(f"schedd_round_attr_X = {rule}", rows(f"1,a,1,1,{value}", columns="x"))
    assert (job["x"], type(job["x"]), job["x_RAW"]) == (stored, type(stored), value)


@pytest.mark.parametrize(("rule", "value"), [("0", 101), ("", 101), ("2", "text")])
def test_what_is_left_alone(rule, value):
    config = f"SCHEDD_ROUND_ATTR_DiskUsage = {rule}"
    _, job = only_job(config, rows(f"1,a,1,1,{value}", columns="DiskUsage"))
    assert job["DiskUsage"] == value
    assert "DiskUsage_RAW" not in job


@pytest.mark.parametrize("rule", ["10", "-1", "1001%", "2.5", "lots", "25 %"])
def test_a_rule_out_of_range_is_refused(rule):
    with pytest.raises(InputError, match=r"pool.conf:1: SCHEDD_ROUND_ATTR_x = .*0 to 9"):
        make_pool(f"SCHEDD_ROUND_ATTR_x = {rule}")


def test_a_rounded_sum_compounds_its_error():
    pool, job = only_job(TWO_RUNS, rows("1,a,1,260"), 400)
    assert (job["CommittedTime"], job["CommittedTime_RAW"]) == (400, 330)
    assert (job["NumCkpts"], job["NumCkpts_RAW"]) == (10_000, 1)
    assert pool.outcome().goodput == pytest.approx(400 / 260)


def test_rounding_separately_keeps_the_sum_true():
    pool, job = only_job(TWO_RUNS + SEPARATELY, rows("1,a,1,260"), 400)
    assert (job["CommittedTime"], job["CommittedTime_ROUNDED"]) == (260, 300)
    assert "CommittedTime_RAW" not in job
    assert pool.outcome().goodput == 1


@pytest.mark.parametrize(
    ("remedy", "overstated"),
    [("", (400 / 260 - 1, 9999, 0.25, 1)), (SEPARATELY, (0, 0, 0, 0))],
)
def test_the_outcome_says_how_far_each_rounded_attribute_is_off(remedy, overstated):
    config = f"{TWO_RUNS}SCHEDD_ROUND_ATTR_X = 1{remedy}"
    pool, _ = only_job(config, rows("1,a,1,260,60,5,7", columns="ImageSize,X,Y"), 400)
    names = ("CommittedTime", "NumCkpts", "ImageSize", "X")
    assert pool.outcome().overstated == pytest.approx(dict(zip(names, overstated, strict=True)))


def test_rounded_wall_clock_time_understates_goodput():
    config = "SCHEDD_ROUND_ATTR_RemoteWallClockTime = 2\nSIM_EVICT_AFTER = 130"
    pool, job = only_job(config, rows("1,a,1,260"), 400)
    assert (job["RemoteWallClockTime"], job["RemoteWallClockTime_RAW"]) == (400, 330)
    assert pool.outcome().goodput == pytest.approx(260 / 400)


def test_checkpoints_are_read_back_unrounded():
    _, job = only_job("SIM_EVICT_AFTER = 10", rows("1,a,1,40"), 400)
    assert (job["NumCkpts"], job["NumCkpts_RAW"]) == (10_000, 3)


@pytest.mark.parametrize(
    ("change", "autoclusters"),
    [
        (SEPARATELY, 9),
        ("START = true", 1),
        ("START = true\nADD_SIGNIFICANT_ATTRIBUTES = imagesize", 9),
        ("REMOVE_SIGNIFICANT_ATTRIBUTES = ImageSize", 1),
        ("SIGNIFICANT_ATTRIBUTES = Rank", 1),
    ],
)
def test_only_significant_attributes_form_autoclusters(recordings, change, autoclusters):
    folder = recordings / "autoclusters-rounded"
    config = f"{(folder / 'pool.conf').read_text()}\n{change}"
    pool = make_pool(config, (folder / "workload.csv").read_text())
    pool.advance(21)
    assert pool.outcome().autoclusters == autoclusters


@pytest.mark.parametrize("remedy", ["", SEPARATELY])
def test_matching_sees_the_rounded_request(remedy):
    config = f"MEMORY = 1500\nSCHEDD_ROUND_ATTR_RequestMemory = 3{remedy}"
    pool, job = only_job(config, rows("1,a,1,1,1100", columns="memory"), 100)
    assert job["JobStatus"] == 1
    assert "2000 MiB can never run" in pool.notes[0]
