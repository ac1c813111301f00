"""What every daemon of a pool can reach. It holds no daemon."""

from caraway.twin.clock import Clock
from caraway.twin.jitter import Jitter
from caraway.twin.ledger import Ledger
from caraway.twin.notes import Notes
from caraway.twin.spec import PoolSpec
from caraway.twin.stats.settings import read_stats_settings


class Environment:
    def __init__(self, spec: PoolSpec, start: int, wanted: frozenset[str] | None = None) -> None:
        self.config = config = spec.config
        self.clock = Clock(start)
        self.jitter = Jitter(config, spec.seed)
        self.notes = Notes(config)
        self.ledger = Ledger()
        self.stats_settings = read_stats_settings(config, self.notes, wanted)
        self._domain = config.text("UID_DOMAIN") or "example.org"

    def with_domain(self, submitter: str) -> str:
        return submitter if "@" in submitter else f"{submitter}@{self._domain}"

    def without_domain(self, submitter: str) -> str:
        return submitter.removesuffix(f"@{self._domain}")
