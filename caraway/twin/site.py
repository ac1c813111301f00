"""The parts of a pool that all of its daemons share."""

from random import Random

from caraway.twin.clock import Clock
from caraway.twin.ledger import Ledger
from caraway.twin.notes import Notes
from caraway.twin.pool_collector import PoolCollector
from caraway.twin.schedd.autoclusters import Requests
from caraway.twin.schedd.rounding import Rounding
from caraway.twin.spec import PoolSpec
from caraway.twin.startd.slots import Holder, Slots
from caraway.twin.stats.settings import read_stats_settings


class Site:
    def __init__(self, spec: PoolSpec, start: int, keep_jobs: bool) -> None:
        self.config = config = spec.config
        self.clock = Clock(start)
        self.notes = Notes(config)
        self.evictions = Random(f"evictions {spec.seed}")
        self.stats_settings = read_stats_settings(config, self.notes)
        self.rounding = Rounding(config)
        self.requests = Requests(config, self.rounding, self.notes)
        self.slots = Slots(config, self.clock)
        self.collector = PoolCollector(config, self.clock, self.slots)
        self.ledger = Ledger(keep_jobs)
        self.holders: dict[str, Holder] = {}
        self._domain = config.text("UID_DOMAIN") or "example.org"

    def qualified(self, submitter: str) -> str:
        return submitter if "@" in submitter else f"{submitter}@{self._domain}"

    def plain(self, name: str) -> str:
        return name.removesuffix(f"@{self._domain}")

    def holder(self, name: str) -> Holder:
        return self.holders.setdefault(name, Holder(name))
