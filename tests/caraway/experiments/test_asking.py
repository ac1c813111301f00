"""Changes to a pool's machines, load, users and whole config."""

import re
from collections import Counter
from dataclasses import replace
from itertools import takewhile

import pytest

from caraway.errors import InputError
from caraway.experiments.inputs.changes import read_changes
from caraway.experiments.inputs.machines import parse_machines
from caraway.experiments.plan.pools import plan_pools
from caraway.experiments.plan.run_plan import RunRequest
from caraway.experiments.request.options import PoolOptions, seeds_of
from caraway.experiments.run import variant_notes
from caraway.text.source import Source
from caraway.twin.workload import Replay, Submission
from tests.caraway.experiments.running import run

MIXED = "SIM_MACHINE_SHAPES = 2x8x16384, 5x4x8192, 1x16x65536x2"
GROUPS = "GROUP_NAMES = a, b, b.c\nGROUP_QUOTA_a = 2\nGROUP_QUOTA_b = 2\nGROUP_QUOTA_b.c = 2"
TRACE = (
    "time,submitter,runtime,count\n0,small,100,10\n0,large,100,30\n0,middle,100,20\n0,a.in,100,1"
)


def options(config="", workload="once", add=(), remove=(), scale=None, right_size=False, **more):
    return PoolOptions(
        configs=(Source("c", config),),
        workloads=(Source("w", workload),),
        changes=read_changes(add, remove, scale, right_size),
        **more,
    )


def machines(config, **changes):
    [pool] = plan_pools(options(config, **changes))
    return [(each.machines, each.cpus, each.memory) for each in pool.spec.machines]


def jobs_of(pool, seconds=1000):
    return list(takewhile(lambda job: job.time < seconds, pool.spec.workload.submissions(0)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("50", (50, 4, 8192)),
        ("3x8", (3, 8, 16384)),
        ("3 X 32", (3, 32, 65536)),  # The commonest machine has 2 GiB a core.
        ("1x64x262144", (1, 64, 262144)),
    ],
)
def test_what_is_not_said_of_new_machines_is_as_in_the_pool(text, expected):
    assert machines(MIXED, add=[text])[3:] == [expected]


def test_machines_are_removed_from_the_commonest_size_that_fits():
    left = machines(MIXED, remove=["4", "1x16"])
    assert left == [(2, 8, 16384), (1, 4, 8192)]
    assert machines("NUM_CPUS = 2", remove=["1"], add=["1x8"]) == [(1, 8, 32768)]


