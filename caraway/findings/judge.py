"""Judges a stored pool: the one rule for as of when, and by which thresholds."""

from collections.abc import Sequence
from functools import partial

from caraway.analysis.series.lookup import find_pool
from caraway.condor.config import Config
from caraway.findings import CHECKS_BY_ID, Finding, check_pool, exit_status
from caraway.findings.check import Check, Observation, finding
from caraway.findings.inspection import Defer
from caraway.findings.onsets import saved_onsets
from caraway.findings.rules import Rule, rule_check, rules_in_force
from caraway.findings.thresholds import Thresholds
from caraway.findings.thresholds_file import DEFAULT_THRESHOLDS, read_thresholds
from caraway.model.kinds import USER_KINDS
from caraway.model.records import AD_LIFETIME
from caraway.state import PoolState
from caraway.state.staleness import is_fresh
from caraway.store import Store, reading_once
from caraway.store.users import UsersStore
from caraway.text.source import decode
from caraway.text.times import format_time

# The id of the finding that stands alone when there is nothing to judge.
NOT_SAMPLED = "not-sampled"
THRESHOLDS_KEY = "thresholds"


@reading_once()
def judge_pool(
    store: Store,
    pool: str,
    now: float,
    thresholds: Thresholds | None = None,
    config: Config | None = None,
    rules: Sequence[Rule] | None = None,
    *,
    defer: Defer | None = None,
) -> list[Finding]:
    """A pool's findings, worst first. Raises InputError if the store has no such pool.

    It is judged as of its last news, which for a live pool must be recent. With the pool's
    `config`, that is judged too, and no remedy advises a setting that it has. Without
    `rules`, those in force in the store apply. With `defer`, jobs are as they were last judged,
    and the findings include those that are `undecided`.
    """
    origin = find_pool(store, pool).origin
    if isinstance(store, UsersStore):
        judge = partial(judge_pool, store.whole, pool, now, thresholds)
        whole = store.shared(("findings", pool, thresholds is None), judge)
        return list(filter(None, (told_to_user(store, pool, each) for each in whole)))
    state, span = PoolState(store, pool), store.span(pool)
    if span is None and origin == "imported":
        span = store.job_span(pool)
    is_recent = span is not None and (origin != "live" or is_fresh(span[1], now))
    if is_recent or (origin == "live" and state.is_sampled(now)):
        levels, onsets = thresholds_in_force(store, thresholds), saved_onsets(store, pool)
        own = [rule_check(rule) for rule in rules_in_force(store, rules)]
        found = check_pool(store, pool, levels, None, config, own, defer, onsets)
        if is_recent or exit_status(found):
            return found
    if span is None:
        cause = f": {state.poll.message}" if state.poll and state.poll.message else ""
        return [_not_sampled(pool, f"{pool} has no samples yet{cause}", None)]
    summary = (
        f"The newest sample of {pool} is from {format_time(span[1])}, more than {AD_LIFETIME} s ago"
    )
    return [_not_sampled(pool, summary, span[1])]


def thresholds_in_force(store: Store, given: Thresholds | None) -> Thresholds:
    """Those given as a file, else those saved from the page, else the defaults."""
    if given is not None:
        return given
    saved = store.get(THRESHOLDS_KEY)
    return read_thresholds(decode("thresholds", saved)) if saved else DEFAULT_THRESHOLDS


def _not_sampled(pool: str, summary: str, since: int | None) -> Finding:
    cause = "Nothing recent is stored, so the pool's health is unknown."
    remedy = "# See that Caraway is serving this pool, into this store, and can reach it."
    check = Check(NOT_SAMPLED, "The pool is not being sampled", cause, "collector", ())
    return finding(check, Observation("warning", pool, summary, {}, remedy, since))


def told_to_user(store: UsersStore, pool: str, found: Finding) -> Finding | None:
    """A finding as a pool's user is told of it. None if it is about somebody else.

    Any finding's sentence, evidence and remedy may name people and jobs, so its check's fixed words
    stand in for them.
    """
    if found.kind in USER_KINDS and not store.is_own_account(pool, found.name):
        return None
    check = CHECKS_BY_ID.get(found.id)
    summary, cause = (check.help, check.cause) if check else (f"Caraway finds {found.id}", "")
    where = found.kind, found.metrics, found.scenario, found.since
    return Finding(found.id, found.severity, found.name, summary, {}, "", cause, *where)
