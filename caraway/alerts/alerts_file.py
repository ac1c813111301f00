"""The alerts file: `[[notify]]` says who is told, and `[[rule]]` adds a finding.

`[[report]]` says who is sent each month's report.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta

from caraway.alerts.coverage import (
    BUILT_IN_IDS,
    check_finding,
    coverage_text,
    known_names,
    names_covered,
)
from caraway.alerts.receivers import Receiver, load_services
from caraway.alerts.statuses import with_known_names
from caraway.analysis.series.lookup import find_metric
from caraway.errors import InputError
from caraway.findings.rules import Rule
from caraway.findings.thresholds import Severity
from caraway.limits import MAX_RECEIVERS, MAX_RULE_SECONDS, MAX_RULES
from caraway.model.history import History
from caraway.model.kinds import find_kind
from caraway.model.records import PoolInfo
from caraway.store import Store
from caraway.text.source import Source
from caraway.text.times import format_duration
from caraway.text.toml import Seconds, in_table, locate, read_toml

MAX_ALERTS_TEXT = 200

_Text = Annotated[
    str,
    Meta(
        min_length=1,
        max_length=MAX_ALERTS_TEXT,
        description=f"text in quotes, of up to {MAX_ALERTS_TEXT} characters",
    ),
]
_Id = Annotated[
    str,
    Meta(
        pattern=r"^\w[\w .:-]{0,63}$",
        description='up to 64 letters, digits and hyphens, such as "many-held"',
    ),
]
# An error may quote a value, and a secret may have been written in the wrong place.
_QUOTED_ADDRESS = re.compile(r"\b(url|notify|report) is (?!missing).*(?=; give)|[\w+]+://[^\s'\"]*")


class _NotifyEntry(msgspec.Struct, forbid_unknown_fields=True):
    url: Annotated[str, Meta(description="one Apprise address in quotes")]
    severity: Severity = "warning"
    pools: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()


class _ReportEntry(msgspec.Struct, forbid_unknown_fields=True):
    url: Annotated[str, Meta(description="one Apprise address in quotes")]
    pools: tuple[str, ...] = ()
    by: str = ""
    user: str = ""


class _RuleEntry(msgspec.Struct, forbid_unknown_fields=True):
    id: _Id
    kind: _Text
    metric: _Text
    above: float | None = None
    below: float | None = None
    name: _Text = "*"
    seconds: Seconds | None = msgspec.field(name="for", default=None)
    severity: Severity = "warning"


class _Entries(msgspec.Struct, forbid_unknown_fields=True):
    notify: Annotated[tuple[_NotifyEntry, ...], Meta(max_length=MAX_RECEIVERS)] = ()
    rule: Annotated[tuple[_RuleEntry, ...], Meta(max_length=MAX_RULES)] = ()
    report: Annotated[tuple[_ReportEntry, ...], Meta(max_length=MAX_RECEIVERS)] = ()


class ReportReceiver(NamedTuple):
    """It is told of no alerts."""

    receiver: Receiver
    by: str = ""
    user: str = ""


class AlertSettings(NamedTuple):
    receivers: tuple[Receiver, ...] = ()
    rules: tuple[Rule, ...] = ()
    # A line for each rule that covers none of the names that are stored.
    rule_notes: tuple[str, ...] = ()
    reports: tuple[ReportReceiver, ...] = ()

    def notes(self, pools: Sequence[PoolInfo]) -> list[str]:
        """A line for each receiver that would never hear of these pools, and `rule_notes`."""
        return [*self.rule_notes] + [
            f"the receiver {receiver.name} follows no pool that is sampled; give it such as"
            f' pools = ["{pools[0].name}"]'
            for receiver in self.receivers
            if pools and not any(map(receiver.follows, pools))
        ]


def read_alerts(sources: Sequence[Source], history: History | None = None) -> AlertSettings:
    """The entries of all the files. A metric must be declared, or be stored in `history`."""
    receivers: list[Receiver] = []
    reports: list[ReportReceiver] = []
    rules: dict[str, Rule] = {}
    schemes: Counter[str] = Counter()
    files = [(source, _read_entries(source)) for source in sources]
    for source, entries in files:
        for place, notify in enumerate(entries.notify):
            with in_table(source, "notify", place, "url"):
                where = Path(locate(source, "notify", place, "url")).name
                receivers += _receivers(notify, where, schemes)
        for place, report in enumerate(entries.report):
            with in_table(source, "report", place, "url"):
                where = Path(locate(source, "report", place, "url")).name
                for service in load_services(report.url):
                    name = f"report {len(reports) + 1}"
                    receiver = Receiver(name, report.url, service, where, pools=report.pools)
                    reports.append(ReportReceiver(receiver, report.by, report.user))
        for place, entry in enumerate(entries.rule):
            with in_table(source, "rule", place):
                _check_id(entry.id, rules)
                rules[entry.id.lower()] = _rule(entry, history)
        if schemes.total() > MAX_RECEIVERS or len(rules) > MAX_RULES:
            raise InputError(
                f"{source.name}: the files together are over the limit of"
                f" {MAX_RECEIVERS} receivers or {MAX_RULES} rules"
            )
    # A receiver may name a rule of a later file.
    for source, entries in files:
        for place, notify in enumerate(entries.notify):
            with in_table(source, "notify", place, "url"):
                for pattern in notify.findings:
                    check_finding(pattern, rules.values(), "findings")
    named = with_known_names(history, receivers) if isinstance(history, Store) else receivers
    notes = _rule_notes(rules.values(), history) if history else ()
    return AlertSettings(tuple(named), tuple(rules.values()), tuple(notes), tuple(reports))


def _rule_notes(rules: Iterable[Rule], history: History) -> Iterator[str]:
    for rule in (each for each in rules if each.name != "*"):
        known = known_names(history, (pool.name for pool in history.pools()), [rule.kind])
        if known and not names_covered(rule.name, known):
            yield f"the rule {rule.id} for {rule.name!r} covers {coverage_text(rule.name, known)}"


def _read_entries(source: Source) -> _Entries:
    try:
        return read_toml(source, _Entries, "an alerts file")
    except InputError as error:
        message = _QUOTED_ADDRESS.sub(
            lambda found: f"{found[1]} is not in the right form" if found[1] else "…", str(error)
        )
        raise InputError(message) from None


def _receivers(entry: _NotifyEntry, where: str, schemes: Counter[str]) -> Iterator[Receiver]:
    services = load_services(entry.url)
    scheme = entry.url.partition("://")[0].lower()
    schemes[scheme] += 1
    for number, service in enumerate(services, 1):
        name = f"{scheme} {schemes[scheme]}" + (f".{number}" if number > 1 else "")
        place = where + (f", recipient {number}" if len(services) > 1 else "")
        yield Receiver(name, entry.url, service, place, entry.severity, entry.pools, entry.findings)


def _check_id(id: str, rules: dict[str, Rule]) -> None:
    if id.lower() in rules:
        raise InputError(f"another rule has the id {id!r}; give each its own", option="id")
    if id.lower() in BUILT_IN_IDS:
        raise InputError(f"{id!r} is a built-in finding; choose another id", option="id")


def _rule(entry: _RuleEntry, history: History | None) -> Rule:
    kind = find_kind(entry.kind.lower()).name
    metric = find_metric(kind, entry.metric, history)
    limits = [limit for limit in (entry.above, entry.below) if limit is not None]
    key = "above" if entry.below is None else "below"
    if len(limits) != 1:
        problem = "above and below are both given" if limits else "it has no limit"
        raise InputError(f"{problem}; give either above or below", option=key)
    if not math.isfinite(limits[0]):
        raise InputError(f"{key} is {limits[0]}; give a number", option=key)
    seconds = float(entry.seconds or 0)
    if seconds > MAX_RULE_SECONDS:
        raise InputError(
            f"for is over the limit of {format_duration(MAX_RULE_SECONDS)}", option="for"
        )
    return Rule(
        entry.id, kind, metric, limits[0], key == "above", entry.name, seconds, entry.severity
    )
