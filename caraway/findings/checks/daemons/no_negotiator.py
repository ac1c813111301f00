"""Idle jobs with nobody to match them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from caraway.findings.absences import LastWord, last_words
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.cycles import LAST_CYCLE_END, STALL_SECONDS, cycle_news
from caraway.findings.inspection import MAX_ONSET_AGE, Inspection
from caraway.findings.polls import REFILL_SECONDS, recent_collector_starts
from caraway.findings.thresholds import Threshold
from caraway.findings.workload import MAX_NAMED, cores, is_new_work, jobs
from caraway.model.records import AD_LIFETIME
from caraway.model.samples import Samples, usual_step
from caraway.text.times import format_time

_PERIOD = "LastNegotiationCyclePeriod0"
# What a cycle and a poll may add to the usual time between news of cycles.
_LATENESS = 120
# The jobs that wait must come to this share of those that ran.
_WANTED = 0.25
_REMEDY = (
    "# On the central manager, see that DAEMON_LIST has NEGOTIATOR and read the NegotiatorLog.\n"
    "# condor_on -negotiator starts one that was turned off, and condor_restart -negotiator one\n"
    "# that hangs."
)


class _Stop(NamedTuple):
    since: int
    what: str


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    threshold = pool.thresholds.of("no-negotiator", "negotiator")
    words = last_words(pool)["negotiator"]
    if not words:
        stop = _never_seen(pool, threshold.lowest)
    elif all(word.left is not None for word in words.values()):
        stop = _departure(pool, words, threshold.lowest)
    else:
        stop = _stall(pool, {name: word for name, word in words.items() if word.left is None})
    severity = threshold.severity(float("inf"))
    if stop is None or severity is None:
        return
    # Once jobs have waited, it lasts until a negotiator is back, whatever becomes of them.
    queue = _from(jobs(pool), stop.since)
    if (queue["idle"] > 0).any():
        names = sorted(words, key=lambda name: (-words[name].heard, name))
        idle = int(queue["idle"][-1])
        summary = f"{stop.what} since {format_time(stop.since)}; idle jobs: {idle:,}"
        evidence: Evidence = {"idle_jobs": idle, "negotiators": names[:MAX_NAMED]}
        name = names[0] if names else pool.pool
        yield Observation(severity, name, summary, evidence, _REMEDY, stop.since)


def _never_seen(pool: Inspection, grace: float) -> _Stop | None:
    """An import may just lack the ad, and a collector with no slots needs no negotiator."""
    if not pool.polls.is_polled or pool.info is None or pool.info.origin != "live":
        return None
    span = pool.history.span(pool.pool)
    if span is None or not len(cores(pool)) or pool.now - span[0] <= grace:
        return None
    if recent_collector_starts(pool.history, pool.pool, pool.now):
        return None
    return _Stop(max(span[0], pool.now - MAX_ONSET_AGE), "The pool has had no negotiator")


def _departure(pool: Inspection, words: dict[str, LastWord], grace: float) -> _Stop | None:
    left = max(word.left or 0 for word in words.values())
    if pool.polls.is_polled:
        is_gone = pool.has_lasted(left, grace)
        return _Stop(left, "The pool has had no negotiator") if is_gone else None
    heard = max(word.heard for word in words.values())
    cycles_go_on = cycle_news(pool).max(initial=0) > heard + _LATENESS
    if cycles_go_on and not _work_has_stopped(pool, heard):
        return None
    return _Stop(heard, "No negotiator has been seen")


def _stall(pool: Inspection, words: dict[str, LastWord]) -> _Stop | None:
    """A negotiator that crashed or hangs is still listed, but shows no new cycle."""
    ads = [each for name, each in pool.hour("negotiator").items() if name in words]
    news = cycle_news(pool)
    ends = np.array([each[LAST_CYCLE_END][-1] for each in ads])
    longest_cycle = max((np.nan_to_num(each[_PERIOD]).max() for each in ads), default=0)
    allowed = max(STALL_SECONDS, 2 * longest_cycle)
    ages = np.array([each.times[-1] for each in ads]) - ends
    if len(ads) and (ages > allowed).all():
        return _Stop(int(ends.max()), "No negotiation cycle has run")
    last = int(news[-1]) if len(news) else max(word.heard for word in words.values())
    usual = usual_step(news[-20:]) if len(news) > 1 else REFILL_SECONDS
    if not pool.polls.is_polled:
        # The negotiator's file may just have been saved earlier than the others.
        is_stalled = pool.now - last > max(allowed, REFILL_SECONDS + _LATENESS)
        is_stalled = is_stalled and _work_has_stopped(pool, last)
    else:
        is_stalled = pool.now - last > max(allowed, min(usual, AD_LIFETIME) + _LATENESS)
    return _Stop(last, "No negotiation cycle has been seen") if is_stalled else None


def _work_has_stopped(pool: Inspection, since: int) -> bool:
    """Whether half of the running jobs have stopped, and not between one wave and the next."""
    total = _from(jobs(pool), since)
    running, held = total["running"], total["held"]
    if len(total) < 2 or running[-1] >= running[0] / 2:
        return False
    idle = 0 if is_new_work(pool) else total["idle"][-1]
    return bool(idle + max(0, held[-1] - held[0]) >= _WANTED * running[0])


def _from(samples: Samples, time: int) -> Samples:
    """The sample that held at a time, and those after it."""
    return samples.rows(slice(max(0, np.searchsorted(samples.times, time, "right") - 1), None))


CHECK = Check(
    id="no-negotiator",
    help="Jobs are idle, and the pool has no negotiator or no negotiation cycle",
    cause=(
        "Only the negotiator hands out slots. Without it, running jobs go on and claims are "
        "reused for a while, so the pool empties slowly and nothing else looks wrong."
    ),
    kind="negotiator",
    metrics=("LastNegotiationCycleMatches0",),
    reads={"negotiator": (LAST_CYCLE_END, _PERIOD)},
    thresholds=(
        Threshold("no-negotiator", "negotiator", None, None, 60, "s", "Time without its ad"),
    ),
    in_pool=_in_pool,
)
