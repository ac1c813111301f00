"""Small jobs."""

import pytest

from caraway.model.jobs.job import Job
from caraway.model.jobs.record import JobId, JobRecord, JobRun, Resources
from caraway.model.records import Batch
from tests.caraway.store.records import LIVE, T0


def set_block_size(monkeypatch, jobs):
    monkeypatch.setattr("caraway.store.jobs.block_writer.JOBS_IN_A_BLOCK", jobs)
    monkeypatch.setattr("caraway.store.jobs.block_writer.SMALL_BLOCK", jobs // 4)


@pytest.fixture
def small_blocks(monkeypatch):
    """Two jobs fill one, and so enter the daily usage."""
    set_block_size(monkeypatch, 2)


def run(start, end, machine="node1", cpus=1, **more):
    """Times are seconds after T0."""
    return JobRun(T0 + start, T0 + end, Resources(cpus, 1000, 0), machine, **more)


def job(cluster, *runs, proc=0, schedd="ap", submitted=0, submitter="ann@x", ad=None, **more):
    """Completed at the end of its last run, unless told otherwise."""
    as_of = runs[-1].end if runs else T0 + submitted
    finished = more.get("status", "completed") in ("completed", "removed")
    record = JobRecord(
        JobId(schedd, cluster, proc, None if submitted is None else T0 + submitted),
        "history" if finished else "queue",
        "completed",
        as_of,
        submitter,
        submitter.partition("@")[0],
        "",
        Resources(1, 1000, 0),
        runs,
        ended=as_of if finished else None,
    )
    return Job(record._replace(**more), ad or {})


def add(history, *jobs, pool=LIVE):
    return history.append([Batch(pool, jobs=list(jobs))])


def records(history, *arguments, **options):
    return [found.record for found in history.jobs(LIVE.name, *arguments, **options)]


def core_seconds(history, by="submitter", start=None, end=None):
    totals = history.usage(LIVE.name, by, start, end).totals()
    return {name: usage.core_seconds for name, usage in totals.items()}
