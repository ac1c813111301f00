"""The duration and step of a run that was given none."""

import re

import pytest

from caraway.experiments.plan.run_plan import RunRequest, plan_run
from caraway.experiments.request.options import PoolOptions
from caraway.text.source import Source
from caraway.text.times import parse_duration

HOUR, DAY = 3600, 86_400
TRACE = Source("trace", "time,submitter,runtime\n0,alice,60\n92.5d,bob,1d\n")
TWO_POOLS = PoolOptions(workloads=(TRACE,), varies=("NUM_CPUS=1,2",))


@pytest.mark.parametrize("purpose", ["table", "page", "samples", "end"])
def test_the_duration_that_a_warning_suggests_is_accepted(purpose):
    [warning] = plan_run(RunRequest(TWO_POOLS, 600, purpose=purpose)).warnings
    assert warning.endswith("all are submitted in a duration of 93d")
    plan = plan_run(RunRequest(TWO_POOLS, 93 * DAY, purpose=purpose))
    assert len(plan.offsets) <= 3601


def test_a_page_runs_a_trace_to_its_end_and_a_command_for_ten_minutes():
    assert plan_run(RunRequest(TWO_POOLS, purpose="page")).duration == 94 * DAY
    assert plan_run(RunRequest(TWO_POOLS, purpose="samples")).duration == 600


def test_the_end_of_each_of_several_workloads_counts():
    options = PoolOptions(workloads=(Source("w", "steady rate=1"), TRACE))
    assert "before job 2 of the workload's 2" in plan_run(RunRequest(options)).warnings[0]


def test_printed_samples_keep_their_step_as_far_as_the_limit_allows():
    assert plan_run(RunRequest(TWO_POOLS, 50 * DAY, purpose="samples")).step == 1


@pytest.mark.parametrize("purpose", ["table", "page"])
def test_a_day_of_teeth_is_polled_every_second(purpose):
    plan = plan_run(RunRequest(PoolOptions(), DAY, purpose=purpose))
    assert (plan.step, plan.warnings) == (1, [])


def test_a_day_of_six_quanta_still_has_several_polls_to_a_tooth():
    options = PoolOptions(varies=("STATISTICS_WINDOW_QUANTUM=60,30,20,15,10,1",))
    assert plan_run(RunRequest(options, DAY, purpose="page")).step == 2


def test_only_the_schedd_is_polled_that_often():
    request = RunRequest(PoolOptions(), DAY, kinds=("schedd", "submitter"), purpose="page")
    assert plan_run(request).strides == {"schedd": 1, "submitter": 24}


def test_a_run_too_long_for_its_teeth_says_how_long_it_may_be():
    [warning] = plan_run(RunRequest(PoolOptions(), 30 * DAY)).warnings
    longest = parse_duration(re.search(r"a duration of (\w+) or less", warning)[1])
    assert longest >= DAY
    assert plan_run(RunRequest(PoolOptions(), longest)).warnings == []
