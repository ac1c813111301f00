"""Alerts: what fires now, silences, the history, and how the receivers and rules stand."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cache
from math import inf

from dash import html

from caraway.alerts.coverage import coverage_text, known_names
from caraway.alerts.firing import Alert
from caraway.alerts.links import ChartLinks
from caraway.alerts.notices import chart_range
from caraway.alerts.outbox import waiting_counts, waiting_since
from caraway.alerts.silences import Silence, read_silences, silence_of
from caraway.alerts.statuses import ReceiverStatus, receiver_statuses
from caraway.alerts.stored import alerts_between, firing_alerts
from caraway.findings.rules import rules_in_force
from caraway.text.counts import count_of
from dashboard.context.view import NoPoolsError, View
from dashboard.context.zone import moment_text
from dashboard.pages.page import Page
from dashboard.widgets import blocks, controls, silences
from dashboard.widgets.blocks import Part
from dashboard.widgets.controls import sign_in_note
from dashboard.widgets.findings import local_times, with_code
from dashboard.widgets.tables import Column, Row, filled, table

MAX_FIRING_SHOWN = 50
MAX_HISTORY_SHOWN = 500

NOT_JUDGED = "No pool is being sampled, so nothing is being judged. This is how things last stood."
NO_RECEIVERS = "Nobody is notified: Caraway was started with no alerts file that names a receiver."
HISTORY_COLUMNS = (
    Column("finding", "Finding", "name"),
    Column("severity", "Severity", "text", "The worst that it was"),
    Column("pool", "Pool", "text"),
    Column("name", "Name", "text"),
    Column("fired", "Fired", "text"),
    Column("ended", "Ended", "text"),
    Column("seconds", "Lasted", "duration"),
    Column("notified", "Notified", "text"),
    Column(
        "silenced", "Silenced", "text", "The reason of a silence that covered it while it fired"
    ),
    Column("summary", "Last seen", "text"),
    Column("closed", "Closed because", "text", "Why it ended, if its fault was not seen to"),
)
RECEIVER_COLUMNS = (
    Column("name", "Receiver", "text", "Its scheme, and a number that stays with its address"),
    Column("place", "In the file", "text"),
    Column("severity", "From severity", "text"),
    Column("pools", "Pools", "text"),
    Column("findings", "Findings", "text"),
    Column("state", "State", "text"),
    Column("last_sent", "Last notice taken", "text"),
    Column("waiting", "Notices waiting"),
)
RULE_COLUMNS = (
    Column("id", "Rule", "text"),
    Column("kind", "Kind", "text"),
    Column("name", "Names", "text"),
    Column("covers", "Covers", "text"),
    Column("condition", "Fires when", "text"),
    Column("severity", "Severity", "text"),
)
SILENCE_COLUMNS = (
    Column("covered", "Covered", "text"),
    Column("pool", "Pool", "text"),
    Column("start", "From", "text"),
    Column("end", "Until", "text"),
    Column("reason", "Reason", "text"),
)


def _chosen_pool(view: View) -> str | None:
    return view.named_pools[0].name if view.named_pools else None


def _sortable(view: View, time: int | None) -> str:
    return "" if time is None else moment_text(time, view.tzinfo)


def _notified(alert: Alert, backlogs: Mapping[str, int]) -> str:
    return ", ".join(
        f"{name} (not yet taken)"
        if backlogs.get(name, inf) <= alert.told_at.get(name, alert.fired)
        else name
        for name in alert.told
    )


def _chart_address(view: View, links: ChartLinks, alert: Alert) -> str:
    page, params = links.to(alert.pool, alert.finding)
    return view.visit(page, alert.pool, {**params, **chart_range(alert)})


def _state(view: View, alert: Alert, silence: Silence | None) -> str:
    """Who knows of it, and whether it is on its way out."""
    parts = [f"Fired {view.moment(alert.fired)}"]
    if alert.told:
        parts.append(f"Notice to {_notified(alert, waiting_since(view.console.store))}")
    if silence:
        parts.append(f"Silenced until {view.moment(silence.end)}: {silence.reason}")
    if alert.kept_because:
        parts.append(f"Not seen just now, but not resolved: {alert.kept_because}")
    if alert.clear_since is not None:
        parts.append(f"Resolves at {view.moment(alert.clear_since + alert.clear_seconds)}")
    return " · ".join(parts)


def _alert_row(view: View, alert: Alert, silence: Silence | None) -> Part:
    finding = alert.finding
    states = {"silenced": silence, "flapping": alert.is_flapping, "clearing": alert.clear_since}
    subject = f" of {finding.name}" if finding.name != alert.pool else ""
    heading = [
        blocks.badge(finding.severity),
        *(blocks.badge(state) for state, holds in states.items() if holds),
        html.Strong(finding.id),
        f"{subject} in {silences.pool_text(view, alert.pool)}: ",
        *with_code(view, finding.summary),
    ]
    steps = [html.P(finding.cause), blocks.config_lines(finding.remedy) if finding.remedy else None]
    links = [
        html.Span(_state(view, alert, silence), className="help"),
        blocks.link("See the chart", _chart_address(view, ChartLinks(view.history), alert)),
    ]
    if not (view.console.read_only or silence):
        links.append(blocks.link("Silence…", silences.silence_address(view, alert)))
    below = html.P(links, className="links")
    return blocks.finding(f"{alert.pool} {alert.number}", heading, steps, below)


def _alert_rows(view: View, alerts: Sequence[Alert], known: Sequence[Silence]) -> list[Part]:
    shown, rest = alerts[:MAX_FIRING_SHOWN], len(alerts[MAX_FIRING_SHOWN:])
    rows = [_alert_row(view, alert, silence_of(alert, known, view.now)) for alert in shown]
    more = f"And {rest:,} more, which caraway check lists in full."
    return [*rows, html.P(more, className="finding help") if rest else None]


def _firing(view: View, known: Sequence[Silence]) -> Part:
    alerts = firing_alerts(view.console.store, _chosen_pool(view))
    faults = [alert for alert in alerts if alert.finding.severity != "info"]
    remarks = alerts[len(faults) :]
    content: list[Part] = _alert_rows(view, faults, known) if faults else [html.P(_why_quiet(view))]
    if remarks:
        title = f"{count_of(len(remarks), 'finding')} for information"
        content.append(blocks.folded(title, _alert_rows(view, remarks, known), "finding"))
    return blocks.card("Firing now", content)


def _why_quiet(view: View) -> str:
    pool, sampled = _chosen_pool(view), view.console.health().pools
    if not sampled or (pool and pool not in sampled):
        return "Only a pool that is being sampled has alerts. Overview has every pool's findings."
    return "No warning or critical alert is firing."


def _history_row(view: View, links: ChartLinks, alert: Alert) -> Row:
    return {
        "id": f"{alert.pool} {alert.number}",
        "finding": alert.finding.id,
        "href": _chart_address(view, links, alert),
        "severity": alert.worst,
        "pool": silences.pool_text(view, alert.pool),
        "name": alert.finding.name,
        "fired": _sortable(view, alert.fired),
        "ended": _sortable(view, alert.ended) or "firing",
        "seconds": None if alert.ended is None else alert.ended - alert.fired,
        "summary": local_times(view, alert.finding.summary),
        "closed": alert.closed_because,
    }


def _silenced(alert: Alert, known: Sequence[Silence]) -> str:
    begun = (each for each in known if alert.ended is None or each.start <= alert.ended)
    silence = silence_of(alert, begun, alert.fired)
    return silence.reason if silence else ""


def _history(view: View, known: Sequence[Silence]) -> Part:
    alerts = alerts_between(
        view.console.store, _chosen_pool(view), 0, least="warning", limit=MAX_HISTORY_SHOWN
    )
    if not alerts:
        return blocks.card("History", [html.P("No warning or critical alert has fired yet.")])
    links, backlogs = ChartLinks(view.history), waiting_since(view.console.store)
    rows = [
        {
            **_history_row(view, links, alert),
            "notified": _notified(alert, backlogs),
            "silenced": _silenced(alert, known),
        }
        for alert in alerts
    ]
    help = f"Warning and critical alerts, the newest {MAX_HISTORY_SHOWN} at most."
    return table("alerts", "History", filled(HISTORY_COLUMNS, rows), rows, help)


def _failure(view: View, status: ReceiverStatus, waiting: int) -> Part:
    return blocks.notice(
        f"The receiver {status.name} ({status.place}) has been failing since"
        f" {view.moment(status.failing_since or view.now)}: {status.error}."
        f" Caraway keeps trying, with {count_of(waiting, 'notice')} waiting.",
        "critical",
    )


def _receivers(view: View, statuses: Sequence[ReceiverStatus], waiting: dict[str, int]) -> Part:
    if not statuses:
        return blocks.card("Receivers", [html.P(NO_RECEIVERS)])
    rows = [
        {
            **asdict(status),
            "pools": ", ".join(status.pools) or "every live pool",
            "findings": ", ".join(status.findings) or "all",
            "state": "failing" if status.error else "working" if status.last_sent else "unused",
            "last_sent": _sortable(view, status.last_sent),
            "waiting": waiting.get(status.name, 0),
        }
        for status in statuses
    ]
    return table("receivers", "Receivers", RECEIVER_COLUMNS, rows)


def _rules(view: View) -> Part:
    rules = rules_in_force(view.console.store)
    known = cache(lambda kind: known_names(view.history, view.console.health().pools, [kind]))
    rows = [
        rule._asdict()
        | {"condition": rule.condition, "covers": coverage_text(rule.name, known(rule.kind))}
        for rule in rules
    ]
    help = "From the alerts file. The built-in findings are judged besides."
    return table("rules", "Rules", RULE_COLUMNS, rows, help) if rows else None


def _past_silences(view: View, ended: Sequence[Silence]) -> Part:
    rows = [
        {
            "id": str(silence.id),
            "covered": silences.covered_text(silence),
            "pool": silences.pool_text(view, silence.pool),
            "start": _sortable(view, silence.start),
            "end": _sortable(view, silence.end),
            "reason": silence.reason,
        }
        for silence in ended[:MAX_HISTORY_SHOWN]
    ]
    return table("silences", "Past silences", SILENCE_COLUMNS, rows) if rows else None


def draw_inputs(view: View) -> list[Part]:
    may_silence = view.console.health().pools and not view.console.read_only
    note = sign_in_note(view, "silence an alert or see the rules and receivers")
    return [silences.silence_form(view)] if may_silence else [note]


def draw_controls(view: View) -> list[Part]:
    sampled = [pool for pool in view.pools if pool.origin != "imported"]
    labels = {"": "All pools"} | {pool.name: pool.label for pool in [*sampled, *view.named_pools]}
    return [controls.choice("Pool", "pool", labels, _chosen_pool(view) or "")] if sampled else []


def draw_body(view: View) -> list[Part]:
    if not view.pools:
        raise NoPoolsError
    store = view.console.store
    known = read_silences(store, _chosen_pool(view))
    statuses, waiting = receiver_statuses(store), waiting_counts(store)
    return [
        None if view.console.health().sampling else blocks.notice(NOT_JUDGED, "warning"),
        *(_failure(view, each, waiting.get(each.name, 0)) for each in statuses if each.error),
        _firing(view, known),
        silences.silences_card(view, [each for each in known if each.end > view.now]),
        _history(view, known),
        _receivers(view, statuses, waiting),
        _rules(view),
        _past_silences(view, [each for each in known if each.end <= view.now]),
    ]


PAGE = Page(
    "alerts",
    "Alerts",
    draw_body,
    draw_controls,
    draw_inputs,
    forms={"silence": silences.save_silence, "end-silence": silences.stop_silence},
    of_one_pool=False,
    refresh_seconds=2.0,
    has_range=lambda view: False,
    users_see="nothing",
)
