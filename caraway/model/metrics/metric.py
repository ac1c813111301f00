"""What is declared about a metric."""

from typing import Literal, NamedTuple

# A counter only grows while its daemon runs. A recent value is a counter's sum over the
# statistics window. A time is a moment, in epoch seconds.
ValueKind = Literal["counter", "gauge", "recent", "rate", "time"]

# How a derived metric follows from its inputs; `analysis.series.derived` does the arithmetic.
Formula = Literal[
    "",
    "rate",
    "trailing",
    "duty",
    "activity",
    "quotient",
    "share",
    "true",
    "published",
    "last",
    "matched",
    "unmatched",
]


class Metric(NamedTuple):
    name: str
    kinds: tuple[str, ...]
    value: ValueKind
    unit: str
    help: str
    formula: Formula = ""
    inputs: tuple[str, ...] = ()
    # For a trailing rate, the seconds over which it is taken.
    span: int = 0

    @property
    def additive(self) -> bool:
        """Whether the sum over several daemons means anything."""
        if self.value == "gauge":
            return self.unit not in ("s", "ratio", "percent", "priority")
        return self.value != "time"


def declare(kinds: tuple[str, ...], value: ValueKind, *rows: tuple[str, str, str]) -> list[Metric]:
    """Metrics from rows of name, unit and help."""
    return [Metric(name, kinds, value, unit, text) for name, unit, text in rows]
