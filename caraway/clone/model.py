"""A clone: all that a twin needs to replay a period of a stored pool."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from caraway.clone.figures import JobTimeline, Period
from caraway.condor.config import Config, read_config
from caraway.text.source import Source
from caraway.twin.spec import InitialAccount, PoolSpec
from caraway.twin.startd.machine_shapes import MachineShape
from caraway.twin.workload import Replay

Basis = Literal["known", "inferred", "assumed"]

# What the inferred settings are called where a file's name would stand.
SETTINGS = "clone"
# The subject of the fact that a period was shortened.
PERIOD = "Period"
NOT_SAMPLED = Source("daemons", "")


class Fact(NamedTuple):
    basis: Basis
    subject: str
    text: str

    def __str__(self) -> str:
        return ": ".join(self)


@dataclass(frozen=True, eq=False)
class Clone:
    pool: str
    # The twin's time 0, in epoch seconds: the last negotiation cycle before the period.
    start: int
    period: Period
    # No end was asked for and every job had finished, so a replay follows its jobs until they have.
    drains: bool
    # What the ads show, and then the pool's own config.
    settings: Source
    configs: tuple[Source, ...]
    machines: tuple[MachineShape, ...]
    accounts: tuple[InitialAccount, ...]
    setfactors: tuple[tuple[str, float], ...]
    workload: Replay
    facts: tuple[Fact, ...]
    # What really happened. No replay reads it, and a saved clone has none.
    observed: JobTimeline | None = None
    # What its daemons said that they run with, which wins over `configs`.
    sampled: Source = NOT_SAMPLED

    @property
    def duration(self) -> int:
        return self.period[1] - self.start

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.settings, *self.configs, self.sampled

    def spec(self, config: Config | None = None, seed: int = 0) -> PoolSpec:
        return PoolSpec(
            config or read_config(self.sources),
            self.workload,
            self.setfactors,
            seed=seed,
            machines=self.machines,
            accounts=self.accounts,
        )
