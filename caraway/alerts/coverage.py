"""Which findings and names a rule or a silence covers, so that one that covers nothing shows."""

import re
from collections.abc import Collection, Iterable

from caraway.analysis.series.lookup import matches, unknown
from caraway.errors import about_option
from caraway.findings import CHECK_FAILED, CHECKS
from caraway.findings.judge import NOT_SAMPLED
from caraway.findings.rules import Rule, is_named
from caraway.model.history import History
from caraway.text.counts import some_of
from caraway.text.spelling import near

BUILT_IN_IDS = (NOT_SAMPLED, CHECK_FAILED, *(check.id for check in CHECKS))


def is_finding(id: str, pattern: str) -> bool:
    """In any letter case, with or without its hyphens."""
    bare_id, bare_pattern = (re.sub(r"[-_ ]", "", each.lower()) for each in (id, pattern))
    return matches(id.lower(), pattern.lower()) or matches(bare_id, bare_pattern)


def check_finding(pattern: str, rules: Iterable[Rule], option: str) -> None:
    """Raises InputError unless the pattern names a built-in finding or one of the rules."""
    ids = [*BUILT_IN_IDS, *(rule.id for rule in rules)]
    if not any(is_finding(id, pattern) for id in ids):
        with about_option(option):
            raise unknown("finding", pattern, ids)


def known_names(history: History, pools: Iterable[str], kinds: Collection[str]) -> set[str]:
    return {name for pool in pools for kind in kinds for name in history.names(pool, kind)}


def names_covered(pattern: str, known: Collection[str]) -> list[str]:
    """Each without its schedd's name."""
    return sorted({name.partition("/")[0] for name in known if is_named(name, pattern)})


def coverage_text(pattern: str, known: Collection[str]) -> str:
    """Such as "alice@example.org", or "no name that is known; did you mean …?"."""
    if names := names_covered(pattern, known):
        return some_of(names)
    close = near(pattern, names_covered("*", known))
    return "no name that is known" + (f"; did you mean {' or '.join(close)}?" if close else "")