@pytest.mark.parametrize(
    ("config", "workload", "add", "started"),
    [
        ("NUM_CPUS = 2", "once count=99 runtime=1d", "3x4", 2 + 12),
        ("NUM_CPUS = 2", "once count=99 runtime=1d +RequestGPUs=1", "2x8x8192x3", 6),
        ("NUM_CPUS = 2", "once count=9 runtime=1d cpus=4", "1x8", 2),
        ("use FEATURE : StaticSlots", "once count=9 runtime=1d cpus=4", "1x8", 0),
        ("use FEATURE : StaticSlots", "once count=9 runtime=1d +RequestGPUs=1", "1x8x8192x3", 3),
    ],
)
def test_new_machines_are_divided_like_the_old_and_run_jobs(config, workload, add, started):
    [variant] = run(RunRequest(options(config, workload, add=[add]), 600, 600)).variants
    assert variant.outcome.jobs_started == started


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"add": ["fifty"]}, "give a number of machines"),
        ({"add": ["0"]}, "give a number of machines"),
        ({"add": ["999999x64"]}, "the limit is 1,000,000"),
        ({"remove": ["6"]}, "has 5 machines of 4 cores and 8 GiB"),
        ({"remove": ["1x12"]}, "it has 8x16384x0, 4x8192x0, 16x65536x2"),
        ({"remove": ["5", "2", "1"]}, "no machine would be left"),
        ({"scale": "nan"}, "give a factor"),
        ({"scale": "0"}, "give a factor"),
        ({"right_size": True}, "none can be right-sized"),
        ({"deal_users": True}, "no GROUP_NAMES"),
        ({"seeds": 0}, "give from 1 to 20"),
        ({"seeds": 11, "varies": ("NUM_CPUS=1,2,3,4", "MEMORY=1,2,3")}, "132 runs"),
        ({"variants": (("present", Source("v", "")),)}, "two variants are named"),
        ({"variants": (("a:b", Source("v", "")),)}, "name a variant with"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(asked, message):
    with pytest.raises(InputError, match=re.escape(message)):
        plan_pools(options(MIXED, **asked))


@pytest.mark.parametrize("scale", [0.25, 1.5, 3])
def test_every_submitters_load_is_scaled(scale):
    workload = "steady every=10 submitter=one; steady every=100 count=6 submitter=six"
    [pool] = plan_pools(options(workload=workload, scale=str(scale)))
    counts = Counter()
    for job in jobs_of(pool):
        counts[job.submitter] += job.count
    assert counts == {"one": 100 * scale, "six": 60 * scale}


def test_a_job_that_was_running_already_is_not_scaled():
    [pool] = plan_pools(options())
    jobs = Replay([Submission(0, "a", 9, ran=5), Submission(0, "a", 9)])
    spec, _ = read_changes((), (), "3", False).applied(replace(pool.spec, workload=jobs))
    assert [job.count for job in spec.workload.submissions(0)] == [1, 3]


def test_requests_are_right_sized_where_the_use_is_known():
    workload = (
        "once memory=8GB +MemoryUsage=900; once memory=64 +ResidentSetSize=204800; once memory=7"
    )
    [pool] = plan_pools(options(workload=workload, right_size=True))
    assert [job.memory for job in jobs_of(pool)] == [1024, 256, 7]
    assert any("keep their request" in note for note in pool.notes)


def test_a_change_alone_is_compared_with_the_present_and_else_applies_to_every_variant():
    alone = plan_pools(options(MIXED, add=["2"], scale="2", compares=True))
    assert [pool.info.label for pool in alone] == [
        "present",
        "2 more machines of 4 cores and 8 GiB; 2 times the load",
    ]
    assert [jobs_of(pool)[0].count for pool in alone] == [1, 2]
    varied = plan_pools(options(scale="2", varies=("NUM_CPUS=1,2",), compares=True))
    assert [jobs_of(pool)[0].count for pool in varied] == [2, 2]
    assert "Every variant has 2 times the load" in varied[0].notes


def test_a_variant_replaces_the_config_and_says_what_it_leaves_unset():
    variants = (("new", Source("v", "NUM_CPUS = 9")),)
    present, new = plan_pools(options("NUM_CPUS = 2\nCLAIM_WORKLIFE = 0", variants=variants))
    assert [pool.spec.config.integer("CLAIM_WORKLIFE") for pool in (present, new)] == [0, 1200]
    assert new.info.config_lines == "NUM_CPUS = 9"
    assert new.warnings == ["new is a whole config, and does not set CLAIM_WORKLIFE"]


def test_users_are_dealt_into_the_childless_groups_the_busiest_first():
    [pool] = plan_pools(options(GROUPS, TRACE, deal_users=True))
    assert [job.submitter for job in jobs_of(pool)] == ["a.small", "a.large", "b.c.middle", "a.in"]


def test_a_change_of_quota_that_can_do_nothing_is_warned_of():
    def warnings(workload, group, **more):
        varies = (f"GROUP_QUOTA_{group}=1,2",)
        return " ".join(plan_pools(options(GROUPS, workload, varies=varies, **more))[0].warnings)

    assert "every submitter is in <none>" in warnings("once submitter=x", "a")
    assert "the quota of b is changed, but no submitter" in warnings(TRACE, "b")
    assert not warnings(TRACE, "a")
    assert not warnings(TRACE, "b", deal_users=True)


def test_only_a_question_brings_seeds_and_jitter():
    plain, asked = options(varies=("NUM_CPUS=1,2",), compares=True), options(add=["1"], seed=7)
    assert not seeds_of(plain)
    assert not seeds_of(asked)
    asked = replace(asked, compares=True)
    assert seeds_of(asked) == range(7, 12)
    jitter = [plan_pools(each)[0].spec.config.boolean("SIM_JITTER") for each in (plain, asked)]
    assert jitter == [False, True]


def test_memory_that_was_meant_as_gib_is_refused():
    with pytest.raises(InputError, match="256 GiB is 262144"):
        parse_machines("2x64x256", "add-machines")


def test_a_note_that_holds_for_one_variant_names_it():
    asked = options("NUM_CPUS = 4", "once cpus=8; once cpus=64", add=["1x8"], compares=True)
    notes = variant_notes(run(RunRequest(asked, 60)).variants)
    [only_present] = [note for note in notes if "8 cores and 128 MiB can never run" in note]
    assert only_present.endswith("(only in: present)")
