"""What becomes of the jobs, usage and snapshots of format 2."""

import shutil
from pathlib import Path

import pytest
import zstandard

from caraway.condor.ads.reader import read_ads
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.from_ad import job_from_ad
from caraway.model.jobs.job import JobFilter
from caraway.model.representable import to_msgpack
from caraway.model.snapshots import MachineClass, MachineSnapshot, QueueGroup, QueueSnapshot
from caraway.store import Store, schema
from caraway.store.packing import pack
from caraway.store.schema import old_jobs
from caraway.store.schema.jobs import machine_snapshots, queue_snapshots
from tests.caraway.store.jobs.examples import job, run
from tests.caraway.store.records import LIVE, T0, behind_the_store
from tests.caraway.store.schema.format_1 import FORMAT_1
from tests.caraway.store.schema.format_2 import EXPIRING

CASES = Path(__file__).parents[3] / "cases" / "usage"


@pytest.fixture
def old(tmp_path):
    shutil.copyfile(FORMAT_1.with_name("format-2.sqlite"), tmp_path / "history.sqlite")
    return str(tmp_path)


def _case(name):
    with (CASES / name).open("rb") as file:
        return next(read_ads(name, file)).ad


def _change(old, statement):
    with behind_the_store(old) as connection:
        assert connection.execute(statement).rowcount


def _replace_finished_job(old, record, ad):
    data = pack(to_msgpack([(record, zstandard.compress(to_msgpack(ad)), len(ad))]), compress=False)
    _change(old, old_jobs.jobs.update().where(old_jobs.jobs.c.finished).values(data=data))


def test_what_is_private_by_its_value_goes(old):
    ad = _case("private-strings.ads")
    _replace_finished_job(old, job(12, run(0, 5)).record, ad)
    queue = QueueSnapshot("ap", T0, (QueueGroup("ann@x", "idle", 1, ("1.0",), ad),))
    machines = MachineSnapshot(T0, (MachineClass(ad, ({"Name": "a", "ProjectName": "/LEAK"},)),))
    for table, snapshot in (queue_snapshots, queue), (machine_snapshots, machines):
        _change(old, table.update().values(data=pack(to_msgpack(snapshot), compress=False)))
    with Store.open(old) as store:
        [group], machines = store.queues(LIVE.name)[0].groups, store.machines(LIVE.name, T0)
        [found] = store.jobs(LIVE.name, JobFilter(finished=True))
    assert found.ad == group.ad == machines.classes[0].ad
    assert found.ad["JobBatchName"] == "run.sh+1"
    assert "containerimage" in set(group.omitted) & set(machines.omitted)
    assert "LEAK" not in repr((found, machines))
    assert not any(b"LEAK" in path.read_bytes() for path in Path(old).iterdir())


def test_a_job_that_was_misread_is_read_afresh(old):
    ad = _case("reconnected.ads")
    record = job_from_ad(JobAttributes(ad))
    [whole] = record.runs
    _replace_finished_job(old, record._replace(runs=(whole._replace(end=whole.start + 3600),)), ad)
    with Store.open(old) as store:
        usage = store.usage(LIVE.name, "submitter").totals()["ann@example.org"]
    assert usage.core_seconds == 384 * 3600


def test_the_usage_of_expired_jobs_counts_once_by_any_keys(old):
    with Store.open(old) as store:
        for by, of in ("schedd", {}), (["owner", "group"], {}), ("group", {"owner": "ann"}):
            [usage] = store.usage(EXPIRING.name, by, of=of).totals().values()
            assert (usage.jobs, usage.core_seconds, usage.median_wait) == (1, 100, 0)


@pytest.mark.parametrize("table", [old_jobs.jobs, old_jobs.daily_usage], ids=str)
def test_damage_is_still_named_afterwards(old, table):
    _change(old, table.update().values(data=b"damaged"))
    with Store.open(old) as store:
        for pool in LIVE, EXPIRING:
            store.usage(pool.name, "owner")
        assert store.problems()


def test_an_upgrade_that_is_cut_short_leaves_the_old_format_whole(old, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr("caraway.store.migrations.jobs._ExpiredUsage.carry_over", interrupt)
        with pytest.raises(KeyboardInterrupt):
            Store.open(old)
    with behind_the_store(old) as connection:
        assert connection.scalar(schema.version.select()) == 2
    with Store.open(old) as store:
        assert store.count_jobs(LIVE.name) == 2
