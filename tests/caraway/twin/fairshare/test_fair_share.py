import pytest

from caraway.errors import InputError
from tests.caraway.twin.pools import START, STATIC, ad_at, by_name, cycle, held, make_pool, rows

LONG = 1_000_000


def after(seconds, slots, config, demand, **inputs):
    jobs = rows(*(f"1,{name},{count},{LONG}" for name, count in demand.items()))
    pool = make_pool(f"{STATIC}NUM_CPUS = {slots}\n{config}", jobs, **inputs)
    pool.advance(seconds)
    return pool


def factors(pool):
    ad = pool.userprio()
    numbers = range(1, ad["NumSubmittors"] + 1)
    users = (n for n in numbers if not ad[f"IsAccountingGroup{n}"])
    return {ad[f"Name{n}"].partition("@")[0]: ad[f"PriorityFactor{n}"] for n in users}


def test_shares_are_inverse_to_priority():
    pool = after(21, 100, "", {"a": 100, "b": 100}, setfactors=(("a", 1), ("b", 4)))
    assert held(pool) == {"a": 80, "b": 20}


def test_fractions_leave_a_slot_idle_until_the_next_cycle():
    pool = after(21, 10, "", {"a": 50, "b": 50}, setfactors=(("b", 2000),))
    found = cycle(ad_at(pool, 21, "negotiator"))
    assert held(pool) == {"a": 6, "b": 3}
    assert (found["PieSpins"], found["NumJobsConsidered"], found["Rejections"]) == (2, 11, 2)
    pool.advance(81)
    assert held(pool) == {"a": 7, "b": 3}


def test_what_one_submitter_leaves_goes_to_the_other():
    assert held(after(21, 10, "", {"a": 2, "b": 50})) == {"a": 2, "b": 8}


def test_at_equal_priority_the_more_starved_goes_first():
    jobs = rows(*(f"{row},{LONG}" for row in ("1,a,1", "1,c,4", "50,a,5", "50,b,5")))
    config = f"{STATIC}NUM_CPUS = 6\nPRIORITY_HALFLIFE = 1e12"
    pool = make_pool(config, jobs, setfactors=(("c", 1e6),))
    pool.advance(51)
    assert held(pool) == {"a": 1, "b": 1, "c": 4}


def test_at_equal_priority_and_starvation_the_older_ad_goes_first():
    jobs = rows(f"1,a,1,{LONG}", f"2,b,1,{LONG}", f"15,a,1,{LONG}")
    pool = make_pool("NUM_CPUS = 1\nSIM_SCHEDDS = 2", jobs)
    pool.advance(21)
    assert held(pool) == {"b": 1}


def test_a_submitter_whose_group_filled_up_gets_its_turn_when_the_limit_rises():
    config = """
        GROUP_NAMES = g
        GROUP_QUOTA_g = 2
        GROUP_ACCEPT_SURPLUS = true
        GROUP_QUOTA_ROUND_ROBIN_RATE = 1
        NEGOTIATOR_CONSIDER_PREEMPTION = false
    """
    assert held(after(21, 2, config, {"g.x": 9, "g.y": 9})) == {"g.x": 1, "g.y": 1}


def test_ten_slots_for_an_hour():
    pool = after(3621, 10, "", {"a": 10})
    assert by_name(pool, "accounting", "Priority")["a"] == pytest.approx(770.45, abs=0.01)
    assert by_name(pool, "accounting", "AccumulatedUsage")["a"] == 36_000


def test_a_slot_is_charged_from_its_match_not_from_the_start_of_the_cycle():
    # The cycle at 20 s matches a slot at 25 s, and the next begins at 80 s.
    config = "SLOT_WEIGHT = 2\nSIM_CYCLE_COST_SLOT = 1.25\nPRIORITY_HALFLIFE = 60"
    _, ad = after(90, 4, config, {"a": 1}).poll("accounting")
    assert (ad["AccumulatedUsage"], ad["WeightedAccumulatedUsage"]) == (55, 110)
    assert ad["Priority"] == pytest.approx(1000 * (0.5 / 2 + 110 / 60 / 2))
    assert ad["BeginUsageTime"] == ad["LastUsageTime"] == START + 80


def test_factor_precedence():
    config = """
        GROUP_NAMES = g, g.sub
        GROUP_PRIO_FACTOR_g = 7
        ACCOUNTANT_LOCAL_DOMAIN = example.org
    """
    names = ("plain", "G.in", "g.sub.in", "g.set", "g.low", "nice-user.n", "far@other.example")
    setfactors = (("g.set", 5), ("g.low", 0.1))
    pool = after(21, 4, config, dict.fromkeys(names, 1), setfactors=setfactors)
    assert factors(pool) == {
        "plain": 1000,
        "G.in": 7,
        "g.sub.in": 1000,
        "g.set": 5,
        "g.low": 1,
        "nice-user.n": 1e10,
        "far": 1e7,
    }


