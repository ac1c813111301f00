"""What must hold on any config and workload."""

import gc
from collections import Counter
from unittest.mock import patch

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from caraway.condor.config import read_config
from caraway.text.source import Source, read_source
from caraway.twin.pool import Pool
from caraway.twin.spec import PoolSpec
from caraway.twin.workload import parse_pattern, read_workload
from tests.caraway.twin.pools import START, STATIC, by_name, held, make_pool, rows

GROUPS = ("a", "a.x", "a.y", "b")
SUBMITTERS = ("a.ann", "a.x.abe", "a.x.amy", "a.y.ava", "b.bob", "eve")
KINDS = ("schedd", "negotiator", "submitter", "accounting", "slots", "collector")
SECONDS = 400


def lines(**knobs):
    chosen = st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in knobs.items()})
    return chosen.map(lambda found: "".join(f"{k} = {v}\n" for k, v in found.items()))


def joined(*parts):
    return st.tuples(*parts).map("".join)


timing = lines(
    SIM_SCHEDDS=(2, 3),
    SIM_EVICT_MEAN=(20, 200),
    SIM_CHECKPOINT=(False,),
    SIM_CYCLE_COST_REQUEST=(0, 0.7),
    SIM_ADAPTIVE_INTERVAL=(True,),
    SIM_ACCOUNTANT_VERSION=("7.6.3",),
    SIM_RESTART_SECONDS=(0, 45),
    CLAIM_WORKLIFE=(-1, 0, 30),
    SCHEDD_INTERVAL=(5, 40),
    NEGOTIATOR_INTERVAL=(0, 25),
    NEGOTIATOR_CYCLE_DELAY=(0, 3),
    NEGOTIATOR_USE_SLOT_WEIGHTS=(False,),
    NEGOTIATOR_CONSIDER_PREEMPTION=(False,),
    MAX_JOBS_RUNNING=(5,),
    PRIORITY_HALFLIFE=(30,),
)
quotas = joined(
    st.just(f"GROUP_NAMES = {', '.join(GROUPS)}\n"),
    lines(**{f"GROUP_QUOTA_{group}": (1, 4, 7.5, 30) for group in GROUPS}),
    lines(**{f"GROUP_QUOTA_DYNAMIC_{group}": (0.1, 0.45, 0.8) for group in GROUPS}),
    lines(**{f"GROUP_ACCEPT_SURPLUS_{group}": (True,) for group in GROUPS}),
    lines(NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION=(False,), GROUP_QUOTA_ROUND_ROBIN_RATE=(2,)),
)
MACHINES = "SIM_MACHINE_SHAPES = 2x4x8192, 1x8x4096\n"
configs = joined(
    st.sampled_from((MACHINES, STATIC + MACHINES)),
    timing,
    st.just("") | joined(quotas, lines(GROUP_AUTOREGROUP_a=(True,))),
)
submissions = st.lists(
    st.tuples(
        st.integers(0, 200),
        st.sampled_from(SUBMITTERS),
        st.integers(1, 20),
        st.sampled_from((0, 3, 25, 90, 9999)),
        st.sampled_from((1, 1, 1, 2, 5, 9)),
        st.sampled_from((100, 500, 3000)),
    ),
    min_size=2,
    max_size=12,
)
events = st.lists(
    st.tuples(
        st.integers(0, 250), st.sampled_from(("restart", "remove", "reconfig", "reschedule"))
    ),
    max_size=3,
)


def workload(submitted):
    return rows(*(",".join(map(str, row)) for row in submitted), columns="cpus,memory")


@settings(max_examples=60)
@given(configs, submissions, events)
def test_no_core_is_given_twice_and_no_job_is_lost(config, submitted, commands):
    pool = make_pool(config, workload(submitted), commands)
    for second in range(0, SECONDS + 1, 20):
        pool.advance(second + 0.5)
        slots, jobs = pool.poll("slots"), list(pool.jobs())
        cores, memory = Counter(), Counter()
        for ad in slots:
            assert ad["Cpus"] >= 0
            assert ad["Memory"] >= 0
            cores[ad["Machine"]] += ad["Cpus"]
            memory[ad["Machine"]] += ad["Memory"]
        assert (list(cores.values()), list(memory.values())) == ([4, 4, 8], [8192, 8192, 4096])
        running = Counter()
        for job in jobs:
            running[job["AccountingGroup"]] += job["RequestCpus"] * (job["JobStatus"] == 2)
        assert running <= Counter(held(pool))
        assert len({job["GlobalJobId"] for job in jobs}) == len(jobs)
        assert len(jobs) == pool.outcome().jobs_submitted
    assert len(jobs) == sum(count for _, _, count, *_ in submitted)
    assert sum(job["JobStatus"] == 4 for job in jobs) == pool.outcome().jobs_completed


@settings(max_examples=30)
@given(configs, submissions, events, st.lists(st.floats(0, SECONDS), max_size=20))
@example(  # a slow cycle's matches arrive after a query has seen cores come free on their slot
    MACHINES
    + """SIM_CHECKPOINT = False
    SIM_CYCLE_COST_REQUEST = 0.7
    NEGOTIATOR_CONSIDER_PREEMPTION = False
    SIM_SCHEDDS = 2
    NEGOTIATOR_INTERVAL = 0
    SIM_EVICT_MEAN = 20
    PRIORITY_HALFLIFE = 30
    MAX_JOBS_RUNNING = 5""",
    [
        *((0, "eve", 2, 25, 5, 100), (0, "eve", 1, 0, 5, 500), (0, "a.x.abe", 2, 25, 5, 100)),
        *((1, "a.ann", 1, 0, 5, 100), (0, "a.x.amy", 11, 0, 1, 100)),
        *((67, "a.ann", 11, 3, 1, 100), (89, "a.ann", 5, 25, 1, 100)),
    ],
    [],
    [163.0],
)
def test_slicing_a_run_and_asking_the_pool_collector_change_nothing(
    config, submitted, commands, stops
):
    def result(stops):
        pool = make_pool(config, workload(submitted), commands, seed=7)
        for stop in (*sorted(stops), SECONDS):
            pool.advance(stop)
            ads = [pool.poll(kind) for kind in KINDS]
        return ads, pool.poll("schedd", "direct"), list(pool.jobs()), pool.outcome()

    assert result(stops) == result([])


