"""Everything that fixes a simulated pool's behaviour, apart from when it is polled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from caraway.condor.config import Config
from caraway.twin.startd.machine_shapes import MachineShape, read_machine_shapes
from caraway.twin.workload import Workload

EventName = Literal["restart", "reschedule", "remove", "reconfig"]


class PoolEvent(NamedTuple):
    """An administrator's command, `time` seconds after the pool starts.

    `restart` restarts the first schedd, `reschedule` and `reconfig` go to every daemon that
    takes them, and `remove` removes every job in the pool.
    """

    time: float
    what: EventName


class InitialAccount(NamedTuple):
    """What the accountant knows of a submitter at the start. A ceiling of -1 is none."""

    submitter: str
    real_priority: float = 0.5
    floor: int = 0
    ceiling: int = -1
    # Where names are replaced: its `table_places` at each of SIM_SCHEDD_NAMES.
    places: tuple[tuple[int, ...], ...] = ()


@dataclass(frozen=True, slots=True)
class PoolSpec:
    config: Config
    workload: Workload
    setfactors: tuple[tuple[str, float], ...] = ()
    events: tuple[PoolEvent, ...] = ()
    seed: int = 0
    machines: tuple[MachineShape, ...] | None = None  # None: those that the config describes
    accounts: tuple[InitialAccount, ...] = ()

    def machine_shapes(self) -> Sequence[MachineShape]:
        return read_machine_shapes(self.config) if self.machines is None else self.machines
