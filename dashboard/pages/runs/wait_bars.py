"""Mean waits as bars side by side, and a card for a chart that no query lies behind."""

from collections.abc import Mapping, Sequence

from dash.development.base_component import Component

from caraway.experiments.answers.answer import Estimate
from caraway.text.spelling import short_names
from dashboard.charts import cards, charts
from dashboard.charts.figures import Figure, label_text, snapshot_figure
from dashboard.context.drawn_chart import DrawnChart
from dashboard.context.view import View
from dashboard.widgets import blocks
from dashboard.widgets.tables import export_button

MAX_BARS = 16


def wait_figure(
    view: View, submitters: Sequence[str], series: Mapping[str, Sequence[Estimate | None]]
) -> Figure:
    """Each of `series` has a wait for each submitter. Whiskers reach the lowest and highest."""
    palette = charts.palette_of(view)
    longest = max((each.high for waits in series.values() for each in waits if each), default=0)
    size, unit = (3600, "hours") if longest > 18_000 else (60, "minutes")
    size, unit = (size, unit) if longest > 600 else (1, "s")
    names = list(map(label_text, short_names(submitters).values()))
    figure = snapshot_figure([], unit, None, palette)
    figure["data"] = [
        {
            "type": "bar",
            "name": label_text(label),
            "x": names,
            "y": [each and each.mean / size for each in waits],
            "marker": {"color": palette.nth(place)},
            "hovertemplate": f"%{{y:,.3~r}} {unit}",
            "error_y": {
                "array": [each and (each.high - each.mean) / size for each in waits],
                "arrayminus": [each and (each.mean - each.low) / size for each in waits],
                "visible": any(each and each.high > each.low for each in waits),
                "color": palette.text,
                "thickness": 1,
            },
        }
        for place, (label, waits) in enumerate(series.items())
    ]
    figure["layout"] |= {"showlegend": True, "uirevision": "kept"}
    return figure


def wait_card(view: View, key: str, figure: Figure, help: str, table: str) -> Component:
    """`table` is the key of the table that holds its figures."""
    title = "Mean wait by submitter"
    return figure_card(view, key, title, figure, help, export_button(table, title))


def figure_card(
    view: View, key: str, title: str, figure: Figure, help: str, csv: Component
) -> Component:
    drawn = DrawnChart(key, title, figure, help=help, subject="a what-if", csv_links=[csv])
    view.charts.append(drawn)
    return blocks.card(title, [cards.plot(drawn)], cards.tools(view, drawn), help)