@pytest.mark.parametrize(("version", "slots"), [("7.6.3", 50), ("7.6.4", 80), ("25.7.2", 80)])
def test_a_factor_set_to_the_default_is_lost_up_to_7_6_3(recordings, version, slots):
    config = (recordings / "prio-factor" / "pool.conf").read_text()
    jobs = rows(f"60,a1.user1,100,{LONG}", f"60,a1.user2,100,{LONG}")
    pool = make_pool(f"{config}\nSIM_ACCOUNTANT_VERSION = {version}", jobs, (), (("a1.user2", 1),))
    pool.advance(300)
    assert held(pool) == {"a1.user1": 100 - slots, "a1.user2": slots}


@pytest.mark.parametrize("version", ["7.6.3", "7.6.4", "25.7.2"])
def test_only_7_6_3_deletes_a_set_factor_and_only_the_default_one(version):
    config = f"DEFAULT_PRIO_FACTOR = 1\nGROUP_NAMES = a\nSIM_ACCOUNTANT_VERSION = {version}"
    pool = make_pool(config, setfactors=(("a.u1", 1), ("a.u2", 2)))
    pool.advance(59)
    assert factors(pool) == {"a.u1": 1, "a.u2": 2}
    pool.advance(60)
    assert factors(pool) == ({"a.u2": 2} if version == "7.6.3" else {"a.u1": 1, "a.u2": 2})


def test_an_unknown_accountant_version_is_refused():
    with pytest.raises(InputError, match=r"pool.conf:1: .* = 8: .*7.6.3, 7.6.4, 25.7.2"):
        make_pool("SIM_ACCOUNTANT_VERSION = 8")


THREE_GROUPS = "GROUP_NAMES = a, b, c\nGROUP_QUOTA_a = 10\nGROUP_QUOTA_b = 30\nGROUP_QUOTA_c = 20\n"


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("", (10, 30)),
        ("GROUP_ACCEPT_SURPLUS = true", (15, 45)),
        ("GROUP_ACCEPT_SURPLUS_a = true", (30, 30)),
        ("GROUP_AUTOREGROUP = true", (30, 30)),
        ("GROUP_AUTOREGROUP_b = true", (10, 50)),
        ("NUM_CPUS = 30\nNEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION = false", (5, 15)),
        ("NUM_CPUS = 30", (10, 20)),
        ("NUM_CPUS = 30\nGROUP_SORT_EXPR = -GroupQuota", (0, 30)),
    ],
)
def test_quota_surplus_and_autoregroup(config, expected):
    cores = held(after(21, 60, THREE_GROUPS + config, {"a.x": 99, "b.y": 99}))
    assert (cores.get("a.x", 0), cores["b.y"]) == expected


def test_dynamic_quotas_divide_what_static_ones_leave():
    config = """
        GROUP_NAMES = s, d, e
        GROUP_QUOTA_s = 20
        GROUP_QUOTA_DYNAMIC_s = 0.9
        GROUP_QUOTA_DYNAMIC_d = 0.9
        GROUP_QUOTA_DYNAMIC_e = 0.3
    """
    pool = after(21, 100, config, {"s.x": 1})
    quotas = by_name(pool, "accounting", "EffectiveQuota")
    assert [quotas[name] for name in "sde"] == pytest.approx([20, 60, 20])
    assert pool.notes == [
        "pool.conf:8: dynamic quotas add up to 1.2 of the pool; they are scaled to 1"
    ]


def test_faults_in_the_tree_are_noted_with_their_lines():
    pool = make_pool("GROUP_NAMES = a, x.y, none\nGROUP_QUOTA_a = 9")
    assert pool.notes == [
        "pool.conf:1: group x.y is dropped, as HTCondor drops it: x is not a group",
        "pool.conf:2: static quotas add up to 9, but the pool has 4; they are kept, so not all "
        "can be met",
        "pool.conf:1: group none has no quota and accepts no surplus: its jobs can never run",
    ]


def test_dots_in_a_users_name_make_no_group():
    pool = after(21, 4, "GROUP_NAMES = a\nGROUP_QUOTA_a = 2", {"a.jo.doe": 1, "jo.doe": 1})
    groups = by_name(pool, "accounting", "AccountingGroup")
    assert (groups["a.jo.doe"], groups["jo.doe"]) == ("a", "<none>")
    assert [job["Owner"] for job in pool.jobs()] == ["jo.doe", "jo.doe"]


def test_a_tree_past_the_limit_is_refused():
    with pytest.raises(InputError, match="nested at most 50 deep"):
        make_pool("GROUP_NAMES = " + ".".join("a" * 60))


def test_a_round_in_which_no_group_is_below_its_allocation_matches_nothing():
    """Quotas of 7.2 and 4.8 give 3 + 3 and 4 slots, and the second round allocates just those."""
    config = "GROUP_NAMES = a, b\nGROUP_QUOTA_DYNAMIC_a = 0.6\nGROUP_QUOTA_DYNAMIC_b = 0.4\n"
    pool = after(21, 12, f"{config}GROUP_ACCEPT_SURPLUS = true", {"a.x": 9, "a.y": 9, "b.z": 9})
    assert cycle(ad_at(pool, 21, "negotiator"))["Matches"] == 10
