"""The Dash component that draws a Plotly figure. Its other half is assets/graph.js."""

from typing import Any

from dash.development.base_component import Component


class OwnComponent(Component):
    """One that a script of assets/ draws. Its subclass names the script's namespace and type."""

    def __init__(self, **properties: Any) -> None:
        self._prop_names = list(properties)
        self._valid_wildcard_attributes = []
        # Given to Dash's constructor, each would make it search the disk for the namespace.
        super().__init__()  # type: ignore[no-untyped-call]
        vars(self).update(properties)


class Graph(OwnComponent):
    """Unlike `dcc.Graph`, it draws a new `figure` once, and a live update only while in sight."""

    _namespace = "carawayComponents"
    _type = "Graph"
