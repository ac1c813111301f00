"""The strip above a board: how old its pools' samples are, and which alerts fire in them."""

from collections.abc import Sequence

from dash import html
from dash.development.base_component import Component

from caraway.alerts.firing import Alert
from caraway.alerts.silences import read_silences, silence_of
from caraway.alerts.stored import firing_alerts
from caraway.model.records import AD_LIFETIME, PoolInfo
from caraway.state import PoolState
from caraway.text.counts import count_of
from dashboard.context.view import View
from dashboard.widgets import blocks, readable
from dashboard.widgets.blocks import Part
from dashboard.widgets.findings import with_code

MAX_POOLS_NAMED = 5
MAX_ALERTS_NAMED = 3


def _age(view: View, pool: PoolInfo) -> tuple[bool, Component]:
    """Whether the pool's samples have stopped coming, and a line that says how old they are."""
    state = PoolState(view.history, pool.name)
    age = state.age(int(view.now))
    text = "no samples yet" if age is None else f"{readable.duration(age)} old"
    is_failing = bool(state.failed_polls)
    is_stale = pool.origin != "imported" and (is_failing or age is None or age > AD_LIFETIME)
    dot = html.Span(className="dot bad" if is_stale else "dot good")
    parts: list[blocks.Part | str] = [
        None if pool.origin == "imported" else dot,
        html.Strong(pool.label),
        f"{text}, not answering" if is_stale and is_failing else text,
        None if pool.origin == "live" else blocks.badge(pool.origin),
    ]
    return is_stale, html.Span(parts, className="age stale" if is_stale else "age")


def _alert(view: View, alert: Alert, label: str, is_silenced: bool) -> Component:
    finding = alert.finding
    lasted = readable.duration(max(0, int(view.now) - alert.fired))
    parts = [
        blocks.badge("silenced" if is_silenced else finding.severity),
        html.Strong(label if finding.name == alert.pool else f"{label} · {finding.name}"),
        html.Span(with_code(view, finding.summary), className="what"),
        html.Span(f"for {lasted}"),
    ]
    return html.P(parts, className=f"firing {'' if is_silenced else finding.severity}")


def _alerts(view: View, pools: Sequence[PoolInfo]) -> list[Component]:
    store, labels = view.console.store, {pool.name: pool.label for pool in pools}
    firing = [a for a in firing_alerts(store) if a.pool in labels and a.finding.severity != "info"]
    silences = read_silences(store) if firing else []
    silenced = [(alert, silence_of(alert, silences, view.now) is not None) for alert in firing]
    lines = [
        _alert(view, alert, labels[alert.pool], is_silenced)
        for alert, is_silenced in sorted(silenced, key=lambda pair: pair[1])[:MAX_ALERTS_NAMED]
    ]
    if (more := len(firing) - len(lines)) > 0:
        lines.append(html.P(f"And {count_of(more, 'more alert')}", className="firing"))
    return lines


def watch_strip(view: View, title: str, pools: Sequence[PoolInfo]) -> list[Part]:
    """`title` is for a kiosk, which has no other heading."""
    ages = sorted((_age(view, pool) for pool in pools), key=lambda pair: not pair[0])
    alerts = _alerts(view, pools)
    # Silence is good news only where somebody is listening.
    sampled = [
        pool.name in view.console.health().pools for pool in pools if pool.origin != "imported"
    ]
    is_watched = bool(sampled) and all(sampled) and not ages[0][0]
    more = len(ages) - MAX_POOLS_NAMED
    line = [
        blocks.link(title, view.href({"kiosk": None}), "title") if view.is_kiosk else None,
        *(age for _, age in ages[:MAX_POOLS_NAMED]),
        html.Span(f"and {count_of(more, 'more pool')}") if more > 0 else None,
        blocks.badge("No alerts", "live") if is_watched and not alerts else None,
        html.Span(view.moment(view.now), className="clock") if view.is_kiosk else None,
    ]
    return [html.Div(line, className="watch kiosk" if view.is_kiosk else "watch"), *alerts]
