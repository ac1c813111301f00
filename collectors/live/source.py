"""A real pool, sampled through its collectors. It only reads, and asks for jobs only if told to."""

import time
from collections.abc import Callable

from caraway.condor.ads.ad import Ad
from caraway.errors import InputError
from caraway.ingest.ad_fields import as_time, kind_of, name_of
from caraway.ingest.normaliser import Normaliser
from caraway.model.history import History
from caraway.model.records import Batch, Poll, PoolInfo
from caraway.text.counts import first_few
from collectors.live.addresses import split_collectors
from collectors.live.clock import CollectorClock
from collectors.live.configs import ConfigPoll
from collectors.live.jobs.poll import JobPoll
from collectors.live.machines import MAX_SLOT_QUERY_SECONDS, SLOT_WAIT_SECONDS, MachinePoll
from collectors.live.query import AdQuery, QueryError, QueryProcess
from collectors.live.questions import POLL_QUERIES, direct_query, standby_query
from collectors.live.retry import MAX_BACK_OFF_SECONDS, Retry

MAX_POLL_SECONDS = 12.0
# For a small query: a collector's own ad, or a schedd's.
MAX_PROBE_SECONDS = 3.0
MAX_PROBLEMS_NAMED = 5

# Slot ads are most of a collector's work, so a larger pool is asked for them less often.
_SLOTS_PER_SECOND = 500


