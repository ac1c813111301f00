"""Three real jobs, in every form that HTCondor writes: evicted once, removed and failed."""

from functools import reduce
from pathlib import Path

import pytest

from caraway.model.jobs.merging import merge_jobs
from caraway.model.jobs.reader import read_jobs
from tests.caraway.model.figures import core_seconds, goodput_core_seconds

FORMS = Path(__file__).parents[2] / "recordings/job-forms"


def jobs(*names):
    accounts = {}
    for name in names:
        with (FORMS / name).open("rb") as file:
            for job, _, _ in read_jobs(name, file, [], 0):
                accounts.setdefault(job.name, []).append(job)
    return [reduce(merge_jobs, accounts[name]) for name in sorted(accounts)]


@pytest.mark.parametrize("name", ["history.ads", "epochs", "events.json"])
def test_every_form_tells_the_same_ends_and_sizes(name):
    found = jobs(name)
    assert {job.submitter for job in found} == {"physics.alice@example.org"}
    ends = [(job.status, job.exit_code, job.failed) for job in found]
    assert ends == [("completed", 0, False), ("removed", None, False), ("completed", 1, True)]
    sizes = [[run.resources for run in job.runs] for job in found]
    assert sizes == [[(2, 128, 0)] * 2, [(1, 128, 0)], [(1, 128, 0)]]


@pytest.mark.parametrize(
    "names", [["history.ads"], ["epochs"], ["events.json", "epochs", "history.ads"]]
)
def test_usage_is_the_schedds_own_sums(names):
    """These are CumulativeSlotTime and CommittedSlotTime in the history."""
    usage = [(core_seconds(job), goodput_core_seconds(job)) for job in jobs(*names)]
    assert usage == [(42, 30), (8, 0), (1, 1)]


def test_an_xml_log_is_read():
    (job,) = jobs("events.xml")
    assert (job.name, job.exit_code, job.runs[0].machine) == ("1.2", 1, "pool.example.org")
