"""When a finding starts to fire, and when it is taken to have ended."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from caraway.findings import CHECK_FAILED, SEVERITIES, Finding, is_symptom, worst_first
from caraway.findings.thresholds import Severity

# An alert resolves once its finding has stayed away this long.
CLEAR_SECONDS = 60
# One that fires for the third time within an hour is flapping, and must stay away longer.
FLAPPING_WINDOW, FLAPPING_TIMES, FLAPPING_CLEAR_SECONDS = 3600, 3, 900
MAX_FIRING_OF_A_FINDING = 500

# A finding's key, and whether it is only `info`: a fault that sinks to that has ended.
_Key = tuple[str, str, str, bool]


@dataclass(frozen=True)
class Alert:
    """One stretch of time in which a finding held, with the finding as it was last seen."""

    pool: str
    number: int
    fired: int
    finding: Finding
    worst: Severity
    is_flapping: bool = False
    # Since when the finding has been absent. It becomes `ended` if it stays away.
    clear_since: int | None = None
    ended: int | None = None
    # By receiver, the worst severity of which it has been told.
    told: Mapping[str, Severity] = field(default_factory=dict)
    # Why it ended though the fault was not seen to, such as "its rule was removed or renamed".
    closed_because: str = ""
    # Why it fires on though its finding is absent, such as "the pool is not being sampled".
    kept_because: str = ""

    @property
    def clear_seconds(self) -> int:
        return FLAPPING_CLEAR_SECONDS if self.is_flapping else CLEAR_SECONDS


def is_worse(severity: Severity, other: Severity) -> bool:
    return SEVERITIES.index(severity) > SEVERITIES.index(other)


def advance(
    pool: str,
    recent: Sequence[Alert],
    findings: Sequence[Finding],
    now: int,
    next_number: int,
    *,
    can_resolve: bool = True,
) -> list[Alert]:
    """The alerts that were firing and the new ones, after a judgement that gave `findings`.

    `recent` are those that fire or ended within the flapping window.
    """
    found = {_key(each): each for each in reversed(worst_first(findings))}
    faults = [each for each in findings if each.severity != "info"]
    unjudged = {each.name for each in findings if each.id == CHECK_FAILED}
    alerts = []
    for alert in (each for each in recent if each.ended is None):
        if finding := found.pop(_key(alert.finding), None):
            worst = finding.severity if is_worse(finding.severity, alert.worst) else alert.worst
            alerts.append(replace(alert, finding=_kept(finding), worst=worst, clear_since=None))
        # A symptom is left out of the findings beside its cause, but has not gone.
        elif not can_resolve or alert.finding.id in unjudged or is_symptom(alert.finding, faults):
            alerts.append(replace(alert, clear_since=None))
        else:
            alerts.append(_absent(alert, now))
    earlier = Counter(_key(alert.finding) for alert in recent)
    for number, finding in enumerate(_with_room(alerts, list(found.values())), next_number):
        is_flapping = earlier[_key(finding)] + 1 >= FLAPPING_TIMES
        alerts.append(Alert(pool, number, now, _kept(finding), finding.severity, is_flapping))
    return alerts


def _key(finding: Finding) -> _Key:
    return *finding.key, finding.severity == "info"


def _kept(finding: Finding) -> Finding:
    """Evidence changes with every sample, and would have the alert written as often."""
    return replace(finding, evidence={})


def _absent(alert: Alert, now: int) -> Alert:
    # The clock may have been set back.
    clear_since = min(now, alert.clear_since or now)
    has_ended = now - clear_since >= alert.clear_seconds
    ended = max(clear_since, alert.fired) if has_ended else None
    return replace(alert, clear_since=clear_since, ended=ended)


def _with_room(alerts: Sequence[Alert], findings: Sequence[Finding]) -> list[Finding]:
    """The limit is for each id, so that one rule on many names cannot crowd out an outage."""
    counts = Counter(alert.finding.id for alert in alerts if alert.ended is None)
    admitted = []
    for finding in worst_first(findings):
        counts[finding.id] += 1
        if counts[finding.id] <= MAX_FIRING_OF_A_FINDING:
            admitted.append(finding)
    return admitted
