"""Chart colours: one per meaning, from the colour-blind-safe set of Okabe and Ito.

Three more, of unlike lightness, are for names.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple


class Palette(NamedTuple):
    blue: str
    orange: str
    green: str
    purple: str
    red: str
    sky: str
    olive: str
    indigo: str
    brown: str
    teal: str
    grey: str
    text: str
    grid: str
    paper: str
    # For alerts alone.
    alarm: str
    font_size: int = 11
    line_width: float = 1.6

    def nth(self, index: int) -> str:
        """For series that have no meaning of their own: pools, submitters, machines."""
        series = self[: self._fields.index("grey")]
        return str(series[index % len(series)])

    def unused(self, taken: Collection[str], wanted: str = "") -> str:
        """`wanted`, unless it is taken and another is not."""
        free = (each for each in (wanted, *map(self.nth, range(len(self)))) if each not in taken)
        return next(filter(None, free), wanted or self.nth(len(taken)))

    def by_state(self, states: Iterable[str]) -> dict[str, str]:
        """A colour for each slot state that does not depend on which others there are."""
        return {state: getattr(self, STATE_COLOURS.get(state, "grid")) for state in states}

    def of(self, subject: str) -> str | None:
        """The colour of a metric, by the first meaning that its name holds."""
        for word, colour in MEANINGS.items():
            if word in subject:
                return str(getattr(self, colour))
        return None


# The text, grid and paper colours repeat those in assets/theme.css.
LIGHT = Palette(
    *("#0072b2", "#d98e00", "#009e73", "#c2679b", "#d55e00", "#56b4e9", "#8f8a1c"),
    *("#4b3a9b", "#8a4b1f", "#7fd1c3", "#7a8493", "#4a5565", "#e8ebf0", "#ffffff", "#c4004f"),
)
DARK = Palette(
    *("#4da6e8", "#f0ad2e", "#2fc496", "#dd8fba", "#f47c35", "#9fd7f7", "#d9d04a"),
    *("#9484f0", "#b58a63", "#1f8a8a", "#6c7685", "#aab4c3", "#29313d", "#181e27", "#ff5c8f"),
)

STATE_COLOURS = {
    "Claimed": "green",
    "Unclaimed": "orange",
    "Drained": "blue",
    "Matched": "sky",
    "Preempting": "red",
    "Backfill": "olive",
    "Owner": "grey",
    "Offline": "text",
    "Unusable": "purple",
}

MEANINGS = {
    "Exception": "red",
    "Badput": "red",
    "Held": "red",
    "Rejections": "red",
    "Stranded": "red",
    "Submi": "blue",
    "Reuse": "sky",
    "Match": "purple",
    "Start": "purple",
    "Complet": "green",
    "Exited": "grey",
    "Idle": "orange",
    "Unclaimed": "orange",
    "MaxJobs": "grey",
    "Running": "green",
    "Claimed": "green",
    "Owner": "grey",
}
