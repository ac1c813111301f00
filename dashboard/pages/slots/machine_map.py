"""The pool as a map with a cell for each machine."""

from collections.abc import Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from dashboard.charts.graph import OwnComponent
from dashboard.charts.palette import Palette
from dashboard.widgets.tables import Row

COLOURINGS = {"state": "State", "use": "Use", "failures": "Failures"}
# As the charts name these states of slots.
STATE_NAMES = {"drained": "Drained", "offline": "Offline", "refusing": "Unusable", "gone": "Gone"}
_STATES = ("Claimed", "Unclaimed", "Backfill", "Drained", "Offline", "Unusable")

_USE = ((1, "All claimed"), (0.5, "Half or more"), (1e-9, "Under half"), (0, "None claimed"))
_FAILURES = ((0.5, "Half or more failed"), (0.1, "A tenth or more"), (1e-9, "A few"), (0, "None"))
_SHADES = (100, 65, 35, 12)
_NO_DATA = "var(--line)"


class MachineCells(OwnComponent):
    """Drawn by assets/machine_map.js, since Dash is slow with thousands of components.

    A cell is a machine's name, the place of its colour, and its tooltip.
    """

    _namespace = "carawayMap"
    _type = "MachineCells"


def machine_map(
    rows: Sequence[Row], colouring: str, palette: Palette, page: str
) -> list[Component]:
    """The cells and their key. `page` is a machine's address, but for its name."""
    key = _key(colouring, palette)
    places = {label: place for place, label in enumerate(key)}
    labels = [_label(row, colouring) for row in rows]
    cells = [
        (row["machine"], places[label], _tooltip(row))
        for row, label in zip(rows, labels, strict=True)
    ]
    entries: list[Any] = [
        html.Span(f"{label} ({labels.count(label):,})", style={"--colour": colour})
        for label, colour in key.items()
        if label in labels
    ]
    drawn = MachineCells(cells=cells, colours=list(key.values()), page=page)
    return [html.Div(entries, className="map-key"), drawn]


def _key(colouring: str, palette: Palette) -> dict[str, str]:
    if colouring == "state":
        states = palette.by_state(_STATES)
        claimed = {"Claimed": states["Claimed"], "Partly claimed": _shade(states["Claimed"], 45)}
        return {**claimed, **states, "Gone": palette.red}
    steps, colour = (_USE, palette.blue) if colouring == "use" else (_FAILURES, palette.red)
    shades = {label: _shade(colour, part) for (_, label), part in zip(steps, _SHADES, strict=True)}
    return shades | {"Gone" if colouring == "use" else "No jobs": _NO_DATA}


def _label(row: Row, colouring: str) -> str:
    if colouring == "failures":
        return _step(_FAILURES, row["failed"] / row["jobs"]) if row.get("jobs") else "No jobs"
    if "cpus" not in row:
        return "Gone"
    share = row["claimed_cpus"] / row["cpus"] if row["cpus"] else 0
    if colouring == "use":
        return _step(_USE, share)
    unclaimed = "Backfill" if "Backfill" in row["state"] else "Unclaimed"
    in_use = "Claimed" if share >= 1 else "Partly claimed" if share else unclaimed
    return str(row.get("unavailable") or in_use)


def _step(steps: Sequence[tuple[float, str]], share: float) -> str:
    return next(label for least, label in steps if share >= least)


def _shade(colour: str, percent: int) -> str:
    return f"color-mix(in srgb, {colour} {percent}%, var(--card))"


def _tooltip(row: Row) -> str:
    parts = [row.get("unavailable")]
    if "cpus" in row:
        parts.append(f"{row['claimed_cpus']:g} of {row['cpus']:g} cores claimed")
    if row.get("jobs"):
        parts.append(f"{row['failed']:g} of {row['jobs']:g} jobs failed")
    return ", ".join(filter(None, parts))
