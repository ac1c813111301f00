"""Each built-in scenario shows its fault, and its remedy cures it."""

from functools import cache
from itertools import pairwise

import pytest

from caraway.analysis.profile.profile import Profile
from caraway.experiments.plan.pools import plan_pools
from caraway.experiments.plan.run_plan import RUN_START, RunRequest
from caraway.experiments.request.options import PoolOptions
from caraway.experiments.request.scenario import builtin_scenario, read_scenario, scenario_names
from caraway.text.source import Source, read_source
from caraway.twin.pool import Pool
from tests.caraway.experiments.running import run
from tests.caraway.histories import series


@cache
def play(name, **options):
    scenario = read_scenario(builtin_scenario(name))
    kinds = tuple(sorted({chart.kind for chart in scenario.charts}))
    options = PoolOptions(scenario.source, **options)
    return run(RunRequest(options, scenario.duration, scenario.step, scenario.via, kinds))


def variant(result, name):
    return next(found for found in result.variants if found.info.name.endswith(f":{name}"))


def values(result, name, kind, metric, daemon="", after=0):
    pool, start = variant(result, name).info.name, result.start + after
    daemons = result.history.names(pool, kind, start, result.end)
    return [
        value
        for found in daemons
        if found.startswith(daemon)
        for value in series(result.history, pool, kind, found, (metric,), start, result.end)[metric]
        .dropna()
        .tolist()
    ]


@pytest.mark.parametrize("name", [name for name in scenario_names() if name != "campus"])
def test_a_scenario_has_a_fault_a_remedy_and_data_for_every_chart(name):
    scenario, result = read_scenario(builtin_scenario(name)), play(name)
    assert scenario.name == name
    assert {"fault", "remedy"} <= {each.role for each in scenario.variants}
    assert [
        (each.notes, each.ignored) for each in result.variants if each.notes or each.ignored
    ] == []
    for each in scenario.variants:
        for chart in scenario.charts:
            assert all(values(result, each.name, chart.kind, metric) for metric in chart.metrics)


@pytest.mark.parametrize("quantum", [20, 10, 1])
def test_the_teeth_are_a_quantum_deep(quantum):
    counts = values(
        play("sawtooth"), f"quantum-{quantum}", "schedd", "RecentJobsSubmitted", after=60
    )
    assert (min(counts), max(counts)) == (61 - quantum, 60)


def test_the_oldest_period_is_zero_until_the_remedy():
    result = play("cycle-statistics")
    assert set(values(result, "stock", "negotiator", "OldestCyclePeriod", after=240)) == {0}
    assert set(values(result, "exact", "negotiator", "OldestCyclePeriod", after=240)) == {60}


@pytest.mark.parametrize("ring", [1, 3, 10])
def test_with_exact_periods_no_index_shows_zero(ring):
    result = play("cycle-statistics", sets=(f"NEGOTIATION_CYCLE_STATS_LENGTH={ring}",))
    for index in range(ring):
        # The very first cycle has no period, and it passes through each index in turn.
        metric, after = f"LastNegotiationCyclePeriod{index}", 60 * (index + 1)
        assert set(values(result, "exact", "negotiator", metric, after=after)) == {60}


def test_the_idle_count_stands_still_while_claims_are_reused():
    result = play("cycle-statistics")

    def falls(name):
        counts = values(result, name, "cycle", "NumIdleJobs", after=180)[:10]
        return [before - after for before, after in pairwise(counts)]

    # Four slots finish a 20 s job each, three times a minute.
    assert set(falls("exact")) == {12}
    assert falls("stock").count(0) >= 7
    assert set(values(result, "stock", "cycle", "Matches", after=180)) == {0}


def test_an_interval_of_five_gives_twenty_whatever_prompts_it():
    reschedules = tuple(f"{second}:reschedule" for second in range(0, 600, 4))
    result = play("cycle-delay", events=reschedules, varies=("NEGOTIATOR_CYCLE_DELAY=20",))
    assert set(values(result, "NEGOTIATOR_CYCLE_DELAY=20", "cycle", "Period")) == {20}
    assert set(values(play("cycle-delay"), "interval-5", "cycle", "Period")) == {20}


