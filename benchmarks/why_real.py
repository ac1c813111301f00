"""What `why` says of random jobs on real daemons, held against what they then do.

It needs HTCONDOR_BIN, and takes a quarter of an hour, nearly all of it asleep.
"""

import os
import random
import re
import tempfile
import time
from contextlib import ExitStack, closing
from typing import Any
from unittest.mock import patch

from benchmarks.result import Result
from benchmarks.support.measuring import MissingProgramError, scaled
from caraway.store import Store
from caraway.why import WhyReport, why_idle
from collectors.live.configs import ConfigPoll
from collectors.live.jobs import poll
from collectors.live.jobs.poll import JobPoll
from collectors.live.source import LivePool
from tests.caraway.why.scoring import Events, Score
from tests.real.pool import RealPool, programs_folder

SECONDS, WAVE_SECONDS, QUEUE_SECONDS, POLL_SECONDS = 840, 45, 8, 3
# Time for two cycles at the stock interval, after the last question.
LAST_SECONDS = 130
USERS = ("alice", "bob", "carol", "dave")
MACHINES = {
    "small": "NUM_CPUS = 2\nMEMORY = 2048",
    "medium": "NUM_CPUS = 4\nMEMORY = 8192",
    "big": "NUM_CPUS = 8\nMEMORY = 16384",
}
CONFIGS = (
    "",
    "use FEATURE : StaticSlots\nCLAIM_WORKLIFE = 0",
    "GROUP_NAMES = a, b\nGROUP_QUOTA_a = 6\nGROUP_QUOTA_b = 4\nGROUP_ACCEPT_SURPLUS_a = true",
)
CLAIMS = {
    "next-cycle": ("that did not start within two cycles", 10),
    "busy": ("that started with nothing having ended", 10),
    "never": ("that started", 0),
}


class _Trial:
    """One pool at its stock timings, sampled as a server would but for a quicker queue."""

    def __init__(self, stack: ExitStack, store: Store, seed: int) -> None:
        self._config, self._chance = CONFIGS[seed % len(CONFIGS)], random.Random(seed)
        self.pool = stack.enter_context(RealPool(f"{self._config}\nLIC_LIMIT = 2", MACHINES))
        # Any of the pools' configs lets a client read them all.
        stack.enter_context(patch.dict(os.environ, self.pool.environment()))
        name, self._store = self.pool.address, store
        jobs, configs = JobPoll(name, store), ConfigPoll(name, store)
        source = LivePool(name, history=store, jobs=jobs, configs=configs)
        self._source = stack.enter_context(closing(source))
        self.reports: list[WhyReport] = []

    def submit(self) -> None:
        choice, user = self._chance.choice, self._chance.choice(USERS)
        lines = [
            f"arguments = {choice([20, 40, 90])}",
            f"request_cpus = {choice([1] * 8 + [2, 2, 4])}",
            f"request_memory = {choice([200, 200, 900, 900, 900, 3000])}",
            choice([""] * 18 + ["concurrency_limits = lic", "requirements = TARGET.HasMoss"]),
            f"accounting_group = {'ab'[USERS.index(user) % 2]}" * ("GROUP" in self._config),
            f"queue {choice([1, 2, 3, 5, 8])}",
        ]
        self.pool.submit("\n".join(lines), user=user)

    def sample(self, may_ask: bool) -> None:
        batch = self._source.sample(time.time())
        self._store.append([batch])
        if batch.queues and may_ask:
            self.reports.append(why_idle(self._store, self.pool.address))

    def events(self) -> Events:
        jobs: list[Any] = self.pool.ads("condor_q", "-allusers") + self.pool.ads("condor_history")
        log = (self.pool.folder / "cm" / "log" / "NegotiatorLog").read_text()
        began = re.findall(r"^(\S+ \S+) -+ Started Negotiation Cycle", log, re.MULTILINE)
        return Events(
            {
                f"{j['ClusterId']}.{j['ProcId']}": j["JobStartDate"]
                for j in jobs
                if "JobStartDate" in j
            },
            sorted(job["CompletionDate"] for job in jobs if job.get("CompletionDate")),
            [int(time.mktime(time.strptime(each, "%m/%d/%y %H:%M:%S"))) for each in began],
        )


def run(scale: float = 1) -> list[Result]:
    if programs_folder() is None:
        raise MissingProgramError("HTCONDOR_BIN names no folder of HTCondor's daemons")
    score = measure(range(scaled(len(CONFIGS), scale)))
    return [
        Result(
            f"Of {score.told[kind]:,} jobs told `{kind}` on real daemons, those {wrong}",
            100 * score.share_wrong(kind),
            "%",
            limit,
        )
        for kind, (wrong, limit) in CLAIMS.items()
    ]


def measure(seeds: range) -> Score:
    score = Score()
    with ExitStack() as stack:
        stack.enter_context(patch.object(poll, "QUEUE_SECONDS", QUEUE_SECONDS))
        store = stack.enter_context(Store.open(stack.enter_context(tempfile.TemporaryDirectory())))
        trials = [_Trial(stack, store, seed) for seed in seeds]
        began, waves = time.monotonic(), 0
        while (elapsed := time.monotonic() - began) < SECONDS:
            may_ask = elapsed < SECONDS - LAST_SECONDS
            if may_ask and elapsed >= waves * WAVE_SECONDS:
                waves += 1
                for trial in trials * 3:
                    trial.submit()
            for trial in trials:
                trial.sample(may_ask)
            time.sleep(POLL_SECONDS)
        for seed, trial in zip(seeds, trials, strict=True):
            events = trial.events()
            for report in trial.reports:
                score.add(report, events, seed)
    return score
