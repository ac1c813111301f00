"""What the pages and routes are given to work with."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from caraway.experiments.workers.run_queue import RunQueue
from caraway.findings.judge import THRESHOLDS_KEY, thresholds_in_force
from caraway.findings.thresholds import Thresholds
from caraway.store import Store
from collectors.lookup import JobLookup, QueueReader
from collectors.sampler.health import Health

__all__ = ["THRESHOLDS_KEY", "Console"]


@dataclass(frozen=True)
class Console:
    store: Store
    runs: RunQueue
    clock: Callable[[], float] = time.time
    # Those of --thresholds, which win over any saved from the page.
    thresholds: Thresholds | None = None
    # "/" or "/some/path/".
    url_prefix: str = "/"
    # With --public, a viewer may not import or change anything that is stored.
    read_only: bool = False
    # Otherwise on Compare, which needs several simulated pools to be worth a first look.
    opens_on_overview: bool = False
    health: Callable[[], Health] = Health
    # By pool, what fetches the ads of queued jobs.
    queue_readers: Mapping[str, QueueReader] = field(default_factory=dict)
    # With none, boards are kept in the store.
    boards_folder: Path | None = None

    @property
    def lookup(self) -> JobLookup:
        return JobLookup(self.store, self.queue_readers)

    def current_thresholds(self) -> Thresholds:
        return thresholds_in_force(self.store, self.thresholds)
