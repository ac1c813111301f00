"""Ranks all stored pools by their findings, judging again only those that may have changed."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from caraway.alerts.stored import firing_alerts
from caraway.analysis.pool.summary import summarise_pool
from caraway.findings import Finding, exit_status
from caraway.findings.judge import judge_pool, thresholds_in_force
from caraway.findings.rules import rules_in_force
from caraway.findings.thresholds import Thresholds
from caraway.model.records import PoolInfo
from caraway.overview.totals import NOTHING, PoolFigures, Total, add_up, slot_marks
from caraway.state import PoolState
from caraway.state.staleness import is_fresh
from caraway.store import Store

# A sampled pool changes with every poll, so it is judged again by the clock and by its alerts.
JUDGE_SAMPLED_EVERY = 30
# An import can replace values without lengthening any series.
JUDGE_OTHERS_EVERY = 3600
# The processor time that one call spends on pools, after which it leaves the rest to the next.
MAX_SURVEY_SECONDS = 1.0

ORIGINS = ("live", "imported", "simulated")


class RankedPool(NamedTuple):
    """`level` is 0, 1 or 2 for a worst finding of info, warning or critical."""

    pool: PoolInfo
    level: int
    faults: int
    is_judged: bool
    # An import with no fault found, and neither schedds nor slots in which to find one.
    is_unknown: bool = False


class Ranking(NamedTuple):
    """The worst first, and simulated pools after all real ones."""

    ranked: list[RankedPool]
    # By origin, where there are several real pools of it and all have been read.
    totals: dict[str, Total]
    # How many pools have not been judged as they now are.
    pending: int


class _Revision(NamedTuple):
    """A pool is judged again as soon as its `verdict` differs, and read again on new `samples`."""

    verdict: Hashable
    samples: Hashable
    is_sampled: bool


class _Result(NamedTuple):
    revision: _Revision
    judged: float
    findings: list[Finding]
    counted: PoolFigures


class Survey:
    """Any thread may call it. `thresholds` win over those in the store."""

    def __init__(
        self,
        store: Store,
        thresholds: Thresholds | None = None,
        work_clock: Callable[[], float] = time.thread_time,
    ) -> None:
        self._store, self._thresholds, self._work_clock = store, thresholds, work_clock
        self._results: dict[str, _Result] = {}
        self._lock = threading.Lock()

    def rank(self, pools: Sequence[PoolInfo], now: float) -> Ranking:
        """`pools` are all that are stored. Until one is judged, its alerts give its place."""
        alerts: dict[str, list[Finding]] = defaultdict(list)
        for alert in firing_alerts(self._store):
            if alert.clear_since is None:
                alerts[alert.pool].append(alert.finding)
        with self._lock:
            self._results = {
                p.name: self._results[p.name] for p in pools if p.name in self._results
            }
            pending = self._catch_up(pools, self._revisions(pools, alerts, now), now)
            results = dict(self._results)
        ranked = [_ranked(pool, results.get(pool.name), alerts[pool.name]) for pool in pools]
        return Ranking(sorted(ranked, key=_rank), _totals(pools, results, now), pending)

    def details(self, pool: PoolInfo, now: float) -> tuple[list[Finding], PoolFigures]:
        """A pool's findings and figures, as they were ranked."""
        result = self._results.get(pool.name) or self._judged(pool, _Revision(0, 0, False), now)
        return result.findings, result.counted

    def _revisions(
        self, pools: Iterable[PoolInfo], alerts: Mapping[str, list[Finding]], now: float
    ) -> dict[str, _Revision]:
        """Sampled pools first, since theirs is the trouble of the moment, and then the newest."""
        store, found = self._store, {}
        standards = hash(
            repr((thresholds_in_force(store, self._thresholds), rules_in_force(store)))
        )
        stored = store.pool_revisions()
        for pool in sorted(pools, key=lambda pool: -stored.get(pool.name, (0,))[0]):
            samples = stored.get(pool.name)
            state = PoolState(store, pool.name) if pool.origin != "imported" else None
            if state and (poll := state.poll) and state.is_sampled(now):
                firing = frozenset((each.key, each.severity) for each in alerts.get(pool.name, ()))
                verdict = standards, firing, poll.ok, samples is None
                found[pool.name] = _Revision(verdict, (samples, poll.time), True)
            else:
                found[pool.name] = _Revision((standards, samples), samples, False)
        return dict(sorted(found.items(), key=lambda item: not item[1].is_sampled))

    def _catch_up(
        self, pools: Iterable[PoolInfo], revisions: Mapping[str, _Revision], now: float
    ) -> int:
        """Does the most urgent work that fits in one call, and returns how many pools wait."""
        by_name, results = {pool.name: pool for pool in pools}, self._results
        changed = [
            name
            for name, revision in revisions.items()
            if name not in results or results[name].revision.verdict != revision.verdict
        ]
        others = sorted(revisions.keys() - changed, key=lambda name: results[name].judged)
        sampled = [name for name in others if revisions[name].is_sampled]
        resting = [name for name in others if not revisions[name].is_sampled]
        news = [name for name in changed if revisions[name].is_sampled]
        waiting, deadline = set(changed), self._work_clock() + MAX_SURVEY_SECONDS
        for name in dict.fromkeys([*news, *sampled, *changed, *resting]):
            pool, revision = by_name[name], revisions[name]
            every = JUDGE_SAMPLED_EVERY if revision.is_sampled else JUDGE_OTHERS_EVERY
            if name in waiting or not 0 <= now - results[name].judged < every:
                results[name] = self._judged(pool, revision, now)
            elif revision != results[name].revision:
                results[name] = results[name]._replace(revision=revision, counted=self._read(pool))
            waiting.discard(name)
            if self._work_clock() > deadline:
                break
        return len(waiting)

    def _judged(self, pool: PoolInfo, revision: _Revision, now: float) -> _Result:
        findings = judge_pool(self._store, pool.name, now, self._thresholds)
        return _Result(revision, now, findings, self._read(pool))

    def _read(self, pool: PoolInfo) -> PoolFigures:
        summary = summarise_pool(state := PoolState(self._store, pool.name))
        return PoolFigures(summary, slot_marks(state, summary))


def _ranked(pool: PoolInfo, result: _Result | None, alerts: list[Finding]) -> RankedPool:
    findings = alerts if result is None else result.findings
    level = max(exit_status(findings), exit_status(alerts))
    faults = sum(each.severity != "info" for each in findings)
    summary = result.counted.summary if result else None
    is_bare = summary is not None and not summary.schedds and not summary.slots
    is_unknown = is_bare and not level and pool.origin == "imported"
    return RankedPool(pool, level, faults, result is not None, is_unknown)


def _rank(ranked: RankedPool) -> tuple[bool, int, int, bool, int, str]:
    pool = ranked.pool
    return (
        pool.origin == "simulated",
        -ranked.level,
        ORIGINS.index(pool.origin),
        not ranked.is_judged,
        -ranked.faults,
        pool.label.casefold(),
    )


def _totals(
    pools: Sequence[PoolInfo], results: Mapping[str, _Result], now: float
) -> dict[str, Total]:
    """Live pools answer for now and imports for their own past, so the two are never added."""
    totals = {}
    for origin in ("live", "imported"):
        names = [pool.name for pool in pools if pool.origin == origin]
        if len(names) > 1 and all(name in results for name in names):
            counted = [results[name].counted for name in names]
            if origin == "live":
                counted = [e if is_fresh(e.summary.time, now) else NOTHING for e in counted]
            totals[origin] = add_up(counted)
    return totals
