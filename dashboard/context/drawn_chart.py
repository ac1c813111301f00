"""A chart as a page has drawn it, so that a board or a pool's card can show it in its own frame."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from dash.development.base_component import Component

from caraway.boards.board import Pin
from caraway.model.records import PoolInfo


class DrawnChart(NamedTuple):
    """With no `figure`, `empty` says why."""

    key: str
    title: str
    figure: dict[str, Any] | None = None
    empty: str = ""
    help: str = ""
    subject: str = ""
    pools: Sequence[PoolInfo] = ()
    csv_links: Sequence[Component] = ()
    # Set if the chart is plain metrics, which a board can draw without the page.
    pin: Pin | None = None
    # Each series and its value at the range's end, as text.
    newest: Sequence[tuple[str, str]] = ()
