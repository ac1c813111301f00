"""Tables that sort, filter and export."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, Literal, NamedTuple

from dash import html
from dash.development.base_component import Component
from dash_ag_grid import AgGrid

from dashboard.widgets.blocks import action, card, download

Row = Mapping[str, Any]

ROW_HEIGHT = 34
# Longer tables scroll, so that the browser draws only the rows in sight.
ROWS_IN_SIGHT = 12

_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:")
_FIXED = {"sortable": False, "filter": False}


class Column(NamedTuple):
    """`key` picks the cell from a row. A name links to the row's `href`, indented by `depth`.

    A true `<key>_at_least` in a row marks its figure as a lower bound.
    """

    key: str
    title: str
    form: Literal["name", "text", "prose", "number", "money", "percent", "duration"] = "number"
    help: str = ""
    # A heading over this column and its neighbours of the same group.
    group: str = ""


def _text_width(column: Column, rows: Sequence[Row]) -> int:
    """In pixels, roughly: enough for most names, and the tooltip has the rest."""
    longest = max(
        (len(row.get(column.key) or "") + 3 * row.get("depth", 0) for row in rows), default=0
    )
    return min(max(7 * longest + 30, 100), 480)


def _figure_width(column: Column, rows: Sequence[Row]) -> int:
    """In pixels: the largest figure whole, and the heading's longest word beside its sort arrow."""
    figures = (abs(value) for row in rows if (value := row.get(column.key)) and value == value)
    digits = len(f"{max(figures, default=0):,.0f}") if column.form in ("number", "money") else 7
    digits += 3 * (column.form == "money")
    word = max(map(len, column.title.replace("-", " ").split()), default=0)
    return max(8 * digits + 20, 7 * word + 30, 64)


def _definition(column: Column, rows: Sequence[Row]) -> dict[str, Any]:
    definition: dict[str, Any] = {
        "field": column.key,
        "headerName": column.title,
        "headerTooltip": column.help or None,
        "cellDataType": False,
        "context": {"heading": ": ".join(filter(None, (column.group, column.title)))},
    }
    if column.form == "prose":
        wrapped = {"wrapText": True, "autoHeight": True, "cellClass": "prose"}
        return definition | wrapped | {"filter": "agTextColumnFilter", "flex": 480, "minWidth": 200}
    if column.form in ("name", "text"):
        definition |= {"filter": "agTextColumnFilter", "tooltipField": column.key}
        definition |= {"comparator": {"function": "naturalOrder"}}
        # Where the table would not fit, texts give way, so that no figure is cut.
        width = _text_width(column, rows)
        # A time that is cut short says nothing.
        is_kept = column.form == "name" or any(_TIME.match(r.get(column.key) or "") for r in rows)
        definition |= {"flex": width, "minWidth": min(width, 260 if is_kept else 90)}
        return definition | ({"cellRenderer": "NameCell"} if column.form == "name" else {})
    bound = f"{column.key}_at_least"
    shown = f"(params.data.{bound} ? 'at least ' : '') + {column.form}Text(params.value)"
    width = _figure_width(column, rows) + 50 * any(row.get(bound) for row in rows)
    return definition | {
        "filter": "agNumberColumnFilter",
        "type": "numericColumn",
        "valueFormatter": {"function": shown},
        "flex": width,
        "minWidth": width,
    }


def _definitions(columns: Sequence[Column], rows: Sequence[Row], more: Row) -> list[dict[str, Any]]:
    definitions = []
    for group, members in groupby(columns, lambda column: column.group):
        own = [{**_definition(column, rows), **more} for column in members]
        definitions += [{"headerName": group, "children": own}] if group else own
    return definitions


def table(
    key: str,
    title: str,
    columns: Sequence[Column],
    rows: Sequence[Row],
    help: str = "",
    *,
    csv_address: str = "",
    server_tools: Component | None = None,
) -> Component:
    """A card with a table. Its CSV holds the rows as shown, unless it has a `csv_address`.

    Where the rows are one page of more, `server_tools` sort and filter in place of the headings.
    """
    scrolls = len(rows) > ROWS_IN_SIGHT
    grid = AgGrid(
        id=f"table-{key}",
        columnDefs=_definitions(columns, rows, _FIXED if server_tools else {}),
        rowData=list(rows),
        # With ids, a refresh updates rows in place and the viewer's focus stays where it was.
        getRowId=f"params.data.id || params.data.{columns[0].key}",
        defaultColDef={"wrapHeaderText": True, "autoHeaderHeight": True},
        dashGridOptions={
            "domLayout": "normal" if scrolls else "autoHeight",
            "rowHeight": ROW_HEIGHT,
            "headerHeight": ROW_HEIGHT,
            "animateRows": False,
            "enableCellTextSelection": True,
            "ensureDomOrder": True,
            # Or cells out of sight are not drawn, and a keyboard or screen reader misses them.
            "suppressColumnVirtualisation": True,
            "suppressContentVisibilityAuto": True,
            "tooltipShowDelay": 400,
        },
        style={"height": ROW_HEIGHT * (ROWS_IN_SIGHT + 1.5) if scrolls else None},
    )
    export = (
        download("CSV", csv_address, _label(title)) if csv_address else export_button(key, title)
    )
    content = grid if rows else html.P("Nothing to list in this range.", className="empty")
    return card(title, [server_tools, content], [export] if rows else [], help)


def filled(columns: Sequence[Column], rows: Sequence[Row]) -> list[Column]:
    """Without those that are empty in every row."""
    return [each for each in columns if any(row[each.key] not in (None, "") for row in rows)]


def export_button(key: str, title: str) -> Component:
    """Downloads the table of that key, wherever on the page it is."""
    return action("CSV", "export-table", data_table=key, aria_label=_label(title))


def _label(title: str) -> str:
    return f"Download {title} as CSV"
