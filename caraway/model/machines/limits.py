"""Concurrency limits: what a job or a slot takes of each, and the knobs that cap them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from caraway.condor.ads.ad import Ad, Value
from caraway.condor.ads.values import parse_number
from caraway.condor.classad import evaluate
from caraway.errors import InputError

_LIMIT = re.compile(r"([a-z_]\w*(?:\.[a-z_]\w*)?)(?::(.*))?", re.ASCII)


def limit_amounts(text: Value) -> dict[str, float]:
    """Of a list such as `matlab:2, db.main`, by lower-case name."""
    amounts: dict[str, float] = {}
    for item in re.split(r"[,\s]+", text.lower()) if isinstance(text, str) else ():
        if found := _LIMIT.fullmatch(item):
            given = parse_number(found[2] or "") or 0
            amounts[found[1]] = amounts.get(found[1], 0) + (given if given > 0 else 1)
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
    try:
        value = evaluate(text)
    except InputError:
        return None
    return float(value) if isinstance(value, int | float) else None
