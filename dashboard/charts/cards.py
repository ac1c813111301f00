"""The frame around a drawn chart, and its tools."""

from dash import html
from dash.development.base_component import Component

from dashboard.charts.graph import Graph
from dashboard.context.drawn_chart import DrawnChart
from dashboard.context.view import View
from dashboard.widgets import blocks
from dashboard.widgets.blocks import Part
from dashboard.widgets.commands import PIN_QUESTION, command


def plot(chart: DrawnChart) -> Component:
    if chart.figure is None:
        return html.P(chart.empty, className="empty")
    return html.Div(Graph(id=f"chart-{chart.key}", figure=chart.figure), className="chart")


def tools(view: View, chart: DrawnChart) -> list[Part]:
    """CSV, PNG and the full-screen view. With no link to a CSV, the browser writes what it drew."""
    if chart.figure is None:
        return []
    origins = {pool.origin for pool in chart.pools} or {"simulated"}
    picture = {"data_subject": chart.subject, "data_origin": ", ".join(sorted(origins))}
    label = f"Full screen: {chart.title}"
    enlarge = blocks.link(
        blocks.icon("full"), view.href({"full": chart.key}), "tool", aria_label=label, title=label
    )
    csv = blocks.action("CSV", "export-chart", aria_label=f"CSV of {chart.title}")
    return [
        *(chart.csv_links or [csv]),
        blocks.action("PNG", "picture", aria_label=f"PNG of {chart.title}", **picture),
        None if "full" in view.params else enlarge,
    ]


def pin_button(view: View, chart: DrawnChart) -> Part:
    if view.console.read_only:
        return None
    return command("Pin", "pin", {"chart": chart.key}, f"Pin {chart.title}", PIN_QUESTION)


def card(view: View, chart: DrawnChart) -> Component:
    view.charts.append(chart)
    pin = pin_button(view, chart) if chart.figure else None
    return blocks.card(chart.title, [plot(chart)], [*tools(view, chart), pin], chart.help)


def full_screen(view: View) -> Part:
    """The one chart that the address asks for, once the page has been drawn."""
    chart = next((each for each in view.charts if each.key == view.params.get("full")), None)
    if chart is None:
        return None
    origins = sorted({pool.origin for pool in chart.pools})
    subject = html.P([html.Span(chart.subject), *map(blocks.badge, origins)], className="subject")
    close = blocks.link("Close", view.href({"full": None}), "tool")
    card = blocks.card(
        chart.title, [subject, plot(chart)], [*tools(view, chart), close], chart.help
    )
    return html.Div(card, className="full")
