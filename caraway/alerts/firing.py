"""When a finding starts to fire, and when it is taken to have ended."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from caraway.findings import CHECK_FAILED, Finding, is_symptom, worst_first
from caraway.findings.judge import NOT_SAMPLED
from caraway.findings.thresholds import SEVERITIES, Severity
from caraway.state.readings import DAY

# An alert resolves once its finding has stayed away this long.
CLEAR_SECONDS = 60
# One that fires for the third time within an hour is flapping, and must stay away longer.
FLAPPING_WINDOW, FLAPPING_TIMES, FLAPPING_CLEAR_SECONDS = 3600, 3, 900
MAX_FIRING_OF_A_FINDING = 500

# The id of the finding of an alert whose stored record cannot be read.
DAMAGED = "damaged-alert"
# While one of these holds of a daemon, its other findings cannot be seen.
_OUT_OF_SIGHT = ("schedd-gone", "no-negotiator", "stale-ad")
# These end after a day, since a daemon or machine may have been retired.
_OF_A_DAY = ("schedd-gone", "stale-ad", "machine-lost")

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
    # By receiver, the time of the notice that said so.
    told_at: Mapping[str, int] = field(default_factory=dict)
    # Why it ended though the fault was not seen to, such as "its rule was removed or renamed".
    closed_because: str = ""
    # Why it fires on though its finding is absent, such as "the pool is not being sampled".
    kept_because: str = ""
    # The rule or the thresholds by which its finding was last seen.
    criteria: str = ""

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
    criteria: Mapping[str, str],
) -> list[Alert]:
    """The alerts that were firing and the new ones, after a judgement that gave `findings`.

    `recent` are those that fire or ended within the flapping window. `criteria` has the rule or
    the thresholds in force for every finding's id.
    """
    seen = [each for each in findings if not each.undecided]
    found = {_key(each): each for each in reversed(worst_first(seen))}
    faults = [each for each in seen if each.severity != "info"]
    undecided = {(each.id, each.name): each.undecided for each in findings if each.undecided}
    undecided |= {(each.name, "*"): "its check fails" for each in seen if each.id == CHECK_FAILED}
    retired = {
        (each.kind, each.name)
        for each in (alert.finding for alert in recent if alert.ended is None)
        if each.id in _OF_A_DAY and _key(each) not in found and now - (each.since or now) > DAY
    }
    alerts = []
    for alert in (each for each in recent if each.ended is None):
        was, in_force = alert.finding, criteria.get(alert.finding.id)
        if finding := found.pop(_key(was), None):
            worst = finding.severity if is_worse(finding.severity, alert.worst) else alert.worst
            alert = replace(alert, finding=_kept(finding), worst=worst, criteria=in_force or "")
            alerts.append(replace(alert, clear_since=None, kept_because=""))
        elif in_force is None:
            cause = (
                "its record is damaged" if was.id == DAMAGED else "its rule was removed or renamed"
            )
            alerts.append(closed(alert, now, cause))
        elif name := next((each for each in retired if _is_about(was, *each)), None):
            alerts.append(closed(alert, now, f"{name[1]} has not been heard from for a day"))
        elif cause := _why_unseen(was, faults, undecided):
            alerts.append(replace(alert, clear_since=None, kept_because=cause))
        elif alert.clear_since is None and alert.criteria not in ("", in_force):
            alerts.append(closed(alert, now, "its rule or its threshold was changed"))
        else:
            alerts.append(_absent(alert, now))
    earlier = Counter(_key(alert.finding) for alert in recent)
    for number, finding in enumerate(_with_room(alerts, list(found.values())), next_number):
        is_flapping = earlier[_key(finding)] + 1 >= FLAPPING_TIMES
        alert = Alert(pool, number, now, _kept(finding), finding.severity, is_flapping)
        alerts.append(replace(alert, criteria=criteria.get(finding.id, "")))
    return alerts


def closed(alert: Alert, time: int, cause: str) -> Alert:
    return replace(alert, ended=max(alert.fired, time), closed_because=cause, kept_because="")


def _why_unseen(
    absent: Finding, faults: Sequence[Finding], undecided: Mapping[tuple[str, str], str]
) -> str:
    """Why a finding's absence does not show that its fault has ended, if it does not."""
    # A symptom is left out of the findings beside its cause.
    if is_symptom(absent, faults):
        return "another alert explains it"
    for fault in faults:
        if fault.id == NOT_SAMPLED:
            return "the pool is not being sampled"
        if fault.id in _OUT_OF_SIGHT and _is_about(absent, fault.kind, fault.name):
            return f"{fault.name} is not reporting"
    return undecided.get((absent.id, absent.name)) or undecided.get((absent.id, "*"), "")


def _is_about(finding: Finding, kind: str, name: str) -> bool:
    """Whether it is about that daemon, or about one of the ads that it sends."""
    return (finding.kind, finding.name) == (kind, name) or finding.name.endswith(f"/{name}")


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
    return replace(alert, clear_since=clear_since, ended=ended, kept_because="")


def _with_room(alerts: Sequence[Alert], findings: Sequence[Finding]) -> list[Finding]:
    """The limit is for each id, so that one rule on many names cannot crowd out an outage."""
    counts = Counter(alert.finding.id for alert in alerts if alert.ended is None)
    admitted = []
    for finding in worst_first(findings):
        counts[finding.id] += 1
        if counts[finding.id] <= MAX_FIRING_OF_A_FINDING:
            admitted.append(finding)
    return admitted
