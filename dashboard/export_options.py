"""An export as people type it, on the command line or in an address."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

from caraway.analysis.series.query import Query
from caraway.errors import InputError
from caraway.model.history import History
from caraway.model.records import KINDS
from caraway.text.times import format_time, parse_duration, parse_time

T = TypeVar("T")


class ExportOptions(NamedTuple):
    pools: tuple[str, ...]
    kind: str
    names: tuple[str, ...]
    metrics: str
    start: str | None
    end: str | None
    window: str | None
    quantum: str | None
    total: bool = False

    def query(self, now: float) -> Query:
        if not self.pools:
            raise InputError("no pool was named; give one, as in pool=sim:sawtooth:quantum-20")
        moment = partial(parse_time, now=now)
        return Query(
            pools=self.pools,
            kind=self.kind.strip().lower(),
            names=self.names,
            metrics=split_metrics(self.metrics),
            start=_parsed("from", self.start, moment),
            end=_parsed("to", self.end, moment),
            window=_parsed("window", self.window, _whole_seconds),
            quantum=_parsed("quantum", self.quantum, _whole_seconds),
            total=self.total,
        )


def split_metrics(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text.replace(",", " ").split()))


def why_empty(history: History, query: Query) -> Iterator[str]:
    """A line for each pool of which the query will give no row."""
    for pool in query.pools:
        span = history.span(pool, query.kind)
        if span is None:
            kinds = ", ".join(kind for kind in KINDS if history.span(pool, kind))
            advice = f"; give --kind, one of {kinds}" if kinds else ""
            yield f"{pool} has no {query.kind} samples{advice}"
        elif not history.names(pool, query.kind, query.start, query.end):
            first, last = map(format_time, span)
            yield f"{pool} has no samples in this range; they run from {first} to {last}"


def _parsed(option: str, text: str | None, parse: Callable[[str], T]) -> T | None:
    try:
        return parse(text) if text else None
    except InputError as error:
        raise InputError(f"{option}: {error}") from None


def _whole_seconds(text: str) -> int:
    seconds = parse_duration(text)
    if seconds < 1 or seconds % 1:
        raise InputError(f"{text!r} is out of range; give whole seconds, 1 or more")
    return int(seconds)
