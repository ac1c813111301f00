"""An embedded pool gives the queues, machines and finished jobs that a live one does."""

from caraway.analysis.usage.report import usage_report
from caraway.text.source import Source
from collectors import simulated_jobs
from collectors.embedded import EmbeddedPool
from collectors.lookup import JobLookup
from collectors.simulated_jobs import SimulatedQueueReader
from tests.caraway.store.scratch import scratch_store
from tests.collectors.sampling import NOON, Clock, planned_pool

EVERY = 60
WORKLOAD = "time,submitter,runtime,count\n0,bob,36,10\n1800,alice,9000,6\n"
ALICE = "alice@example.org"


class Bench:
    """Four cores. Ten short jobs end in the back-fill, and of six long ones two must wait."""

    def __init__(self):
        planned = planned_pool(workloads=(Source("jobs.csv", WORKLOAD),))
        self.name, self.clock, self.history = planned.info.name, Clock(), scratch_store()
        self.reader = SimulatedQueueReader()
        self.pool = EmbeddedPool(planned, EVERY, self.history, self.clock.monotonic, self.reader)
        self.run(0)

    def run(self, seconds):
        self.clock.run(seconds)
        self.history.append([self.pool.sample(self.clock())])
        while self.pool.behind:
            self.history.append([self.pool.sample(self.clock())])


def test_the_queue_and_machines_are_there_as_soon_as_it_has_caught_up():
    bench = Bench()
    [queue] = bench.history.queues(bench.name)
    assert queue.time == NOON
    assert [(group.submitter, group.status, group.size) for group in queue.groups] == [
        (ALICE, "running", 4),
        (ALICE, "idle", 2),
    ]
    slots = [slot for each in bench.history.machines(bench.name).classes for slot in each.slots]
    assert [slot["State"] for slot in slots].count("Claimed") == 4


def test_finished_jobs_follow_the_samples_and_come_once():
    bench = Bench()
    assert bench.history.count_jobs(bench.name) == 0
    bench.run(EVERY)
    bench.clock.run(EVERY)
    assert bench.pool.sample(bench.clock()).jobs == []
    usage = usage_report(bench.history, bench.name).rows["bob@example.org"]
    assert (usage.jobs, usage.core_seconds) == (10, 360)


def test_a_workload_of_very_many_jobs_keeps_none(monkeypatch):
    monkeypatch.setattr(simulated_jobs, "MAX_RECORDED_JOBS_PER_HOUR", 15)
    bench = Bench()
    bench.run(EVERY)
    assert bench.history.count_jobs(bench.name) == 0


def test_the_sampler_looks_up_whole_ads_and_another_process_the_snapshot():
    bench = Bench()
    own = JobLookup(bench.history, {bench.name: bench.reader}).of_submitter(bench.name, ALICE)
    idle_reader = {bench.name: SimulatedQueueReader()}
    other = JobLookup(bench.history, idle_reader).of_submitter(bench.name, ALICE)
    for found in own, other:
        assert [job.record.status for job in found.jobs] == ["running"] * 4 + ["idle"] * 2
    assert "RemoteHost" in own.jobs[0].ad
    [last] = JobLookup(bench.history, {bench.name: bench.reader}).of_job(bench.name, 2, 5).jobs
    assert last == own.jobs[-1]
    assert (len(own.notes), len(other.notes)) == (0, 1)
