"""A board's charts in their grid, with the buttons that arrange them."""

from collections.abc import Mapping

from dash import html
from dash.development.base_component import Component

from caraway.boards.board import Change, Pin
from dashboard.charts import cards
from dashboard.context.drawn_chart import DrawnChart
from dashboard.context.view import View
from dashboard.widgets import blocks
from dashboard.widgets.blocks import Part
from dashboard.widgets.commands import command

# With more rows than this, a kiosk's headings shrink to leave the plots their room.
ROOMY_ROWS = 2

# The text of each button, and its label for a chart's title.
BUTTONS: dict[Change, tuple[str, str]] = {
    "earlier": ("← Move", "Move {} earlier"),
    "later": ("Move →", "Move {} later"),
    "narrower": ("Narrower", "Make {} narrower"),
    "wider": ("Wider", "Make {} wider"),
    "shorter": ("Shorter", "Make {} shorter"),
    "taller": ("Taller", "Make {} taller"),
    "figures": ("Figures", "Switch {} between its plot and large figures"),
    "remove": ("Remove", "Remove {}"),
}


def _arranging_buttons(key: str, title: str, pins: Mapping[str, Pin]) -> Component:
    pin, keys = pins[key], list(pins)
    can_change = {"earlier": key != keys[0], "later": key != keys[-1], "remove": True}
    buttons = [
        command(
            text,
            "arrange",
            {"chart": key, "change": change},
            label.format(title),
            idle=not can_change.get(change, pin.resized(change) != pin),
        )
        for change, (text, label) in BUTTONS.items()
    ]
    return html.Div(buttons, className="arranging")


def _figures(chart: DrawnChart) -> Component:
    if not chart.newest:
        return cards.plot(chart)
    return html.Div(blocks.tiles(chart.newest), className="figures")


def _card(
    view: View, key: str, chart: DrawnChart, pins: Mapping[str, Pin], arranging: bool
) -> Component:
    pin, chart = pins[key], chart._replace(key=key)
    view.charts.append(chart)
    source = blocks.link("Open", view.console.url_prefix + pin.page.lstrip("/"), "tool")
    tools = [*chart.csv_links] if pin.figures else cards.tools(view, chart)
    origins = sorted({pool.origin for pool in chart.pools} - {"live"})
    head = html.Div(
        [
            html.H2(chart.title, title=chart.help),
            html.Div([*tools, source if pin.page else None], className="tools"),
        ],
        className="card-head",
        draggable=str(arranging).lower(),
    )
    subject = html.P([html.Span(chart.subject), *map(blocks.badge, origins)], className="subject")
    help = html.P(chart.help, className="help") if chart.help else None
    content: list[Part] = [
        head,
        subject,
        help,
        _figures(chart) if pin.figures else cards.plot(chart),
    ]
    if arranging:
        content.append(_arranging_buttons(key, chart.title, pins))
    return html.Div(
        html.Div(content, className="card"),
        id=f"pin-{key}",
        className="pin",
        style={"--width": pin.width, "--height": pin.height},
        **blocks.attributes(data_pin=key),
    )


def board_grid(
    view: View, pins: Mapping[str, Pin], drawn: Mapping[str, DrawnChart], arranging: bool
) -> Component:
    cards = [_card(view, key, chart, pins, arranging) for key, chart in drawn.items()]
    rows = sum(pin.width * pin.height for pin in pins.values()) / 12
    return html.Div(cards, className="board crowded" if rows > ROOMY_ROWS else "board")
