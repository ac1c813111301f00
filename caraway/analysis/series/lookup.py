"""Finding what a user has named, or saying what they may have meant."""

from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

from caraway.errors import InputError
from caraway.model.history import History
from caraway.model.metrics import HISTOGRAMS, METRICS, canonical, is_declared
from caraway.model.records import PoolInfo
from caraway.text.counts import some_of
from caraway.text.spelling import MOST_SUGGESTED, near

_MOST_LISTED = 8


def find_pool(history: History, name: str) -> PoolInfo:
    found = history.pool(name)
    if found is None:
        pools = history.pools()
        labelled = [pool.name for pool in pools if pool.label.casefold() == name.casefold()]
        raise unknown("pool", name, [pool.name for pool in pools], labelled)
    return found


def find_metric(kind: str, written: str, history: History | None) -> str:
    """A metric as it is declared, or as some pool has it stored."""
    name = canonical(written)
    if any(name == histogram.name for histogram in HISTOGRAMS):
        raise InputError(f"{name} is a histogram; give a bucket, as in {name}_0", option="metric")
    if is_declared(kind, name):
        return name
    known = {metric.name.lower(): metric.name for metric in METRICS if kind in metric.kinds}
    if history is not None:
        for pool in history.pools():
            known |= {each.lower(): each for each in history.attributes(pool.name, kind)}
    if name.lower() in known:
        return known[name.lower()]
    if kinds := next((metric.kinds for metric in METRICS if metric.name == name), None):
        advice = f"it is of kind {' or '.join(kinds)}"
    elif close := get_close_matches(name.lower(), known, n=1, cutoff=0.8):
        advice = f"did you mean {known[close[0]]}?"
    else:
        advice = "give a declared metric, or an attribute that has been sampled already"
    raise InputError(f"unknown {kind} metric {name[:60]!r}; {advice}", option="metric")


def matches(name: str, pattern: str) -> bool:
    """Whether a name fits a pattern in which * is any text and ? is any one character."""
    return fnmatchcase(name, pattern.replace("[", "[[]"))


def match_names(kind: str, patterns: Iterable[str], known: Collection[str]) -> tuple[str, ...]:
    """The names that the patterns select, each once. A known name stands for itself alone."""
    names: list[str] = []
    for pattern in patterns:
        found = [pattern] if pattern in known else sorted(n for n in known if matches(n, pattern))
        if not found:
            raise unknown(kind, pattern, sorted(known))
        names += found
    return tuple(dict.fromkeys(names))


def unknown(what: str, value: str, known: Sequence[str], meant: Sequence[str] = ()) -> InputError:
    value = value[:200]
    close = meant[:MOST_SUGGESTED] or (near(value, known) if len(known) > _MOST_LISTED else [])
    advice = f"did you mean {' or '.join(close)}?" if close else choices(known)
    return InputError(f"unknown {what} {value!r}; {advice}")


def choices(known: Sequence[str]) -> str:
    return f"use one of {some_of(known, _MOST_LISTED)}" if known else "none is stored yet"
