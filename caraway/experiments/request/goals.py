"""What an answer is judged by: a figure, whose it is, and perhaps a limit."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from caraway.errors import InputError, about_option
from caraway.experiments.request.answer_figures import FIGURES, WAIT_FIGURES
from caraway.text.spelling import near
from caraway.text.times import parse_duration

MAX_GOALS = 10

_HIGHER_IS_BETTER = ("throughput", "utilisation", "gpu_utilisation")
_WRITTEN = re.compile(r"(?:(.+):)?\s*(\w[\w ]*?)\s*(?:([<>])(=?)\s*(\S.*))?")
_AMOUNT = re.compile(r"([0-9]{1,12}(?:\.[0-9]+)?) ?(%?)")


class Goal(NamedTuple):
    figure: str = "mean_wait"
    # A submitter or a group. Empty for the whole pool.
    who: str = ""
    higher_is_better: bool = False
    limit: float | None = None
    allows_equal: bool = False

    def shortfall(self, value: float) -> float:
        """Lower is better, and below 0 is within the limit."""
        excess = value - (self.limit or 0)
        return -excess if self.higher_is_better else excess

    def is_met(self, value: float) -> bool:
        excess = self.shortfall(value)
        return self.limit is None or excess < 0 or (self.allows_equal and not excess)


def read_goals(texts: Sequence[str]) -> tuple[Goal, ...]:
    pieces = [piece.strip() for text in texts for piece in re.split(r";|,(?![0-9])", text)]
    if len(pieces) > MAX_GOALS:
        raise InputError(f"over the limit of {MAX_GOALS} goals", option="for")
    with about_option("for"):
        return tuple(_goal(piece) for piece in pieces if piece)


def _goal(text: str) -> Goal:
    found = _WRITTEN.fullmatch(text[:300])
    if not found:
        raise InputError(f"{text[:80]!r}: give a figure and its limit, as in p95_wait<1h")
    who, figure = (found[1] or "").strip(), "_".join(found[2].lower().split())
    known = WAIT_FIGURES if who else [key for key in FIGURES if key != "jobs"]
    if figure not in known:
        close = near(figure, known)
        advice = f"did you mean {close[0]}?" if close else f"give one of {', '.join(known)}"
        raise InputError(f"{figure[:80]!r} is no figure of {who[:80] or 'the pool'}; {advice}")
    if not found[3]:
        return Goal(figure, who, figure in _HIGHER_IS_BETTER)
    return Goal(figure, who, found[3] == ">", _limit(figure, found[5]), bool(found[4]))


def _limit(figure: str, text: str) -> float:
    form = FIGURES[figure].form
    if form == "duration":
        return parse_duration(text)
    if found := _AMOUNT.fullmatch(text.replace(",", "")):
        amount = float(found[1]) / (100 if found[2] else 1)
        if amount <= 1 if form == "percent" else not found[2]:
            return amount
    example = "80%" if form == "percent" else "100"
    raise InputError(f"{text[:80]!r} is no limit for {figure}; give one such as {example}")
