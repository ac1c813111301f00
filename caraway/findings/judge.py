"""Judges a stored pool: the one rule for as of when, and by which thresholds."""

from collections.abc import Sequence

from caraway.analysis.series.lookup import find_pool
from caraway.condor.config import Config
from caraway.findings import Finding, check_pool, exit_status
from caraway.findings.inspection import Defer
from caraway.findings.rules import Rule, rule_check, rules_in_force
from caraway.findings.thresholds import Thresholds
from caraway.findings.thresholds_file import DEFAULT_THRESHOLDS, read_thresholds
from caraway.model.records import AD_LIFETIME
from caraway.store import Store, reading_once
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

    A live pool is judged as of `now`, and any other as of its newest sample. With the pool's
    `config`, that is judged too, and no remedy advises a setting that it has. Without
    `rules`, those in force in the store apply. With `defer`, jobs are as they were last judged,
    and the findings include those that are `undecided`.
    """
    origin = find_pool(store, pool).origin
    span, poll = store.span(pool), store.last_poll(pool)
    levels = thresholds_in_force(store, thresholds)
    own = [rule_check(rule) for rule in rules_in_force(store, rules)]
    if origin == "live" and poll is not None and now - poll.time <= AD_LIFETIME:
        # Polls are timed by the pool collector's clock, which may be ahead of ours.
        found = check_pool(store, pool, levels, None, config, own, defer)
        if exit_status(found) or (span is not None and now - span[1] <= AD_LIFETIME):
            return found
    if span is None and origin == "imported":
        span = store.job_span(pool)
    if span is None:
        cause = f": {poll.message}" if poll and poll.message else ""
        return [_not_sampled(pool, f"{pool} has no samples yet{cause}", None)]
    if origin == "live" and now - span[1] > AD_LIFETIME:
        summary = (
            f"The newest sample of {pool} is from {format_time(span[1])},"
            f" more than {AD_LIFETIME} s ago"
        )
        return [_not_sampled(pool, summary, span[1])]
    return check_pool(store, pool, levels, None, config, own, defer)


def thresholds_in_force(store: Store, given: Thresholds | None) -> Thresholds:
    """Those given as a file, else those saved from the page, else the defaults."""
    if given is not None:
        return given
    saved = store.get(THRESHOLDS_KEY)
    return read_thresholds(decode("thresholds", saved)) if saved else DEFAULT_THRESHOLDS


def _not_sampled(pool: str, summary: str, since: int | None) -> Finding:
    return Finding(
        id=NOT_SAMPLED,
        severity="warning",
        name=pool,
        summary=summary,
        evidence={} if since is None else {"since": format_time(since)},
        remedy="# See that Caraway is serving this pool, into this store, and can reach it.",
        cause="Nothing recent is stored, so the pool's health is unknown.",
        kind="collector",
        metrics=(),
        since=since,
    )
