"""Pools with more work than room, where every wait follows from all that went before."""

from collections import defaultdict
from statistics import mean

import pytest

from tests.caraway.twin.pools import START
from tests.caraway.twin.recorded.test_recordings import replay, table


def job_id(job):
    return job["ClusterId"], job["ProcId"]


def real_runs(folder):
    runs = defaultdict(list)
    for row in table(folder / "runs.csv"):
        runs[row["run"]].append(row)
    return list(runs.values())


def twin_run(folder, more_config="", seed=0):
    pool = replay(folder, more_config, seed=seed)
    pool.advance(2000)
    return {job_id(job): job for job in pool.jobs()}


def mean_wait(jobs):
    return mean(job["JobStartDate"] - job["QDate"] for job in jobs)


def test_with_the_real_names_every_job_starts_when_it_really_did(recordings):
    folder = recordings / "busy" / "three-users"
    (real,), twin = real_runs(folder), twin_run(folder)
    starts = [twin[job_id(job)]["JobStartDate"] - START for job in real]
    assert starts == pytest.approx([job["JobStartDate"] for job in real], abs=1)


@pytest.mark.parametrize("name", ["static", "groups", "surplus", "mixed-two"])
def test_the_mean_wait_is_within_five_percent_of_the_real_runs_range(recordings, name):
    folder = recordings / "busy" / name
    real = [mean_wait(run) for run in real_runs(folder)]
    assert 0.95 * min(real) <= mean_wait(twin_run(folder).values()) <= 1.05 * max(real)


@pytest.mark.parametrize("name", ["groups", "mixed"])
def test_where_a_race_tips_the_pool_some_seed_goes_each_way_that_it_really_did(recordings, name):
    folder = recordings / "busy" / name
    twins = [twin_run(folder, "SIM_JITTER = true", seed) for seed in range(12)]
    for run in real_runs(folder):
        waits = [mean_wait(twin[job_id(job)] for job in run) for twin in twins]
        assert pytest.approx(mean_wait(run), rel=0.05) in waits
