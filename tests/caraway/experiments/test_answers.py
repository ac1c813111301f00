"""Who gains and who loses, over several seeds."""

import json
from contextlib import closing
from dataclasses import replace

import pytest

import caraway
from caraway.errors import InputError
from caraway.experiments.answers.answer import answer_of
from caraway.experiments.commands import compare_run
from caraway.experiments.plan.run_plan import RunRequest
from caraway.experiments.reports.document import answer_document
from caraway.experiments.request.answer_figures import POOL, Subject
from caraway.experiments.request.options import PoolOptions
from caraway.experiments.workers.run_queue import RunQueue
from caraway.experiments.workers.runners import in_turn, side_by_side
from caraway.experiments.workers.work import WhatIf
from caraway.text.source import Source
from dashboard.cli.main import run as run_command
from dashboard.widgets import readable
from tests.caraway.experiments.running import run
from tests.caraway.experiments.test_what_if_runs import as_csv

# Each group has twelve jobs of 1,000 s. On n cores, they start in 12 / n waves.
CONFIG = """
NUM_CPUS = 8
use FEATURE : StaticSlots
GROUP_NAMES = a, b
GROUP_QUOTA_b = 8 - $(GROUP_QUOTA_a)
NEGOTIATOR_INTERVAL = 20
"""
WORKLOAD = "once count=12 runtime=1000 submitter=a.ann; once count=12 runtime=1000 submitter=b.bob"
QUOTAS = RunRequest(
    PoolOptions(
        configs=(Source("c", CONFIG),),
        workloads=(Source("w", WORKLOAD),),
        varies=("GROUP_QUOTA_a=4,6",),
        seeds=3,
    ),
    duration=6500,
    step=500,
)


def compared(request, runner=in_turn):
    return compare_run(request, lambda notes: None, lambda fraction: None, runner)


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ([100, 110, 120], [60, 70, 80], "lower"),
        ([100, 110, 120], [140, 141, 142], "higher"),
        ([100, 110, 120], [90, 100, 105], "same"),
        # Apart, but by less than the seeds are.
        ([100, 101, 130], [98, 99, 99], "same"),
        # The means are far apart, but one seed tips the other way.
        ([100, 100, 100], [10, 10, 101], "same"),
        ([5, 5, 5], [5.5, 5.5, 5.5], "same"),
        ([100], [10], "unknown"),
    ],
)
def test_a_difference_inside_the_spread_is_none(before, after, verdict):
    runs = [[{POOL: {"mean_wait": wait}} for wait in waits] for waits in (before, after)]
    first, second = answer_of(range(len(before)), runs).across(POOL, "mean_wait")
    assert (first.verdict, second.verdict) == (None, verdict)
    assert (second.low, second.high) == (min(after), max(after))


def test_a_quota_makes_one_group_gain_and_the_other_lose():
    document = json.loads(json.dumps(answer_document(*compared(QUOTAS), [])))
    even, uneven = document["variants"]
    assert document["seeds"] == [0, 1, 2]
    assert (uneven["gain"], uneven["lose"]) == (["a.ann@example.org"], ["b.bob@example.org"])
    waits = [v["groups"][group]["mean_wait"]["mean"] for v in (even, uneven) for group in "ab"]
    # Three waves, two and six. Each may wait a cycle longer than the one before.
    assert waits == pytest.approx([1000, 1000, 500, 2500], abs=100)
    whole = uneven["pool"]
    assert whole["throughput"]["mean"] == pytest.approx(24 * 3600 / 6500)
    assert whole["utilisation"]["mean"] == pytest.approx(24_000 / (8 * 6500), abs=0.005)
    assert (whole["utilisation"]["verdict"], whole["jobs_waiting"]["mean"]) == ("same", 0)


def test_seeds_vary_the_daemons_and_keep_the_jobs():
    workload = "poisson rate=3/m runtime=1m..3m; poisson rate=1/m cpus=3 runtime=1m"
    options = PoolOptions(workloads=(Source("w", workload),), seeds=4)
    answer = run(RunRequest(options, 1200, 600)).answer
    [jobs], [wait] = answer.across(POOL, "jobs"), answer.across(POOL, "mean_wait")
    assert jobs.low == jobs.high
    assert wait.low < wait.high
    assert answer.subjects("size") == [Subject("size", "1 core"), Subject("size", "3-4 cores")]


def test_side_by_side_gives_what_in_turn_does():
    expected, forked = compared(QUOTAS).run, compared(QUOTAS, side_by_side).run
    with closing(RunQueue()) as queue:
        served = queue.wait(WhatIf(QUOTAS))
    for other in (forked, served):
        assert other.answer == expected.answer
        assert as_csv(other, "JobsSubmitted") == as_csv(expected, "JobsSubmitted")
    assert forked.variants == expected.variants


def test_a_mistake_that_a_worker_finds_keeps_its_words():
    options = replace(QUOTAS.options, sets=("SCHEDD_ROUND_ATTR_ImageSize=what",))
    with pytest.raises(InputError, match="SCHEDD_ROUND_ATTR_ImageSize = what"):
        compared(replace(QUOTAS, options=options), side_by_side)


def test_python_gets_the_answer_as_a_frame(tmp_path):
    (workload := tmp_path / "jobs").write_text("once count=8 runtime=1000")
    frame = caraway.compare(workload=workload, add_machines=1, duration=1500, seeds=2, people=True)
    waits = frame[(frame["scope"] == "pool") & (frame["figure"] == "mean_wait")]
    assert list(waits["variant"]) == ["present", "changed"]
    assert list(waits["mean"]) == pytest.approx([500, 0], abs=40)
    assert waits["verdict"].iloc[1] == "lower"
    with pytest.raises(TypeError, match="add_machine"):
        caraway.compare(add_machine=1)


@pytest.mark.parametrize("seed", range(4))
def test_an_answer_and_an_outcome_agree_on_one_run(seed):
    """Some jobs start at once, some late, and some are still waiting at the end."""
    jobs = (
        "poisson rate=0.05 runtime=5m submitter=ann; once count=9 runtime=400 cpus=2 submitter=bo"
    )
    options = PoolOptions(sets=("NUM_CPUS=8",), workloads=(Source("w", jobs),), seed=seed, seeds=1)
    result = run(RunRequest(options, duration=3000, step=3000))
    outcome, answer = result.variants[0].outcome, result.answer.estimates[0][POOL]
    assert 0 < outcome.jobs_waiting < outcome.jobs_submitted
    pairs = {"jobs": "jobs_submitted", "median_wait": "wait_median", "p95_wait": "wait_p95"}
    # An answer takes runs from job ads, which have whole seconds.
    for figure, field in (pairs | {name: name for name in ("jobs_waiting", "utilisation")}).items():
        assert answer[figure].mean == pytest.approx(getattr(outcome, field), abs=0.001), figure


def test_a_wait_reads_the_same_in_a_table_a_sentence_and_a_page(tmp_path, capfd):
    (tmp_path / "jobs").write_text("once count=1 runtime=1d cpus=2")
    words = ["compare", "--vary=NUM_CPUS=1", "--duration=9500", f"--workload={tmp_path / 'jobs'}"]
    for more in [], ["--seeds=1"]:
        assert run_command([*words, *more]) == 0
        assert " 158 min" in capfd.readouterr().out
    assert readable.duration(9500) == "158 min"
