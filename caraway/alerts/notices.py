"""Who is owed a notice, and what it says. A notice is plain text, about one pool."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from urllib.parse import urlencode

from caraway.alerts.firing import Alert, is_worse
from caraway.alerts.links import ChartLinks
from caraway.alerts.receivers import DeliveryError, Receiver
from caraway.findings.thresholds import SEVERITIES
from caraway.model.records import PoolInfo
from caraway.text.counts import some_of
from caraway.text.times import format_duration, format_time

# The fault was seen to end; or the alert ended for another reason.
RESOLVED, CLOSED = "resolved", "closed"
MAX_ALERTS_IN_NOTICE = 10
MAX_NOTICE_LINE = 400
# A link shows this long before an alert, and after one that has ended.
CHART_MARGIN = 1800

# These call everybody in a chat room, even in plain text.
_MENTION = re.compile(r"@(?=(everyone|here|channel|room|all)\b(?![.-]\w))", re.IGNORECASE)


class Notice(NamedTuple):
    receiver: str
    time: int
    # The worst severity in it, RESOLVED or CLOSED.
    state: str
    title: str
    body: str
    id: int = 0


def is_owed(alert: Alert, receiver: Receiver) -> bool:
    """Whether a receiver has yet to hear that an alert fires, or that it has become worse."""
    severity, told = alert.finding.severity, alert.told.get(receiver.name)
    is_news = told is None or is_worse(severity, told)
    return is_news and alert.clear_since is None and receiver.wants(alert.finding.id, severity)


def as_told(alert: Alert, receiver: Receiver, now: int) -> Alert:
    told = {**alert.told, receiver.name: alert.finding.severity}
    return replace(alert, told=told, told_at={**alert.told_at, receiver.name: now})


def state_of(alert: Alert) -> str:
    if alert.ended is None:
        return alert.finding.severity
    return CLOSED if alert.closed_because else RESOLVED


def chart_range(alert: Alert) -> dict[str, str]:
    """The `from` and `to` of a chart that shows an alert. It has no end while that fires."""
    start = min(alert.fired, alert.finding.since or alert.fired) - CHART_MARGIN
    end = {} if alert.ended is None else {"to": format_time(alert.ended + CHART_MARGIN)}
    return {"from": format_time(max(start, 0)), **end}


@dataclass(frozen=True)
class NoticeWriter:
    links: ChartLinks
    pool: PoolInfo
    # Where people reach the console, ending in a slash.
    console_url: str
    now: int

    def notices(self, receiver: Receiver, alerts: Sequence[Alert]) -> list[Notice]:
        """Alerts that fire share one, as do those that end alike. Not so incidents."""
        groups: dict[object, list[Alert]] = defaultdict(list)
        for alert in sorted(alerts, key=_order):
            if not receiver.has_incidents:
                groups[alert.ended is not None and state_of(alert)].append(alert)
            # To resolve an incident would say that its fault has ended.
            elif state_of(alert) != CLOSED:
                groups[alert.number].append(alert)
        return [self._notice(receiver, group) for group in groups.values()]

    def _notice(self, receiver: Receiver, alerts: Sequence[Alert]) -> Notice:
        state, ids = state_of(alerts[0]), list(dict.fromkeys(each.finding.id for each in alerts))
        listed = some_of(ids, 3) + (f" #{alerts[0].number}" if receiver.has_incidents else "")
        pool = self.pool.name + (" (simulated)" if self.pool.origin == "simulated" else "")
        title = as_text(f"[{state}] {pool}: {listed}")
        paragraphs = [self._paragraph(alert, pool) for alert in alerts[:MAX_ALERTS_IN_NOTICE]]
        body = self._body(paragraphs, len(alerts), receiver.max_length - len(title))
        return Notice(receiver.name, self.now, state, title, body)

    def _body(self, paragraphs: list[list[str]], alerts: int, room: int) -> str:
        """To fit, it loses its last alerts, and then the lines before the first one's link."""
        while True:
            rest = alerts - len(paragraphs)
            more = [[f"And {rest} more: {self._link('alerts', {})}"]] if rest else []
            body = "\n\n".join("\n".join(lines) for lines in paragraphs + more)
            if len(body) <= room or sum(map(len, paragraphs)) <= 2:
                return body
            if paragraphs[1:]:
                del paragraphs[-1]
            else:
                del paragraphs[0][-2]

    def _paragraph(self, alert: Alert, pool: str) -> list[str]:
        finding = alert.finding
        subject = finding.id + (f" ({finding.name})" if finding.name != self.pool.name else "")
        if alert.ended is None:
            lines = [
                finding.summary,
                f"Since {format_time(finding.since or alert.fired)}. {finding.cause}",
                *_remedy_lines(finding.remedy),
            ]
            if alert.is_flapping:
                quiet = format_duration(alert.clear_seconds)
                lines.append(f"It keeps coming back, so it resolves only after {quiet} away.")
        else:
            lines = [
                f"It fired from {format_time(alert.fired)} to {format_time(alert.ended)}.",
                f"Last seen: {finding.summary}",
            ]
            if alert.closed_because:
                lines.insert(0, f"The fault may not have ended: {alert.closed_because}.")
        page, params = self.links.to(self.pool.name, finding)
        link = self._link(page, {**params, **chart_range(alert)})
        return [*map(as_text, [f"{state_of(alert)}: {subject} in {pool}", *lines]), link]

    def _link(self, page: str, params: dict[str, str | list[str]]) -> str:
        query = urlencode({"pool": self.pool.name, **params}, doseq=True, safe=":")
        return f"{self.console_url}{page}?{query}"


def send_test(receiver: Receiver, now: float, *, is_for_reports: bool = False) -> str:
    """Why it failed, or nothing."""
    pools = ", ".join(receiver.pools) or "every live pool"
    only = f", but only of {', '.join(receiver.findings)}" if receiver.findings else ""
    told = f"told of {receiver.severity} findings and worse in {pools}{only}"
    body = (
        f"This is a test, sent at {format_time(int(now))}. Nothing is wrong.\n"
        f"This receiver is {f'sent the monthly report of {pools}' if is_for_reports else told}."
    )
    try:
        receiver.send("info", "[test] A notice from Caraway", body)
    except DeliveryError as error:
        return str(error)
    return ""


def problem_notice(receiver: Receiver, now: int, problem: str, *, has_ended: bool) -> Notice:
    """About Caraway itself."""
    state = RESOLVED if has_ended else "critical"
    outlook = "This has ended" if has_ended else "Alerts may be late or missing until this ends"
    body = as_text(f"{outlook}: {problem}")
    return Notice(receiver.name, now, state, f"[{state}] Caraway cannot watch its pools", body)


def _order(alert: Alert) -> tuple[bool, int, str]:
    """What has ended comes first, and then the worst."""
    return alert.ended is None, -SEVERITIES.index(alert.finding.severity), alert.finding.id


def _remedy_lines(remedy: str) -> list[str]:
    """Advice is a comment only where it stands among config lines."""
    lines = remedy.splitlines()
    is_advice = all(line.startswith("#") for line in lines)
    return [line.lstrip("# ") for line in lines] if is_advice else lines


def as_text(line: str) -> str:
    """A name from an ad must not start a line or a mail header, nor call a room."""
    short = line if len(line) <= MAX_NOTICE_LINE else f"{line[:MAX_NOTICE_LINE]}…"
    printable = "".join(each if each.isprintable() else " " for each in short)
    return _MENTION.sub("@\N{ZERO WIDTH SPACE}", printable)
