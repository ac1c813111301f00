"""An embedded pool follows the clock, whatever the clock does."""

from itertools import pairwise

import pytest

from caraway.findings import check_pool
from caraway.findings.thresholds_file import DEFAULT_THRESHOLDS
from caraway.model.kinds import KINDS
from collectors.embedded import EmbeddedPool
from tests.caraway.store.scratch import scratch_store
from tests.collectors.sampling import DAY, HOUR, NOON, Clock, planned_pool, schedd_frame

EVERY = 20


class Bench:
    def __init__(self, **options):
        self.clock = Clock()
        self.history = scratch_store()
        self.planned = planned_pool(**options)
        self.name = self.planned.info.name
        self.start()

    def start(self):
        self.pool = EmbeddedPool(self.planned, EVERY, self.history, self.clock.monotonic)

    def sample(self):
        """The times of the schedd's samples, as they were written."""
        times = []
        while True:
            batch = self.pool.sample(self.clock())
            self.history.append([batch])
            times += [sample.time for sample in batch.samples if sample.kind == "schedd"]
            if not self.pool.behind:
                return times

    def sample_for(self, seconds):
        times = []
        for _ in range(seconds // EVERY):
            self.clock.run(EVERY)
            times += self.sample()
        return times

    def restarts(self):
        events = self.history.events(self.name)
        return [e.time for e in events if (e.kind, e.what) == ("schedd", "restart")]


@pytest.fixture
def bench():
    bench = Bench()
    bench.sample()
    return bench


def every(first, last):
    return list(range(first, last + 1, EVERY))


def test_a_first_start_fills_in_the_hour_before():
    bench = Bench()
    assert bench.sample() == every(NOON - HOUR, NOON)
    submitted = schedd_frame(bench.history, bench.name, "JobsSubmitted")["JobsSubmitted"]
    assert submitted.iloc[-1] == pytest.approx(HOUR, abs=2)
    assert [kind for kind in KINDS if bench.history.names(bench.name, kind)] == list(KINDS)
    assert bench.restarts() == []


def test_nothing_is_sampled_before_it_is_due(bench):
    bench.clock.run(EVERY - 1)
    assert bench.sample() == []
    bench.clock.run(1)
    assert bench.sample() == [NOON + EVERY]


def test_a_late_sampler_gets_the_same_samples_as_a_punctual_one(bench):
    late = Bench()
    late.sample()
    late.clock.run(600)
    assert late.sample() == bench.sample_for(600)
    frames = [schedd_frame(b.history, b.name, "RecentJobsStarted") for b in (bench, late)]
    assert frames[0].equals(frames[1])


@pytest.mark.parametrize(("away", "resumes"), [(5, NOON + 1), (DAY, NOON + DAY - HOUR)])
def test_a_later_start_is_a_restart_no_more_than_an_hour_back(bench, away, resumes):
    bench.clock.run(away)
    bench.start()
    assert bench.sample() == every(resumes, NOON + away)
    assert bench.restarts() == [resumes]


@pytest.mark.parametrize(("events", "restarted"), [((), []), (("30:restart",), [("schedd", 3)])])
def test_starting_caraway_again_is_no_finding_but_a_scripted_restart_is(events, restarted):
    bench = Bench(events=events)
    bench.sample()
    for _ in range(3):
        bench.start()
        bench.sample_for(120)
    findings = check_pool(bench.history, bench.name, DEFAULT_THRESHOLDS, bench.clock())
    assert [(f.kind, f.evidence["restarts"]) for f in findings if f.id == "restart"] == restarted


def test_a_short_suspend_is_made_up(bench):
    bench.clock.step(1800)
    assert bench.sample() == every(NOON + EVERY, NOON + 1800)
    assert bench.restarts() == []


@pytest.mark.parametrize("seconds", [9 * HOUR, 3650 * DAY])
def test_a_long_suspend_or_a_leap_forward_costs_one_hour_of_simulation(bench, seconds):
    bench.clock.step(seconds)
    assert bench.sample() == every(NOON + seconds - HOUR, NOON + seconds)
    assert bench.restarts() == [NOON + seconds - HOUR]


def test_after_a_step_back_samples_keep_coming_and_meet_the_clock_again(bench):
    bench.clock.step(-300)
    soon = bench.sample_for(2 * EVERY)
    later = bench.sample_for(900)
    assert soon == [NOON + EVERY]
    assert {b - a for a, b in pairwise(soon + later)} == {EVERY}
    assert later[-1] == bench.clock()
    assert bench.restarts() == []


def test_a_start_under_a_clock_set_back_writes_over_nothing(bench):
    bench.clock.step(-1800)
    bench.start()
    assert bench.sample() == [NOON + 1]


@pytest.mark.parametrize("restarted", [False, True])
def test_sampling_returns_to_the_present_when_a_clock_far_ahead_is_put_right(bench, restarted):
    bench.clock.step(365 * DAY)
    bench.sample()
    bench.clock.step(-365 * DAY)
    bench.clock.run(300)
    if restarted:
        bench.start()
    assert bench.sample() + bench.sample_for(60) == every(NOON + 300, NOON + 360)


def test_a_short_first_past_does_not_shorten_what_a_later_start_makes_up():
    bench = Bench()
    for first, last in ((NOON - 600, NOON), (NOON + 1, NOON + 1 + 1800)):
        bench.pool = EmbeddedPool(bench.planned, EVERY, bench.history, first_backfill=600)
        assert bench.sample() == every(first, last)
        bench.clock.run(1801)
