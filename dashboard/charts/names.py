"""Which of many daemons or submitters a chart draws, what it calls them, and in which colours."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dashboard.charts.palette import Palette
from dashboard.context.view import View

MAX_NAMES_DRAWN = 8


class Leading(NamedTuple):
    """`shown` is in name order, so that a stack keeps its order when the ranks change."""

    shown: list[str]
    rest: list[str]

    @classmethod
    def of(cls, ranked: Sequence[str], picked: Sequence[str] = ()) -> "Leading":
        shown = set(picked or ranked[:MAX_NAMES_DRAWN])
        return cls(sorted(shown), [name for name in ranked if name not in shown])

    def noted(self, help: str, which: str = "highest") -> str:
        """A chart's help, with what it leaves out."""
        note = f"The {len(self.shown)} {which} of {len(self.shown) + len(self.rest):,}"
        return ". ".join(filter(None, (help, note if self.rest else "")))


def others_label(count: int) -> str:
    return f"others ({count:,})"


def name_colours(
    view: View, palette: Palette, pool: str, kind: str, names: Iterable[str]
) -> dict[str, str]:
    """A name's colour follows from when its pool first reported it, so it is one on every page.

    Where a pool has more names than there are colours, it is one on this page as far as they go.
    """
    kinds = ("submitter", "accounting") if kind in ("submitter", "accounting") else (kind,)
    spans = [view.history.name_spans(pool, each) for each in kinds]
    oldest_first = (name for each in spans for name in sorted(each, key=lambda n: (each[n][0], n)))
    places = {name: at for at, name in enumerate(dict.fromkeys(map(_own_part, oldest_first)))}
    colours: dict[str, str] = {}
    for name in sorted(names, key=lambda name: _own_part(name) not in view.colours):
        own = _own_part(name)
        usual = palette.nth(places.get(own, len(places)))
        colour = view.colours.setdefault(own, palette.unused(view.colours.values(), usual))
        colours[name] = palette.unused(colours.values(), colour)
    return colours


def _own_part(name: str) -> str:
    """A submitter has its domain in one kind of ad, and its schedd or negotiator too in others."""
    return name.partition("@")[0].partition("/")[0]
