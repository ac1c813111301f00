"""Small stored pools, whose replays can be worked out by hand."""

from caraway.clone.cloning import clone_pool
from caraway.clone.replaying import replay
from caraway.condor.ads.reader import read_ads
from caraway.experiments.plan.pools import plan_pools
from caraway.experiments.request.options import PoolOptions
from caraway.experiments.request.scenario import builtin_scenario
from caraway.ingest.machines import snapshot_of
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.from_ad import job_from_ad
from caraway.model.jobs.job import Job
from caraway.model.records import Batch, PoolInfo
from caraway.text.source import Source
from collectors.embedded import EmbeddedPool
from tests.caraway.store.scratch import scratch_store

T = 1_790_000_000
PUNCTUAL = Source("punctual", "SIM_JITTER = false\nSIM_JOB_OVERHEAD = 0")


def job(cluster, submitted, start=None, seconds=100, owner="ann", proc=0, **more):
    """One that completed or, without a start, is idle. Times are seconds after T."""
    ad = {
        "ClusterId": cluster,
        "ProcId": proc,
        "GlobalJobId": f"ap.site.org#{cluster}.{proc}#{T + submitted}",
        "Owner": owner,
        "User": f"{owner}@site.org",
        "QDate": T + submitted,
        "RequestCpus": 1,
        "RequestMemory": 1024,
        "JobStatus": 1,
    }
    if start is not None:
        ad |= {"JobStatus": 4, "JobStartDate": T + start, "CompletionDate": T + start + seconds}
        ad["RemoteWallClockTime"] = seconds
    return ad | more


def machine(name="node1", cpus=1, **more):
    size = {"Cpus": cpus, "TotalSlotCpus": cpus, "TotalSlotMemory": cpus * 4096}
    names = {"Name": f"slot1@{name}", "Machine": name, "SlotType": "Partitionable"}
    return names | size | {"Start": True} | more


def stored(jobs, machines=None, config_lines="", **records):
    """`machines` are slot ads by the second after T at which they were seen."""
    machines = {0: [machine()]} if machines is None else machines
    history = scratch_store()
    batch = Batch(
        PoolInfo("p", "imported", "p", config_lines),
        jobs=[Job(job_from_ad(JobAttributes(ad)), ad) for ad in jobs],
        machines=[snapshot_of(T + time, ads) for time, ads in machines.items()],
        **records,
    )
    history.append([batch])
    return history


def recorded(folder, change=lambda ad: ad):
    def ads(name):
        with (folder / name).open("rb") as file:
            return [each.ad for each in read_ads(name, file)]

    slots = ads("slots-before.ads")
    return stored(map(change, ads("history.ads")), {slots[0]["LastHeardFrom"] - T: slots})


class SampledScenario:
    """A built-in scenario's pool, sampled into a store as `serve` does, on a clock of its own."""

    def __init__(self, name="campus", interval=30):
        (planned,) = plan_pools(PoolOptions(builtin_scenario(name)))
        self.history, self.pool, self.now = scratch_store(), planned.info.name, T
        self._interval = interval
        self._source = EmbeddedPool(
            planned, interval, self.history, lambda: self.now, first_backfill=0
        )

    def go_on(self, seconds):
        for _ in range(seconds // self._interval):
            self.now += self._interval
            self.history.append([self._source.sample(self.now)])
        return self


def cloned(history, start=None, end=None, config=""):
    period = (None if time is None else T + time for time in (start, end))
    return clone_pool(history, "p", *period, [PUNCTUAL, Source("own", config)])


def starts(clone):
    """Of the jobs that waited, in the order of submission: seconds after T, or None."""
    jobs = replay(clone.spec(), clone.start, clone.period, clone.drains).timeline.jobs
    times = jobs.sort_values(["submitted", "started"])["started"] - T
    return [None if time != time else time for time in times]


def facts(clone, basis):
    return "\n".join(fact.text for fact in clone.facts if fact.basis == basis)
