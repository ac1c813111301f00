"""What the pages and routes are given to work with."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from caraway.experiments.run_queue import RunQueue
from caraway.findings.thresholds_file import DEFAULT_THRESHOLDS, Thresholds, read_thresholds
from caraway.store import Store
from caraway.text.source import decode
from collectors.sampler.health import Health

THRESHOLDS_KEY = "thresholds"


@dataclass(frozen=True)
class Console:
    store: Store
    runs: RunQueue
    clock: Callable[[], float] = time.time
    thresholds: Thresholds = DEFAULT_THRESHOLDS
    # "/" or "/some/path/".
    url_prefix: str = "/"
    # With --public, a viewer may not import or change anything that is stored.
    read_only: bool = False
    has_live_pools: bool = False
    health: Callable[[], Health] = Health

    def current_thresholds(self) -> Thresholds:
        """Thresholds edited on the page win over those of --thresholds."""
        return edited_thresholds(self.store) or self.thresholds


def edited_thresholds(store: Store) -> Thresholds | None:
    edited = store.get(THRESHOLDS_KEY)
    return read_thresholds(decode("thresholds", edited)) if edited else None
