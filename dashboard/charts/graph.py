"""The Dash component that draws a Plotly figure. Its other half is assets/graph.js."""

from typing import Any

from dash.development.base_component import Component


class Graph(Component):
    """Unlike `dcc.Graph`, it draws a new figure once, and a live update only while in sight."""

    _namespace = "carawayComponents"
    _type = "Graph"

    def __init__(self, id: str, figure: dict[str, Any]) -> None:
        self._prop_names = ["id", "figure"]
        self._valid_wildcard_attributes = []
        # Given to Dash's constructor, each would make it search the disk for the namespace.
        super().__init__()  # type: ignore[no-untyped-call]
        self.id, self.figure = id, figure
