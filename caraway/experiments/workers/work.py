"""The kinds of work that the server hands to worker processes. Each is named by its inputs."""

import pickle
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from caraway.clone.backtest import Backtest, backtest
from caraway.clone.forecast import Forecast, forecast
from caraway.clone.model import Clone, Fact
from caraway.condor.config import read_config
from caraway.experiments.inputs.groups import GroupQuota, group_quotas
from caraway.experiments.inputs.machines import Size, commonest, size_of
from caraway.experiments.plan.pools import requested_clone
from caraway.experiments.plan.run_plan import RunRequest, plan_run
from caraway.experiments.request.clone_file import scenario_text
from caraway.experiments.request.options import PoolOptions, StoredPool
from caraway.experiments.run import Progress, Run, count_parts, join_parts, run_part
from caraway.experiments.workers.answering import least_machines
from caraway.experiments.workers.runners import in_turn
from caraway.model.jobs.job import Job
from caraway.model.jobs.record import JobId

Result = TypeVar("Result")

# A setting whose value may name a job attribute, which the clone must then carry.
_HAS_WORD = re.compile(r"=.*?\b(?!true\b|false\b)[a-z_]", re.IGNORECASE)


class Work(ABC, Generic[Result]):
    """Hashable. Only `do` runs in a worker, so the rest must be quick."""

    # What a page says meanwhile.
    doing = "Simulating"

    @property
    def needs(self) -> "Cloning | None":
        """What must be done first. `do` is given its result."""
        return None

    def count_parts(self) -> int:
        return 1

    @abstractmethod
    def do(self, part: int, cloned: "Cloned | None", progress: Progress) -> Any: ...

    def join(self, parts: Sequence[Any]) -> Result:
        result: Result = parts[0]
        return result

    def weight(self, result: Result | None) -> int:
        """About how many bytes it holds, if that can be many."""
        return 0


class Cloned(NamedTuple):
    """A clone as the server holds it: what pages say of it, and the rest packed for workers."""

    period: tuple[int, int]
    facts: tuple[Fact, ...]
    machines: int
    jobs: int
    commonest: Size
    quotas: tuple[GroupQuota, ...]
    packed: bytes

    def unpack(self) -> Clone:
        clone: Clone = pickle.loads(self.packed)
        return clone


@dataclass(frozen=True)
class Cloning(Work[Cloned]):
    options: PoolOptions
    doing = "Cloning the pool"

    @classmethod
    def of(cls, options: PoolOptions) -> "Cloning":
        """Without what only changes the clone later, so that many questions share one."""
        sets, varies = (
            tuple(filter(_HAS_WORD.search, s)) for s in (options.every_set, options.varies)
        )
        return cls(
            PoolOptions(
                from_pool=options.from_pool,
                sets=sets,
                varies=varies,
                configs=options.configs,
                variants=options.variants,
            )
        )

    def do(self, part: int, cloned: Cloned | None, progress: Progress) -> Cloned:
        clone = requested_clone(self.options)
        assert clone
        machines = sum(shape.machines for shape in clone.machines)
        jobs, size = len(clone.workload.listed), size_of(commonest(clone.machines))
        quotas = group_quotas(read_config(clone.sources))
        return Cloned(clone.period, clone.facts, machines, jobs, size, quotas, pickle.dumps(clone))

    def weight(self, result: Cloned | None) -> int:
        return len(result.packed) if result else 0


@dataclass(frozen=True)
class WhatIf(Work[Run]):
    request: RunRequest

    @property
    def needs(self) -> Cloning | None:
        return Cloning.of(self.request.options) if self.request.options.from_pool else None

    def count_parts(self) -> int:
        """A search's runs depend on each other."""
        parts = count_parts(self.request.options)
        return 1 if self.request.options.least else parts

    def do(self, part: int, cloned: Cloned | None, progress: Progress) -> Any:
        plan = plan_run(self.request, cloned and cloned.unpack())
        if self.request.options.least:
            return least_machines(plan, in_turn, progress)
        return run_part(plan, part, progress)

    def check(self, cloned: Cloned | None, progress: Progress) -> None:
        """In a worker too. It raises what planning the run would."""
        plan_run(self.request, cloned and cloned.unpack())

    def join(self, parts: Sequence[Any]) -> Run:
        return super().join(parts) if self.request.options.least else join_parts(parts)

    def weight(self, result: Run | None) -> int:
        """A packed value takes a byte, as does a character."""
        options = self.request.options
        variants = (config for _, config in options.variants)
        texts = filter(None, (options.scenario, *options.workloads, *options.configs, *variants))
        return sum(len(source.text) for source in texts) + (result.values if result else 0)


@dataclass(frozen=True)
class _OnPresentPool(Work[Result]):
    cloning: Cloning

    @property
    def needs(self) -> Cloning:
        return self.cloning


def present_clone(options: PoolOptions) -> Cloning:
    """The pool as it was, whatever is asked of it."""
    return Cloning(PoolOptions(from_pool=options.from_pool, configs=options.configs))


@dataclass(frozen=True)
class Backtesting(_OnPresentPool[Backtest]):
    doing = "Back-testing the clone"

    def do(self, part: int, cloned: Cloned | None, progress: Progress) -> Backtest:
        assert cloned
        return backtest(cloned.unpack(), progress=progress)


@dataclass(frozen=True)
class Saving(_OnPresentPool[str]):
    """The clone as a scenario file."""

    anonymise: bool

    def do(self, part: int, cloned: Cloned | None, progress: Progress) -> str:
        assert cloned
        return scenario_text(cloned.unpack(), self.anonymise)

    def weight(self, result: str | None) -> int:
        return len(result or "")


@dataclass(frozen=True)
class Forecasting(Work[Forecast]):
    """As of the pool's `end`, or of the newest that is stored."""

    pool: StoredPool
    id: JobId
    job: Job = field(compare=False)
    doing = "Forecasting"

    def do(self, part: int, cloned: Cloned | None, progress: Progress) -> Forecast:
        from caraway.store import Store  # A what-if's worker starts sooner without it.

        with Store.open(self.pool.data, create=False) as store:
            record, pool = self.job.record, self.pool
            return forecast(store, pool.name, record, pool.end, (), progress, self.job.ad)
