"""What a board holds, and the ways in which it is rearranged."""

import hashlib
from collections import Counter
from typing import Annotated, Literal, Self

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from caraway.errors import InputError
from caraway.limits import MAX_BOARD_CHARTS

MAX_TITLE = 120
MAX_POOLS_IN_CHART = 8
MAX_METRICS_IN_CHART = 8
# In twelfths of a board's width: the sizes that add up to whole rows.
WIDTHS = (3, 4, 6, 8, 9, 12)
MAX_HEIGHT = 3

Change = Literal["earlier", "later", "narrower", "wider", "shorter", "taller", "figures", "remove"]

_Title = Annotated[
    str, Meta(max_length=MAX_TITLE, description=f"text of up to {MAX_TITLE} characters")
]
_Width = Annotated[
    int, Meta(ge=WIDTHS[0], le=WIDTHS[-1], description="twelfths of the width, from 3 to 12")
]
_Height = Annotated[int, Meta(ge=1, le=MAX_HEIGHT, description=f"rows, from 1 to {MAX_HEIGHT}")]


class Pin(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A chart on a board: some `metrics` of stored pools, or else a chart of a `page`."""

    title: _Title = ""
    pools: tuple[str, ...] = ()
    kind: str = "schedd"
    # Names or patterns. With none, all names count.
    names: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()
    # The legend's text for each metric.
    labels: tuple[str, ...] = ()
    total: bool = False
    style: Literal["lines", "steps", "stacked", "bars"] = "lines"
    help: str = ""
    # An address within the console, and which of its charts with this title is meant.
    page: str = ""
    number: Annotated[int, Meta(ge=1, description="a whole number from 1")] = 1
    width: _Width = 4
    height: _Height = 1
    # The newest values in large figures, in place of the plot.
    figures: bool = False

    @property
    def digest(self) -> str:
        """The same for the same chart at any size."""
        content = msgspec.json.encode(replace(self, width=WIDTHS[0], height=1, figures=False))
        return hashlib.blake2b(content, digest_size=6).hexdigest()

    def resized(self, change: Change) -> Self:
        """The pin itself if it is at the limit."""
        match change:
            case "narrower":
                narrower = (width for width in WIDTHS if width < self.width)
                return replace(self, width=max(narrower, default=self.width))
            case "wider":
                wider = (width for width in WIDTHS if width > self.width)
                return replace(self, width=min(wider, default=self.width))
            case "shorter":
                return replace(self, height=max(self.height - 1, 1))
            case "taller":
                return replace(self, height=min(self.height + 1, MAX_HEIGHT))
            case "figures":
                return replace(self, figures=not self.figures)
        return self


class Board(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """`start` and `end` are the range as an address spells it."""

    title: _Title = ""
    start: str = msgspec.field(default="", name="from")
    end: str = msgspec.field(default="", name="to")
    pins: Annotated[tuple[Pin, ...], Meta(max_length=MAX_BOARD_CHARTS)] = msgspec.field(
        default=(), name="chart"
    )

    def pins_by_key(self) -> dict[str, Pin]:
        """In order. A key outlasts changes to the board, so two people can arrange it at once."""
        seen: Counter[str] = Counter()
        keyed = {}
        for pin in self.pins:
            seen[pin.digest] += 1
            keyed[f"{pin.digest}-{seen[pin.digest]}"] = pin
        return keyed

    def with_pin(self, pin: Pin) -> Self:
        if any(each.digest == pin.digest for each in self.pins):
            raise InputError(f"this chart is on {self.title} already")
        if len(self.pins) >= MAX_BOARD_CHARTS:
            raise InputError(f"{self.title} has {MAX_BOARD_CHARTS} charts, the limit; remove one")
        return replace(self, pins=(*self.pins, pin))

    def changed(self, key: str, change: Change) -> Self:
        place, pins = self._place(key), list(self.pins)
        if change in ("earlier", "later"):
            return self._moved(place, max(place - 1, 0) if change == "earlier" else place + 1)
        pins[place : place + 1] = [] if change == "remove" else [pins[place].resized(change)]
        return replace(self, pins=tuple(pins))

    def restored(self, place: int, pin: Pin) -> Self:
        return self.with_pin(pin)._moved(len(self.pins), place)

    def moved_onto(self, key: str, target: str) -> Self:
        """With one chart in the place that another had."""
        return self._moved(self._place(key), self._place(target))

    def _moved(self, place: int, new_place: int) -> Self:
        pins = list(self.pins)
        pins.insert(new_place, pins.pop(place))
        return replace(self, pins=tuple(pins))

    def _place(self, key: str) -> int:
        keys = list(self.pins_by_key())
        if key not in keys:
            raise InputError(f"that chart is no longer on {self.title}")
        return keys.index(key)