@settings(max_examples=40)
@given(st.sampled_from(("", STATIC)), timing, submissions, events, st.sampled_from((60, 700)))
def test_repeating_a_stalemate_publishes_what_negotiating_again_would(
    slots, timing_lines, submitted, commands, step
):
    def published():
        config = f"{slots}CLASSAD_LIFETIME = 330\n{timing_lines}NEGOTIATOR_MIN_INTERVAL = 15"
        pool = make_pool(config, workload(submitted), commands)
        ads = []
        for second in range(0, 1500, step):
            pool.advance(second)
            ads += [*pool.poll("accounting"), pool.userprio(), *pool.poll("schedd")]
            ads += pool.poll("negotiator", "direct")
        return ads

    with patch("caraway.twin.negotiator.negotiator.find_stalemate", return_value=None):
        negotiated = [pytest.approx(ad, abs=1e-9) for ad in published()]
    assert published() == negotiated


@settings(max_examples=60)
@given(quotas, timing, submissions)
def test_a_subtree_that_refuses_surplus_stays_within_its_quota(
    quota_lines, timing_lines, submitted
):
    # Slots of one core: HTCondor lets a turn's first match overshoot by up to a slot's weight.
    config = f"{STATIC}NUM_CPUS = 16\n{quota_lines}{timing_lines}"
    pool = make_pool(config, workload((*row[:4], 1, 100) for row in submitted))
    for second in range(30, SECONDS, 10):
        pool.advance(second)
        cores, numbered = held(pool), pool.userprio()
        for n in range(2, len(GROUPS) + 2):
            group = numbered[f"Name{n}"]
            if numbered[f"SurplusPolicy{n}"] == "no":
                used = sum(count for who, count in cores.items() if who.startswith(f"{group}."))
                static = f"GROUP_QUOTA_{group} " in config
                assert used <= numbered[f"ConfigQuota{n}" if static else f"SubtreeQuota{n}"] + 1e-9


@settings(max_examples=40)
@given(configs, submissions, events)
def test_usage_adds_up(config, submitted, commands):
    pool = make_pool(config, workload(submitted), [*commands, (SECONDS, "remove")])
    pool.advance(SECONDS + 400)
    ad = pool.userprio()
    usage = {True: 0, False: 0}
    for n in range(1, ad["NumSubmittors"] + 1):
        usage[ad[f"IsAccountingGroup{n}"]] += ad[f"WeightedAccumulatedUsage{n}"]
        assert ad[f"ResourcesUsed{n}"] == 0
    assert usage[True] == pytest.approx(usage[False])
    assert usage[False] <= 16 * (SECONDS + 400)
    shares = pool.outcome().shares
    assert not shares or sum(shares.values()) == pytest.approx(1)


@settings(max_examples=40)
@given(submissions)
def test_a_claim_is_billed_from_its_match_to_the_cycle_after_its_release(submitted):
    config = STATIC + "CLAIM_WORKLIFE = 0\nNEGOTIATOR_INTERVAL = 20"
    jobs = [(time, who, min(count, 3), 25, 1, 100) for time, who, count, *_ in submitted]
    pool = make_pool(config, workload(jobs))
    pool.advance(2000)
    assert by_name(pool, "accounting", "AccumulatedUsage")["<none>"] == 40 * len(list(pool.jobs()))


def test_an_endless_run_keeps_nothing_of_its_past():
    config = read_config([Source("pool.conf", "NUM_CPUS = 16\nSIM_EVICT_MEAN = 100")])
    jobs = parse_pattern("poisson rate=0.2 runtime=30s submitter=a; steady every=9s submitter=b")
    pool = Pool(PoolSpec(config, jobs), START)
    objects = []
    for hours in (1, 4):
        pool.advance(hours * 3600)
        gc.collect()
        objects.append(len(gc.get_objects()))
    assert pool.outcome().jobs_completed > 4000
    assert objects[1] - objects[0] < 300


def test_real_sites_configs_run(site_files):
    paths = sorted((site_files / "config").iterdir())
    assert paths
    for path in paths:
        config = read_config([read_source(path), Source("size", "SIM_MACHINES = 20")])
        jobs = parse_pattern("once count=50 submitter=cms.prod.a; once count=50 submitter=b")
        pool = Pool(PoolSpec(config, jobs), START)
        pool.advance(600)
        assert pool.outcome().jobs_completed == 100, path


def test_a_real_history_replays_with_its_removals(site_files):
    jobs = read_workload(read_source(site_files / "history" / "gratia-7.4-30-jobs.ads"))
    config = read_config([Source("pool.conf", "NUM_CPUS = 64")])
    pool = Pool(PoolSpec(config, jobs), START, keep_jobs=True)
    pool.advance(5 * 86400)
    assert Counter(job["JobStatus"] for job in pool.jobs()) == {4: 20, 3: 10}
