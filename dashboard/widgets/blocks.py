"""Small pieces of a page: notices, tiles, badges, links and config lines."""

from collections.abc import Iterable, Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from caraway.findings.thresholds import Severity as Severity
from caraway.model.records import PoolInfo
from dashboard.widgets import readable

Part = Component | None
# A label, with a text or a number.
Tile = tuple[str, str | float | None]


def attributes(**named: str) -> dict[str, Any]:
    """`aria_label="x"` as the hyphenated attribute that Dash takes."""
    return {name.replace("_", "-"): value for name, value in named.items()}


def icon(name: str) -> Component:
    return html.Span(className=f"icon icon-{name}", **attributes(aria_hidden="true"))


def link(children: Any, href: str, class_name: str = "", **named: str) -> Component:
    """A link inside the console, followed without loading the page again."""
    return html.A(children, href=href, className=class_name, **attributes(data_nav="", **named))


def download(text: str, href: str, label: str, class_name: str = "tool") -> Component:
    named = attributes(aria_label=label)
    return html.A(text, href=href, download="", className=class_name, **named)


def action(children: Any, name: str, class_name: str = "tool", **named: str) -> Component:
    """A button that assets/actions.js handles in the browser."""
    return html.Button(children, className=class_name, **attributes(data_action=name, **named))


def notice(children: Any, severity: Severity = "info") -> Component:
    role = "status" if severity == "info" else "alert"
    return html.Div(children, className=f"notice {severity}", role=role)


def intro(text: str) -> Component:
    return html.P(text, className="intro")


def badge(text: str, class_name: str = "") -> Component:
    return html.Span(text, className=f"badge {class_name or text}")


def tiles(figures: Iterable[Tile]) -> Component:
    pairs = [
        [html.Dt(label), html.Dd(value if isinstance(value, str) else readable.number(value))]
        for label, value in figures
    ]
    return html.Dl([html.Div(pair) for pair in pairs], className="tiles")


def card(
    title: Any, children: Sequence[Part], tools: Sequence[Part] = (), help: str = ""
) -> Component:
    head = html.Div([html.H2(title), html.Div(tools, className="tools")], className="card-head")
    note = html.P(help, className="help") if help else None
    return html.Div([head, note, *children], className="card")


def grid(cards: Sequence[Part], class_name: str = "") -> Component:
    return html.Div(list(cards), className=f"grid {class_name}")


def section(title: str, *tools: Part) -> Component:
    """A heading over the cards that follow."""
    return html.Div([html.H2(title, className="section"), *tools], className="section-head")


def no_ads(pool: PoolInfo, kind: str, command: str) -> Component:
    advice = "They appear here once a poll brings some."
    if pool.origin == "imported":
        advice = f"To see them here, import the output of {command} on Overview."
    return notice(f"{pool.label} has no {kind} ads. {advice}")


def config_lines(text: str) -> Component:
    copy = action(icon("copy"), "copy", aria_label="Copy these lines", title="Copy these lines")
    return html.Div([copy, html.Pre(text.strip())], className="config-lines")


def folded(
    summary: Any, children: Sequence[Part], class_name: str = "card", *, open: bool = False
) -> Component:
    content = [html.Summary(summary), *children]
    return html.Details(content, className=f"folded {class_name}", open=open)


def finding(
    id: str, summary: Any, details: Sequence[Part], *below: Part, open: bool = False
) -> Component:
    """A line that unfolds. Without an id, one that comes or goes would open its neighbour."""
    line = folded(summary, [html.Div(details, className="stack")], "finding", open=open)
    return html.Div([line, *below], id=id)


def bullets(lines: Iterable[str | list[str | Component]]) -> Component:
    return html.Ul([html.Li(line) for line in lines])
