"""What a page is: plain functions from a view to components."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from dashboard.context.console import UsersSee
from dashboard.context.view import DEFAULT_RANGES, View
from dashboard.widgets.blocks import Part
from dashboard.widgets.controls import FormHandler

Draw = Callable[[View], Sequence[Part]]


def _nothing(view: View) -> Sequence[Part]:
    return []


def open_on_last_hour(view: View) -> None:
    """For `prepare`, where even a simulated pool changes little in five minutes."""
    view.default_range = DEFAULT_RANGES["live"]


@dataclass(frozen=True)
class Page:
    """A page's address, title and three parts, each of which is sent only when it changes.

    `inputs` is drawn even while a run is under way; `controls` and `body` wait for its end.
    """

    path: str
    title: str
    body: Draw
    controls: Draw = _nothing
    inputs: Draw = _nothing
    # Lines above the page that stay fresh however seldom it is drawn, even while it is paused.
    banners: Draw = _nothing
    forms: Mapping[str, FormHandler] = field(default_factory=dict)
    # Pages with one title are tabs of one entry in the menu.
    tab: str = ""
    # Whether the samples come from a run. A page of one pool shows a run when `run` is in its URL.
    shows_run: bool = False
    # Whether it shows `view.pool`. Its address then always names the pool.
    of_one_pool: bool = True
    # A page that is costly to draw can ask to be drawn less often.
    refresh_seconds: float = 1.0
    # A long range is drawn seldom, but at least this often while that is cheap.
    longest_keep: float = 60.0
    has_range: Callable[[View], bool] = lambda view: True
    # Lets a page choose its pools before anything else reads the view.
    prepare: Callable[[View], None] = lambda view: None
    users_see: UsersSee = "totals"
