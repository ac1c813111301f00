"""An administrator's own rules: a limit on any metric, judged like the built-in checks."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np

from caraway.analysis.series.lookup import matches
from caraway.analysis.series.query import spelled_as_stored
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Severity
from caraway.model.metrics import describe
from caraway.model.samples import Mask, Samples
from caraway.state.current import LOOK_BACK
from caraway.state.readings import HOUR, WEEK
from caraway.state.staleness import silences
from caraway.store import Store
from caraway.text.times import format_duration
from caraway.why import submitters_meant

RULES_KEY = "rules"


class Rule(NamedTuple):
    """Broken once a name's metric has been past the limit for `seconds` without a break."""

    id: str
    kind: str
    metric: str
    limit: float
    is_upper_limit: bool = True
    name: str = "*"
    seconds: float = 0
    severity: Severity = "warning"

    @property
    def bound(self) -> str:
        """Such as "above 100"."""
        return f"{'above' if self.is_upper_limit else 'below'} {_number(self.limit)}"

    @property
    def condition(self) -> str:
        lasting = f" for {format_duration(self.seconds)}" if self.seconds else ""
        return f"{self.metric} is {self.bound}{lasting}"


def save_rules(store: Store, rules: Sequence[Rule]) -> None:
    """Put them in force for everything that judges this store's pools."""
    if list(rules) != _saved_rules(store):
        store.put(RULES_KEY, msgspec.json.encode(rules))


def rules_in_force(store: Store, given: Sequence[Rule] | None = None) -> Sequence[Rule]:
    """Those given as a file, else those of the server that last sampled into the store."""
    return _saved_rules(store) if given is None else given


def rule_check(rule: Rule) -> Check:
    return Check(
        id=rule.id,
        help=rule.condition,
        cause=(
            f"A rule of the alerts file fires when {rule.condition}. "
            f"{describe(rule.kind, rule.metric).help}."
        ),
        kind=rule.kind,
        metrics=(rule.metric,),
        in_pool=partial(_in_pool, rule),
    )


def is_named(name: str, pattern: str) -> bool:
    """In any letter case, with or without its schedd's name, and as short as `why` takes it."""
    own = name.partition("/")[0]
    spellings = {name, own, own.partition("@")[0]}
    return any(matches(each.lower(), pattern.lower()) for each in spellings) or bool(
        submitters_meant(pattern, {own})
    )


def _saved_rules(store: Store) -> list[Rule]:
    return msgspec.json.decode(store.get(RULES_KEY) or b"[]", type=list[Rule])


def _in_pool(rule: Rule, pool: Inspection) -> Iterator[Observation]:
    [metric] = spelled_as_stored([rule.metric], pool.history.attributes(pool.pool, rule.kind))
    now = min(pool.time, pool.as_of(rule.kind).time)
    for ad in pool.ads(rule.kind, ()):
        if not is_named(ad.name, rule.name):
            continue
        # Most names break no rule, and their newest sample is enough to show that.
        newest = pool.read(rule.kind, ad.name, [metric], ad.time)
        if not len(newest) or np.isnan(newest[metric][-1]):
            yield Observation.unknown(ad.name, f"its {metric} is missing")
        if not len(newest) or not _is_past(rule, newest, metric)[-1]:
            continue
        since = _onset(rule, pool, ad.name, metric)
        if now - since >= rule.seconds:
            value = float(newest[metric][-1])
            summary = f"{metric} is {_number(value)}, {rule.bound}"
            evidence: Evidence = {"metric": metric, "value": value, "limit": rule.limit}
            remedy = f"# If this is as it should be, change the rule {rule.id} in the alerts file."
            yield Observation(rule.severity, ad.name, summary, evidence, remedy, since)
        else:
            yield Observation.unknown(ad.name, f"{metric} is {rule.bound} again")


def _is_past(rule: Rule, samples: Samples, metric: str) -> Mask:
    """A gap is past no limit."""
    return samples[metric] > rule.limit if rule.is_upper_limit else samples[metric] < rule.limit


def _onset(rule: Rule, pool: Inspection, name: str, metric: str) -> int:
    """The first sample of the unbroken run past the limit that ends with the newest."""
    for age in (HOUR, WEEK):
        start = int(pool.time - rule.seconds - age)
        samples = pool.read(rule.kind, name, [metric], start)
        within = np.flatnonzero(~_is_past(rule, samples, metric))
        first = max([0, *(within[-1:] + 1), *silences(rule.kind, samples.times)])
        if first or samples.times[0] > start + LOOK_BACK:
            break
    # A rate is of the time since the sample before.
    is_of_a_step = describe(rule.kind, metric).formula in ("rate", "duty")
    is_joined = first and first not in silences(rule.kind, samples.times)
    return int(samples.times[first - 1 if is_of_a_step and is_joined else first])


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 10**5 else f"{value:,.6g}"
