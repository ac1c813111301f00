"""The attributes of a job that decide where it can run, as they were when it was submitted."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache

from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.classad import clauses, is_costly, parse, unparse
from caraway.errors import InputError
from caraway.model.machines.attributes import names_in
from caraway.twin.schedd.requests import OF_SUBMITTER
from caraway.twin.workload.as_submitted import is_set_later

_ALWAYS = frozenset(
    {"requirements", "rank", "jobprio", "concurrencylimits", "keepclaimidle", "requiregpus"}
)
_OWN = _ALWAYS | OF_SUBMITTER
# The twin fits requests to slots, and defers jobs, without evaluating anything.
_RESOURCE_CLAUSE = re.compile(
    r"TARGET\.(\w+) >= Request\1$|.*\b(AvailableGPUs|DeferralTime|HasJobDeferral)\b", re.IGNORECASE
)
_OWN_NAME = re.compile(r"\bmy\.(\w+)")
_ALLOWS_UNDEFINED = re.compile(r"=\?=|=!=|\?:|\?\?|isUndefined", re.IGNORECASE)


class CarriedAttributes:
    """Picks from job ads those that `wanted` names in lower case, and all that they read."""

    def __init__(self, wanted: Collection[str]) -> None:
        self._wanted = _ALWAYS.union(wanted)
        self._layout = lru_cache(maxsize=1024)(self._find_layout)
        self._shared: dict[tuple[tuple[str, Value], ...], Ad] = {}
        # What some job's Requirements read of its own ad, which was not stored.
        self.lacking: set[str] = set()
        # Kinds of jobs that were stripped of their expressions, which would stall the twin.
        self.costly = 0
        # Running jobs that were given the attributes of another job.
        self.guessed = 0

    def of(self, ad: Ad, gpus: float) -> Mapping[str, Value]:
        """Like jobs get the same object."""
        spellings, roots = self._layout(tuple(ad))
        found: Ad = {"RequestGPUs": int(gpus)} if gpus else {}
        if "deferraltime" in spellings and "deferralpreptime" in spellings:
            roots = [*roots, "deferralpreptime"]
        pending, seen = list(roots), set(roots)
        for key in pending:
            value = ad[spellings[key]]
            if type(value) is Expression:
                if key == "requirements":
                    lacking = _own_names(value.text).difference(spellings)
                    self.lacking |= lacking
                    value = _requirements(value.text, lacking)
                elif not can_be_parsed(value.text):
                    continue
                new = sorted((names_in(value) & spellings.keys()) - seen)
                seen.update(new)
                pending += new
            if value is not None and (value or key not in _ALWAYS or key == "requirements"):
                found[spellings[key]] = value
        items = tuple(found.items())
        if items not in self._shared:
            if is_costly(found):
                self.costly += 1
                found = {n: value for n, value in found.items() if type(value) is not Expression}
            self._shared[items] = found
        return self._shared[items]

    def of_the_site(self, ad: Mapping[str, Value]) -> Ad:
        """The wanted values that say nothing of a job's owner, size, order or past."""
        return {
            name: value
            for name, value in ad.items()
            if (key := name.lower()) in self._wanted and key not in _OWN
            if not (key.startswith("request") or is_set_later(key) or type(value) is Expression)
        }

    def names_read(self) -> frozenset[str]:
        """What the expressions picked so far name, of either ad."""
        values = {value for ad in self._shared.values() for value in ad.values()}
        return frozenset().union(*map(names_in, values))

    def _find_layout(self, names: tuple[str, ...]) -> tuple[dict[str, str], list[str]]:
        spellings = {n.lower(): n for n in names if not is_set_later(n.lower())}
        return spellings, sorted(self._wanted & spellings.keys())


@lru_cache(maxsize=4096)
def can_be_parsed(text: str) -> bool:
    try:
        parse(text)
    except InputError:
        return False
    return True


@lru_cache(maxsize=4096)
def _own_names(text: str) -> frozenset[str]:
    """What it reads as MY.name, in clauses that do not allow for its being undefined."""
    parts = map(unparse, clauses(text)) if can_be_parsed(text) else ()
    strict = " ".join(part for part in parts if not _ALLOWS_UNDEFINED.search(part))
    return frozenset(name for name in _OWN_NAME.findall(strict.lower()) if not is_set_later(name))


@lru_cache(maxsize=4096)
def _requirements(text: str, lacking: frozenset[str]) -> Expression | None:
    """Without the clauses that the twin need not or cannot judge."""
    parts = map(unparse, clauses(text)) if can_be_parsed(text) else ()
    kept = [p for p in parts if not _RESOURCE_CLAUSE.match(p) and not _own_names(p) & lacking]
    return Expression(" && ".join(f"({part})" for part in kept)) if kept else None
