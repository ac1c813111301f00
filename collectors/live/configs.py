"""Daemons' configs, asked for beside the polls when a daemon has started or been reconfigured."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import partial

from caraway.condor.ads.ad import Ad
from caraway.condor.daemon_knobs import is_asked_of
from caraway.ingest.ad_fields import kind_of, name_of
from caraway.ingest.restarts import Life, life_of
from caraway.model.history import History
from caraway.model.kinds import DAEMON_KINDS
from caraway.model.records import Batch, DaemonConfig
from caraway.state.config import newest_configs
from collectors.live.query import KnobQuery, QueryError, QueryProcess

MAX_CONFIG_QUERY_SECONDS = 60.0
# Many a daemon shows its config to no one else. That is no fault, and seldom changes.
REFUSAL_SECONDS = 900

_Daemon = tuple[str, str]


class ConfigPoll:
    def __init__(
        self,
        pool: str,
        history: History,
        new_process: Callable[[], QueryProcess] = QueryProcess,
        executor: Executor | None = None,
    ) -> None:
        self._process = new_process()
        self._executor = executor or ThreadPoolExecutor(1, "configs")
        self._known = {each[:2]: each for each in newest_configs(history, pool, None)}
        # The life in which each daemon was last asked, and when if it refused.
        self._asked: dict[_Daemon, tuple[Life, int | None]] = {}
        self._replies: Future[dict[_Daemon, dict[str, str] | None]] | None = None

    def negotiator_knob(self, name: str) -> str | None:
        """In any letter case, and None if no negotiator has given it."""
        negotiators = (each for each in self._known.values() if each.kind == "negotiator")
        newest = max(negotiators, key=lambda each: each.time, default=None)
        knobs = newest.knobs.items() if newest else ()
        return next((text for knob, text in knobs if knob.upper() == name.upper()), None)

    def collect(self, batch: Batch, ads: Sequence[Ad], now: int) -> None:
        """Adds the configs that have come in changed, and asks for those that are due."""
        if self._replies is not None:
            if not self._replies.done():
                return
            replies, self._replies = self._replies.result(), None
            for daemon, knobs in replies.items():
                self._take(batch, daemon, knobs, now)
        due = {}
        for ad in ads:
            if (kind := kind_of(ad)) in DAEMON_KINDS and ad.get("MyAddress"):
                daemon, life = (kind, name_of(ad, kind)), life_of(ad)
                asked_in, refused = self._asked.get(daemon, (None, None))
                if life != asked_in or (refused and abs(now - refused) >= REFUSAL_SECONDS):
                    self._asked[daemon] = life, None
                    due[daemon] = KnobQuery(str(ad["MyAddress"]), kind, partial(is_asked_of, kind))
        if due:
            self._replies = self._executor.submit(partial(self._ask, due))

    def close(self) -> None:
        self._process.close()

    def _ask(self, due: dict[_Daemon, KnobQuery]) -> dict[_Daemon, dict[str, str] | None]:
        replies: dict[_Daemon, dict[str, str] | None] = {}
        for daemon, query in due.items():
            try:
                [knobs] = self._process.ask(query, MAX_CONFIG_QUERY_SECONDS)
                replies[daemon] = {knob: str(text) for knob, text in knobs.items()}
            except QueryError:
                replies[daemon] = None
        # It may be weeks until the next question.
        self._process.stop()
        return replies

    def _take(self, batch: Batch, daemon: _Daemon, knobs: dict[str, str] | None, now: int) -> None:
        life, before = self._asked[daemon][0], self._known.get(daemon)
        if knobs is None:
            self._asked[daemon] = life, now
        elif before is None or knobs != before.knobs:
            # It has been in force since the daemon read it.
            time = max(life) if (before.time if before else 0) < max(life) <= now else now
            self._known[daemon] = DaemonConfig(*daemon, time, knobs)
            batch.configs.append(self._known[daemon])
