import pytest

from caraway.errors import InputError
from tests.caraway.twin.pools import START, STATIC, ad_at, cycle, cycles, make_pool, rows

STEADY = rows(*(f"{second * 3 + 0.5},alice,1,2" for second in range(200)))


def lasting(seconds):
    return f"NUM_CPUS = 1\nSIM_CYCLE_COST_SLOT = {seconds}\n"


def starts(pool, until):
    return [each["Time"] - START for each in cycles(pool, until)]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (lasting(10), [0, 60, 120, 180]),
        (lasting(50), [0, 60, 130]),
        (lasting(30) + "NEGOTIATOR_INTERVAL = 5", [0, 20, 70, 120, 170]),
        (
            "NEGOTIATOR_INTERVAL=1\nNEGOTIATOR_CYCLE_DELAY=0\nNEGOTIATOR_MIN_INTERVAL=90",
            [0, 90, 180],
        ),
    ],
)
def test_the_interval_runs_from_start_to_start_but_the_delay_from_the_end(config, expected):
    assert starts(make_pool(config), 205) == expected


@pytest.mark.parametrize("workload", ["", STEADY])
def test_an_interval_of_5_gives_a_cycle_every_20_seconds(workload):
    events = [(time, "reschedule") for time in range(1, 100, 4)]
    pool = make_pool(STATIC + "NEGOTIATOR_INTERVAL = 5", workload, events)
    assert starts(pool, 105) == [0, 20, 40, 60, 80, 100]


def test_a_submission_starts_a_cycle_once_the_delay_is_over():
    assert starts(make_pool("", rows("33,a,1,5")), 100) == [0, 33, 93]


def test_a_reschedule_during_a_cycle_starts_the_next_once_the_delay_is_over():
    """As real daemons did, with a shared port and with UDP, in cycles of 4 and 8 s."""
    assert starts(make_pool(lasting(10), events=[(65, "reschedule")]), 140) == [0, 60, 90]


def test_the_pool_collector_sees_three_cycles_in_five():
    pool = make_pool()
    seen = set()
    for second in range(0, 901, 30):
        ad = ad_at(pool, second, "negotiator", "collector")
        seen.update(value for name, value in ad.items() if "CycleTime" in name)
    assert len([time for time in seen if time > START + 240]) == 6


@pytest.mark.parametrize("length", [1, 3, 10])
@pytest.mark.parametrize("exact", [False, True])
def test_the_oldest_period_is_true_only_with_the_remedy(length, exact):
    config = f"NEGOTIATION_CYCLE_STATS_LENGTH = {length}\nSIM_EXACT_CYCLE_PERIOD = {exact}"
    ad = ad_at(make_pool(config), 700, "negotiator")
    periods = [cycle(ad, index)["Period"] for index in range(length)]
    assert periods == [60] * (length - 1) + [60 if exact else 0]
    assert not cycle(ad, length)


@pytest.mark.parametrize("length", [1, 3, 10])
def test_the_remedy_shows_no_zero_while_the_ring_fills(length):
    pool = make_pool(f"NEGOTIATION_CYCLE_STATS_LENGTH = {length}\nSIM_EXACT_CYCLE_PERIOD = true")
    ads = [ad_at(pool, second, "negotiator") for second in range(1, 700, 60)]
    periods = {cycle(ad, index).get("Period") for ad in ads for index in range(length)}
    assert periods == {None, 60}


def test_an_adaptive_interval_shortens_waits_in_a_small_pool():
    def median_wait(config):
        pool = make_pool(STATIC + "NUM_CPUS = 20\nNEGOTIATOR_INTERVAL = 5\n" + config, STEADY)
        pool.advance(600)
        return pool.outcome().wait_median

    assert median_wait("SIM_ADAPTIVE_INTERVAL = true") < median_wait("") / 2


@pytest.mark.parametrize(("duration", "settled"), [(0.01, 2), (6, 60), (40, 120)])
def test_an_adaptive_period_follows_the_load_between_its_bounds(duration, settled):
    config = lasting(duration) + "SIM_ADAPTIVE_INTERVAL = true\nSIM_ADAPTIVE_INTERVAL_MAX = 120"
    periods = [each["Period"] for each in cycles(make_pool(config), 1000)][2:]
    assert periods == sorted(periods)
    assert periods[-1] == settled


def test_adaptive_bounds_must_be_in_order():
    with pytest.raises(InputError, match=r"pool.conf:2: SIM_ADAPTIVE_INTERVAL_MAX = 1"):
        make_pool("SIM_ADAPTIVE_INTERVAL = true\nSIM_ADAPTIVE_INTERVAL_MAX = 1")


def last_cycle(config="", machines=2000, submitters=10, sizes=10):
    lines = (f"1,u{u},1000,9999,{100 + s}" for u in range(submitters) for s in range(sizes))
    config = f"SIM_MACHINES = {machines}\nNUM_CPUS = 1\n{config}"
    return cycle(ad_at(make_pool(config, rows(*lines, columns="memory")), 139, "negotiator"))


def test_a_cycle_grows_with_slots_submitters_and_autoclusters():
    def seconds(**size):
        found = last_cycle(**size)
        assert sum(found[f"Phase{n}Duration"] for n in (1, 2, 3, 4)) == found["Duration"]
        return sum(found[f"Phase{n}CpuTime"] for n in (1, 2, 3, 4))

    usual = seconds()
    for larger in ({"machines": 6000}, {"submitters": 30}, {"sizes": 30}):
        assert seconds(**larger) > 1.5 * usual


def test_time_limits_cut_a_cycle_short():
    slow = "SIM_CYCLE_COST_REQUEST = 1\nNEGOTIATOR_MAX_TIME_PER_SUBMITTER = 4\n"
    found = last_cycle(slow + "NEGOTIATOR_MAX_TIME_PER_SCHEDD = 10")
    assert found["Duration"] == pytest.approx(11, abs=1)
    assert found["ActiveSubmitterCount"] == 3
    assert found["ScheddsOutOfTime"] == "schedd@submit1.sim.example.org"
    assert found["SubmittersOutOfTime"].count("@") == 2


def test_idle_jobs_count_once_for_a_name_on_two_schedds():
    pool = make_pool("SIM_SCHEDDS = 2", rows("1,a,30,99,1", "1,a,50,99,2", columns="Schedd"))
    assert cycle(ad_at(pool, 21, "negotiator"))["NumIdleJobs"] == 30


def test_a_schedd_that_is_down_fails_its_submitters():
    pool = make_pool("", rows("1,a,5,99"), events=[(15, "restart")])
    found = cycle(ad_at(pool, 21, "negotiator"))
    assert (found["SubmittersFailed"], found["Matches"]) == ("a@example.org", 0)