@pytest.mark.parametrize(("remedy", "period"), [("delay-5", 5), ("adaptive", 2)])
def test_quicker_cycles_shorten_the_wait(remedy, period):
    result = play("cycle-delay")
    assert set(values(result, remedy, "cycle", "Period")) == {period}
    fault = variant(result, "interval-5").outcome
    assert variant(result, remedy).outcome.wait_median < fault.wait_median


def test_under_load_the_adaptive_period_grows_to_its_maximum():
    periods = values(play("cycle-delay"), "adaptive-loaded", "cycle", "Period")
    assert periods == sorted(periods)
    assert periods[0] < periods[-1] == 120


@pytest.mark.parametrize(("version", "slots"), [("7.6.3", [50, 50]), ("7.6.4", [20, 80])])
def test_a_lost_factor_splits_the_pool_evenly(version, slots):
    result = play("priority-factor")
    users = ("a1.user1", "a1.user2")
    assert [
        values(result, version, "submitter", "RunningJobs", user)[-1] for user in users
    ] == slots


def pools(name, seconds, **options):
    planned = plan_pools(PoolOptions(builtin_scenario(name), **options))
    started = [Pool(each.spec, RUN_START, keep_jobs=True) for each in planned]
    for pool in started:
        pool.advance(seconds)
    return started


def test_only_the_factor_that_equals_the_default_vanishes_and_only_in_the_old_version():
    def users(pool):
        names = (ad["Name"] for ad in pool.poll("accounting", "direct"))
        return {name.partition("@")[0] for name in names if name.startswith("a.")}

    idle = Source("idle", "once start=1h")
    old, new = pools("priority-factor", 90, setfactors=("a.u1=1", "a.u2=2"), workloads=(idle,))
    assert (users(old), users(new)) == ({"a.u2"}, {"a.u1", "a.u2"})


def test_two_runs_of_130_seconds_are_booked_as_400():
    _, fault, remedy = pools("rounding", 1800)
    assert {(job["CommittedTime"], job["CommittedTime_RAW"]) for job in fault.jobs()} == {
        (400, 330)
    }
    assert {job["CommittedTime"] for job in remedy.jobs()} == {260}


def test_rounding_a_copy_keeps_the_saving_and_the_books():
    none, fault, remedy = (each.outcome for each in play("rounding").variants)
    assert (fault.goodput, remedy.goodput) == pytest.approx((400 / 260, 1))
    # Sizes from 100,000 to 300,000 round up in steps of 25,000.
    assert (none.autoclusters, fault.autoclusters, remedy.autoclusters) == (200, 8, 8)


def test_a_schedd_is_swamped_first_by_short_jobs_and_then_by_submissions():
    history = play("swamped").history

    def profile(variant, first, last):
        pool = f"sim:swamped:{variant}"
        span = RUN_START + 60 * first, RUN_START + 60 * last
        return Profile(history, pool, "schedd", history.names(pool, "schedd")[0], *span)

    # 4.8 runs or submissions a second, at 0.2 s each.
    for span, cause in ((8, 18), ("shadows", "")), ((45, 55), ("submit", "bob@example.org")):
        slow, fast = profile("slow-disk", *span), profile("fast-disk", *span)
        assert slow.shares[0][:2] == cause
        assert slow.shares[0].seconds == pytest.approx(0.96 * 600, rel=0.03)
        assert fast.busy < 0.25 * 600


def outcome(seconds, **options):
    request = RunRequest(PoolOptions(**options), seconds, step=seconds // 10)
    return run(request).variants[0].outcome


def test_every_site_config_runs(site_files):
    for path in site_files.glob("config/*"):
        result = outcome(600, configs=(read_source(path),), sets=("NUM_CPUS=100",))
        assert result.jobs_started > 0, path.name


def test_a_site_history_runs_as_it_ended(site_files):
    history = read_source(site_files / "history/gratia-7.4-30-jobs.ads")
    result = outcome(86400, workloads=(history,), sets=("NUM_CPUS=10",))
    assert (result.jobs_started, result.jobs_completed) == (30, 20)


def test_every_site_trace_runs(site_files):
    for path in site_files.glob("swf/*"):
        result = outcome(3 * 86400, workloads=(read_source(path),), sets=("NUM_CPUS=1024",))
        assert result.jobs_completed > 0, path.name