class LivePool:
    """One collector of a high-availability list answers each poll, so nothing is doubled."""

    # A poll that was missed cannot be made up.
    behind = False

    def __init__(
        self,
        text: str,
        via: str = "collector",
        history: History | None = None,
        new_process: Callable[[], QueryProcess] = QueryProcess,
        jobs: JobPoll | None = None,
        configs: ConfigPoll | None = None,
    ) -> None:
        self.info = PoolInfo(text, "live", text)
        self._jobs = jobs
        self._configs = configs
        self._direct = via == "direct"
        self._collectors = {address: Retry() for address in split_collectors(text)}
        self._current = next(iter(self._collectors))
        self._clock = CollectorClock()
        self._schedds: dict[str, Retry] = {}
        self._normaliser = (
            Normaliser(self.info) if history is None else Normaliser.resume(self.info, history)
        )
        self._daemon_queries = new_process()
        # These two may run across polls, so that neither holds a poll up.
        self._slot_queries = new_process()
        self._standby_queries = new_process()
        self._slots = Retry()
        self._machines = MachinePoll(
            self._slot_queries, configs.negotiator_knob if configs else lambda knob: None
        )
        self._slots_asked_at: float | None = None
        self._standby_asked: str | None = None

    def sample(self, now: float) -> Batch:
        began = time.monotonic()
        deadline = began + MAX_POLL_SECONDS
        batch = Batch(self.info)
        problems: list[str] = []
        ads = self._ask_collectors(now, deadline)
        ok = ads is not None
        if ads is not None:
            ads = _newest_of_each_name(ads, problems)
            self._clock.observe(self._current, ads, now, now + time.monotonic() - began)
            if self._direct:
                ads = self._with_direct_schedds(ads, now, deadline)
            if self._configs:
                self._configs.collect(batch, ads, self._clock.time(now))
            try:
                self._normaliser.add(batch, ads, self._clock.time(now), POLL_QUERIES)
                self._add_slots(batch, now + time.monotonic() - began)
            except InputError as error:
                ok = False
                problems.append(f"collector {self._current}: {error}")
            self._check_standbys(now)
        if self._jobs:
            self._jobs.collect(batch, ads, self._clock.time(now))
            problems += self._jobs.problems
        retries = (*self._collectors.values(), self._slots, *self._schedds.values())
        lasting = (
            self._clock.problem,
            self._machines.problem,
            *(each.problem for each in retries),
        )
        message = self._tell([*filter(None, lasting), *problems], ok)
        batch.polls.append(Poll(self._clock.time(now), ok, time.monotonic() - began, message))
        return batch

    def close(self) -> None:
        for process in (self._daemon_queries, self._slot_queries, self._standby_queries):
            process.close()
        for poll in self._jobs, self._configs:
            if poll:
                poll.close()

    def _ask_collectors(self, now: float, deadline: float) -> list[Ad] | None:
        """Stay with the collector that works: one that has just come back knows few ads."""
        order = sorted(
            self._collectors,
            key=lambda address: (self._collectors[address].back_off, address != self._current),
        )
        for address in order:
            if time.monotonic() >= deadline:
                break
            try:
                ads = self._ask_collector(address, deadline, is_last=address == order[-1])
            except QueryError as error:
                self._collectors[address].fail(f"collector {address} {error}", now)
            else:
                self._collectors[address] = Retry()
                self._current = address
                return ads
        return None

    def _ask_collector(self, address: str, deadline: float, is_last: bool) -> list[Ad]:
        ads: list[Ad] = []
        for kind, query in POLL_QUERIES.items():
            seconds = deadline - time.monotonic()
            if not is_last:
                # Leave time for the next collector.
                seconds = min(seconds / 2, MAX_PROBE_SECONDS if kind == "collector" else seconds)
            ads += self._ask(query._replace(address=address), seconds)
        return ads

    def _ask(self, query: AdQuery, seconds: float) -> list[Ad]:
        if seconds <= 0:
            raise QueryError(f"did not finish answering within {MAX_POLL_SECONDS:g} s")
        return self._daemon_queries.ask(query, seconds)

    def _with_direct_schedds(self, ads: list[Ad], now: float, deadline: float) -> list[Ad]:
        """The collector's copy stands in for a schedd that cannot be asked."""
        schedds = {name_of(ad, "schedd"): ad for ad in ads if kind_of(ad) == "schedd"}
        self._schedds = {name: self._schedds.get(name) or Retry() for name in schedds}
        for name, copy in schedds.items():
            address = copy.get("MyAddress")
            seconds = deadline - time.monotonic()
            if address and self._schedds[name].is_due(now) and seconds >= MAX_PROBE_SECONDS:
                schedds[name] = self._ask_schedd(name, str(address), now) or copy
        return [ad for ad in ads if kind_of(ad) != "schedd"] + list(schedds.values())

    def _ask_schedd(self, name: str, address: str, now: float) -> Ad | None:
        try:
            reply = self._ask(direct_query(address), MAX_PROBE_SECONDS)
        except QueryError as error:
            self._schedds[name].fail(f"schedd {name} {error}", now)
            return None
        self._schedds[name] = Retry()
        return next((ad for ad in reply if ad.get("Name") == name), None)

    def _add_slots(self, batch: Batch, now: float) -> None:
        if not self._machines.finish(batch):
            return
        try:
            if self._slots_asked_at is None and self._slots.is_due(now):
                query = self._machines.slot_query(self._current, now)
                self._slot_queries.start(query, MAX_SLOT_QUERY_SECONDS)
                self._slots_asked_at = now
            if self._slots_asked_at is None or not self._slot_queries.is_done(SLOT_WAIT_SECONDS):
                return
            asked_at, self._slots_asked_at = self._slots_asked_at, None
            ads = self._slot_queries.reply()
        except QueryError as error:
            self._slots.fail(f"no slot ads: the collector {error}", now)
            return
        pause = min(len(ads) // _SLOTS_PER_SECOND, MAX_BACK_OFF_SECONDS)
        self._slots = Retry(next_try=asked_at + pause)
        moment = self._clock.time(asked_at)
        self._machines.begin(self._current, ads, asked_at, moment)
        self._machines.finish(batch)
        self._normaliser.add(batch, self._machines.described(ads), moment, ["slots"])

    def _check_standbys(self, now: float) -> None:
        """Find out, one at a time, whether the collectors that are not in use would answer."""
        if self._standby_asked is not None and not self._standby_queries.is_done():
            return
        address, self._standby_asked = self._standby_asked, None
        try:
            if address is not None:
                self._standby_queries.reply()
                self._standby_queries.stop()
                self._collectors[address] = Retry(next_try=now + MAX_BACK_OFF_SECONDS)
            elif address := self._standby_due(now):
                self._standby_queries.start(standby_query(address), MAX_POLL_SECONDS)
                self._standby_asked = address
        except QueryError as error:
            self._standby_queries.stop()
            self._collectors[str(address)].fail(f"collector {address} {error}", now)

    def _standby_due(self, now: float) -> str | None:
        due = (address for address, each in self._collectors.items() if each.is_due(now))
        return next((address for address in due if address != self._current), None)

    def _tell(self, problems: list[str], ok: bool) -> str:
        told = first_few(problems, MAX_PROBLEMS_NAMED)
        if ok and any(each.problem for each in self._collectors.values()):
            told.append(f"sampling from {self._current}")
        return "; ".join(told)


def _newest_of_each_name(ads: list[Ad], problems: list[str]) -> list[Ad]:
    """A daemon that has changed its address has two ads, until the older one expires."""
    newest: dict[tuple[str, str], Ad] = {}
    for ad in ads:
        kind = kind_of(ad) or "daemon"
        try:
            key = kind, name_of(ad, kind)
        except InputError as error:
            # One ad that cannot be used must not cost the whole poll.
            problems.append(f"skipped an ad: {error}")
            continue
        if key not in newest or _recency(ad) >= _recency(newest[key]):
            newest[key] = ad
    return list(newest.values())


def _recency(ad: Ad) -> tuple[int, int]:
    return as_time(ad.get("LastHeardFrom")) or 0, as_time(ad.get("DaemonStartTime")) or 0
