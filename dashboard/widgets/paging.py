"""A long list that the server sends a page at a time."""

from dash import html

from dashboard.context.view import View
from dashboard.widgets import blocks
from dashboard.widgets.blocks import Part


class Paging:
    """`param` is the URL parameter that numbers the page, from 1."""

    def __init__(self, view: View, param: str, total: int, size: int) -> None:
        self._view, self._param, self.total = view, param, total
        # An address outlives what it lists, so a page past the end shows the last.
        self._page = max(1, min(view.params.get(param, 1, type=int), -(-total // size)))
        self.first, self.last = (self._page - 1) * size, min(self._page * size, total)

    def links(self, title: str, note: str = "") -> Part:
        def turn(text: str, page: int) -> Part:
            address = self._view.href({self._param: str(page) if page > 1 else None})
            return blocks.link(text, address, aria_label=f"{text} page of {title}")

        shown = f"{self.first + 1:,} to {self.last:,} of {self.total:,}{note}"
        before = turn("Previous", self._page - 1) if self.first else None
        after = turn("Next", self._page + 1) if self.last < self.total else None
        parts = [html.Span(shown, className="help"), before, after]
        return html.P(parts, className="links") if self.last - self.first < self.total else None
