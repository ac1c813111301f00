"""How sampling is going. It is kept in the store, so that every process can report it."""

from dataclasses import dataclass, replace

import msgspec

from caraway.store import Store, StoreError

HEALTH_KEY = "health"
HEARTBEAT_SECONDS = 2
# A sampler that has been silent for this long is taken to be dead.
MAX_HEARTBEAT_AGE = 15


@dataclass(frozen=True)
class Health:
    """The counts run from when the present sampler took over."""

    sampling: bool = False
    heartbeat: float | None = None
    started: float | None = None
    process: str = ""
    pools: tuple[str, ...] = ()
    # Seconds between samples, by pool, in the order of `pools`.
    intervals: tuple[float, ...] = ()
    # True while a simulated pool is working through its back-fill.
    catching_up: bool = False
    rounds: int = 0
    missed: int = 0
    errors: int = 0
    last_error: str = ""
    # What stops storing or judging just now, such as a full disk. Empty when all is well.
    problem: str = ""

    def at(self, now: float) -> "Health":
        """This report as it stands at `now`."""
        alive = self.heartbeat is not None and abs(now - self.heartbeat) <= MAX_HEARTBEAT_AGE
        return replace(self, sampling=self.sampling and alive)


def write_health(store: Store, health: Health) -> None:
    store.put(HEALTH_KEY, msgspec.json.encode(health))


def read_health(store: Store, now: float) -> Health:
    try:
        document = store.get(HEALTH_KEY)
    except StoreError as error:
        return Health(problem=str(error))
    return msgspec.json.decode(document or b"{}", type=Health).at(now)
