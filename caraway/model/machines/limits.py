"""Concurrency limits: what a job or a slot takes of each, and the knobs that cap them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from caraway.condor.ads.ad import Ad, Value
from caraway.condor.classad import try_evaluate

_LIMIT = re.compile(r"([a-z_]\w*(?:\.[a-z_]\w*)?)(?::(.*))?", re.ASCII)
# HTCondor reads a weight with strtod, which takes a leading number and ignores the rest.
_WEIGHT = re.compile(r"\+?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?")


def parse_limits(text: Value) -> tuple[tuple[str, float], ...]:
    """The lower-case names and weights of a list such as `matlab:2, db.main`, sorted.

    HTCondor skips an item that is no name, and takes a weight that is not positive as 1.
    """
    items = re.split(r"[,\s]+", text.lower()) if isinstance(text, str) else ()
    limits = []
    for found in filter(None, map(_LIMIT.fullmatch, items)):
        weight = _WEIGHT.match(found[2] or "")
        limits.append((found[1], min(float(weight[0]) if weight else 0, 2.0**53) or 1.0))
    return tuple(sorted(limits))


def limit_amounts(text: Value) -> dict[str, float]:
    """A limit that is named twice is taken twice."""
    amounts: dict[str, float] = {}
    for name, weight in parse_limits(text):
        amounts[name] = amounts.get(name, 0) + weight
    return amounts


def limits_in_use(slots: Iterable[Ad]) -> dict[str, float]:
    """As the negotiator counts them at the start of a cycle."""
    used: defaultdict[str, float] = defaultdict(float)
    for slot in slots:
        for attribute in ("ConcurrencyLimits", "PreemptingConcurrencyLimits"):
            if attribute in slot:
                for name, taken in limit_amounts(slot[attribute]).items():
                    used[name] += taken
    return dict(used)


def cap_knobs(limit: str) -> list[str]:
    """The first of these that is set is the limit's cap."""
    family = limit.upper().rpartition(".")[0]
    of_family = [f"CONCURRENCY_LIMIT_DEFAULT_{family}"] if family else []
    return [f"{limit.upper()}_LIMIT", *of_family, "CONCURRENCY_LIMIT_DEFAULT"]


def caps_of(limits: Iterable[str], knob: Callable[[str], Value]) -> dict[str, float]:
    """By limit, where `knob` gives a number for it."""
    texts = {name: next(filter(None, map(knob, cap_knobs(name))), None) for name in limits}
    caps = {name: _number(str(text)) for name, text in texts.items() if text}
    return {name: cap for name, cap in caps.items() if cap is not None}


def _number(text: str) -> float | None:
    value = try_evaluate(text)
    return float(value) if isinstance(value, int | float) else None
