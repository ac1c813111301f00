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


def twin_run(folder, more_config=""):
    pool = replay(folder, more_config)
    pool.advance(2000)
    return {job_id(job): job for job in pool.jobs()}


def mean_wait(jobs):
    return mean(job["JobStartDate"] - job["QDate"] for job in jobs)


def test_with_the_real_names_every_job_starts_when_it_really_did(recordings):
    folder = recordings / "busy" / "three-users"
    (real,), twin = real_runs(folder), twin_run(folder)
    starts = [twin[job_id(job)]["JobStartDate"] - START for job in real]
    assert starts == pytest.approx([job["JobStartDate"] for job in real], abs=1)
