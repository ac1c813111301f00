"""On random histories, a finding, `why` and a page never contradict each other about a moment."""

import random

import pytest

from caraway.condor.ads.ad import Expression
from caraway.findings import check_pool
from caraway.findings.thresholds_file import DEFAULT_THRESHOLDS
from caraway.ingest.machines import snapshot_of
from caraway.ingest.normaliser import Normaliser
from caraway.model.kinds import AD_KINDS
from caraway.model.records import Batch, Poll, PoolInfo
from caraway.model.snapshots import QueueGroup, QueueSnapshot
from caraway.why import why_idle
from tests.caraway.why.pools import SIZES, daemon, group, static
from tests.dashboard.pages.conftest import NOW
from tests.dashboard.pages.test_what_is_current import between

POOL = PoolInfo("p", "live", "p")
START, STEP, POLLS_A_SPELL = NOW - 20_000, 60, 9
RUNNING, IDLE = 4, 12
SUBMITTER = "physics.ann@x"
# Each fault, with the cause that `why` gives for it and the finding that it raises.
FAULTS = {
    "none": ("next-cycle", None),
    "negotiator gone": ("no-negotiator", "no-negotiator"),
    "negotiator hung": ("no-negotiator", "no-negotiator"),
    "schedd full": ("schedd-limit", "schedd-limit"),
    "schedd curbed": ("schedd-limit", "schedd-limit"),
    "schedd out of memory": ("schedd-limit", "schedd-limit"),
    "limit used up": ("concurrency-limit", "limit-reached"),
    "quota used up": ("quota", None),
}
# In 4, the groups' ads have left the pool by the time that the past is asked about.
SEEDS = [pytest.param(seed, marks=() if seed in (0, 4) else pytest.mark.long) for seed in range(20)]


class RandomHistory:
    """Four jobs run and twelve wait beside twelve free cores, under one fault after another."""

    def __init__(self, store, seed):
        self.store, self.random, self.normaliser = store, random.Random(seed), Normaliser(POOL)
        self.time = self.last_cycle = START

    def poll(self, fault, ahead=0):
        self.time += STEP
        time, ok = self.time + ahead, ahead or self.random.random() > 0.05
        batch = Batch(POOL, polls=[Poll(time, bool(ok), 0.1)])
        if ok and not ahead:
            slots = self._slots()
            ads = [ad | {"LastHeardFrom": time} for ad in [*self._daemons(fault), *slots]]
            self.normaliser.add(batch, ads, time, AD_KINDS)
            caps = {"db": RUNNING if fault == "limit used up" else 100}
            batch.machines.append(snapshot_of(time, slots, caps))
        if ok:
            batch.queues.append(self._queue(time, 999 if ahead else IDLE))
        self.store.append([batch])

    def _daemons(self, fault):
        counts = {"RunningJobs": RUNNING, "IdleJobs": IDLE, "HeldJobs": 0}
        yield daemon("Submitter", SUBMITTER, ScheddName="ap", **counts)
        yield daemon(
            "Scheduler",
            "ap",
            **{f"Total{name}": count for name, count in counts.items()},
            ShadowsRunning=RUNNING,
            MaxJobsRunning=RUNNING if fault == "schedd full" else 100,
            CurbMatchmaking=fault == "schedd curbed",
            ScheddSwapExhausted=fault == "schedd out of memory",
        )
        if not fault.startswith("negotiator"):
            self.last_cycle = self.time
            quota = RUNNING + self.random.random() if fault == "quota used up" else 14
            yield group("<none>", 16, 0, NegotiatorName="cm")
            yield group("physics", quota, RUNNING, NegotiatorName="cm", Requested=RUNNING + IDLE)
        if fault != "negotiator gone":
            yield daemon("Negotiator", "cm", LastNegotiationCycleEnd0=self.last_cycle)

    def _slots(self):
        claim = {"user": "physics.ann", "ConcurrencyLimits": "db"}
        return [
            static(f"n{n}", EnteredCurrentState=self.time, **(claim if n < RUNNING else {}))
            for n in range(RUNNING + IDLE)
        ]

    def _queue(self, time, idle):
        ad = {"JobUniverse": 5, "RequestCpus": 1, "RequestMemory": 1024, "ConcurrencyLimits": "db"}
        ad["Requirements"] = Expression(SIZES)
        groups = [("running", RUNNING, ("1.0",)), ("idle", idle, ("2.0",))]
        return QueueSnapshot("ap", time, tuple(QueueGroup(SUBMITTER, *g, ad) for g in groups))


@pytest.mark.parametrize("seed", SEEDS)
def test_findings_why_and_pages_agree(site, store, seed):
    history, said = RandomHistory(store, seed), {}
    history.poll("none", ahead=86_400)
    for fault in ["none", *history.random.sample(list(FAULTS), len(FAULTS))]:
        for _ in range(POLLS_A_SPELL):
            history.poll(fault)
        if not store.last_poll("p").ok:
            history.poll(fault)
        waits = why_idle(store, "p").explanations
        found = {each.id: each for each in check_pool(store, "p", DEFAULT_THRESHOLDS, None)}
        causes = {each.cause for each in waits}
        assert sum(each.group.size for each in waits) == IDLE

        cause, finding = FAULTS[fault]
        assert cause in causes
        assert found.keys() & {each for _, each in FAULTS.values()} == {finding} - {None}
        if cause == "quota":
            assert "idle-cores" not in found
        said[history.time] = causes, store.last_poll("p").ok

    for time, (causes, answered) in said.items():
        assert {each.cause for each in why_idle(store, "p", at=time).explanations} == causes
        if answered:
            [limit] = site.open(f"/slots?{between(START, time)}").card("Concurrency limits").rows
            assert (limit["state"] == "Reached") == ("concurrency-limit" in causes)
            assert limit["waiting"] == IDLE
