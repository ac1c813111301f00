"""The one query behind every chart and its CSV."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd

from condor_formats.errors import InputError
from condor_formats.times import format_time
from timeseries.catalogue import METRICS, Metric, canonical, describe, is_declared
from timeseries.caveats import caveats
from timeseries.csv_writer import csv_header, csv_rows
from timeseries.derived import Reader, attributes_for, is_redrawable
from timeseries.history import History
from timeseries.inference import RING_ATTRIBUTES
from timeseries.records import AD_LIFETIME, KINDS
from timeseries.samples import Samples, join
from timeseries.slices import slices, total_slices
from timeseries.windows import Ring

MAX_POOLS = 64
MAX_METRICS = 4096
MAX_WINDOW = 31 * 86_400

TOTAL = "total"

# Negotiators and collectors each describe the same jobs and slots, and a group's record
# repeats those of its members.
_ADDITIVE_KINDS = ("schedd", "submitter", "slots")

_MOST_LISTED = 8


@dataclass(frozen=True, slots=True)
class Query:
    """No names means every daemon, and no metrics means everything stored and the true rates."""

    pools: tuple[str, ...]
    kind: str = "schedd"
    names: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()
    start: int | None = None
    end: int | None = None
    window: int | None = None
    quantum: int | None = None
    total: bool = False

    def check(self) -> None:
        """Raises InputError for what is wrong whatever the history holds."""
        if self.kind not in KINDS:
            raise InputError(f"unknown kind {self.kind!r}; use one of {', '.join(KINDS)}")
        if self.start is not None and self.end is not None and self.start > self.end:
            raise InputError(
                f"the range starts at {format_time(self.start)}, after its end at "
                f"{format_time(self.end)}; give the earlier time first"
            )
        for what, count, limit in (
            ("pools", len(self.pools), MAX_POOLS),
            ("metrics", len(self.metrics), MAX_METRICS),
        ):
            if count > limit:
                raise InputError(f"{count} {what} in one query; the limit is {limit}")
        ring_of(self.window, self.quantum)
        if self.total:
            self._check_total()

    def _check_total(self) -> None:
        if self.kind not in _ADDITIVE_KINDS:
            raise InputError(
                f"a total of kind {self.kind!r} would count things twice; "
                f"totals are for {', '.join(_ADDITIVE_KINDS)}"
            )
        for name in self.metrics:
            if not describe(self.kind, name).additive:
                raise InputError(f"{name} has no total; only counts and rates add up")


def ring_of(window: int | None, quantum: int | None) -> Ring | None:
    if window is None and quantum is None:
        return None
    if window is None or quantum is None:
        raise InputError("re-windowing needs both a window and a quantum, such as 60 and 20")
    for what, value in (("window", window), ("quantum", quantum)):
        if not 1 <= value <= MAX_WINDOW or value != int(value):
            raise InputError(f"{what} {value}: give whole seconds from 1 to {MAX_WINDOW}")
    return Ring(int(window), int(quantum))


def metric_names(history: History, pool: str, kind: str) -> list[str]:
    """The stored attributes and every metric that can be derived from them."""
    stored = set(history.attributes(pool, kind))
    derived = {metric.name for metric in _derivable(kind, stored)}
    return sorted(stored | derived | {f"True{name}" for name in _redrawable(kind, stored)})


def stored_inputs(kind: str, metrics: Iterable[str]) -> frozenset[str]:
    """The attributes that a run must keep for these metrics to be charted and measured."""
    return frozenset(attributes_for(kind, map(canonical, metrics), redrawn=True) | RING_ATTRIBUTES)


def spelled_as_stored(metrics: Iterable[str], stored: Iterable[str]) -> list[str]:
    """Attribute names ignore letter case, as they do in HTCondor."""
    known = set(stored)
    spelling = {name.lower(): name for name in known}
    names = (name.strip() for name in metrics)
    return list(
        dict.fromkeys(n if n in known else spelling.get(n.lower(), canonical(n)) for n in names)
    )


def series(
    history: History,
    pool: str,
    kind: str,
    name: str,
    metrics: Sequence[str],
    start: int | None = None,
    end: int | None = None,
    window: int | None = None,
    quantum: int | None = None,
) -> pd.DataFrame:
    """One daemon at full resolution: a row per sample and a column per metric."""
    reader = Reader(history, pool, kind, ring_of(window, quantum))
    return reader.read(name, spelled_as_stored(metrics, reader.stored), start, end).frame()


def readers(history: History, query: Query) -> list[Reader]:
    query.check()
    ring = ring_of(query.window, query.quantum)
    return [Reader(history, pool, query.kind, ring) for pool in dict.fromkeys(query.pools)]


def names_in(reader: Reader, query: Query) -> list[str]:
    """The daemons of one pool that the query asks for."""
    if query.names:
        return list(dict.fromkeys(query.names))
    # A daemon whose last sample is just before the range still counts towards a total.
    start = query.start - AD_LIFETIME if query.total and query.start else query.start
    return reader.history.names(reader.pool, query.kind, start, query.end)


def read_total(reader: Reader, query: Query, metrics: Sequence[str]) -> Samples:
    return join(list(_total_slices(reader, query, metrics)), metrics)


def export_csv(history: History, query: Query) -> Iterator[bytes]:
    """The query's samples as CSV. A bad query raises InputError here, before any is read."""
    _check_pools(history, query)
    pools = readers(history, query)
    _check_names(history, query)
    stored = {name for reader in pools for name in reader.stored}
    return _csv(pools, query, _export_columns(query, stored))


def rewindow_notes(history: History, query: Query) -> list[str]:
    """What the reader of a re-windowed query should know about how far to trust it."""
    notes = []
    for reader in readers(history, query):
        if reader.ring is not None:
            metrics = spelled_as_stored(query.metrics, reader.stored)
            names = names_in(reader, query)
            times = {name: reader.read(name, (), query.start, query.end).times for name in names}
            notes += caveats(reader, reader.ring, metrics, times)
    return list(dict.fromkeys(notes))


def _csv(pools: Sequence[Reader], query: Query, metrics: Sequence[str]) -> Iterator[bytes]:
    yield csv_header(metrics)
    for reader in pools:
        if query.total:
            for total in _total_slices(reader, query, metrics):
                yield from csv_rows(reader.pool, query.kind, TOTAL, total.frame())
        elif span := _span(reader, query):
            for part in slices(reader, names_in(reader, query), metrics, *span, reach=0):
                yield from _interleaved_rows(reader, part.daemons, metrics)


def _interleaved_rows(
    reader: Reader, daemons: dict[str, Samples], metrics: Sequence[str]
) -> Iterator[bytes]:
    daemons = {name: samples for name, samples in daemons.items() if len(samples)}
    if len(daemons) == 1:
        [(name, samples)] = daemons.items()
        yield from csv_rows(reader.pool, reader.kind, name, samples.frame())
    elif daemons:
        rows = join(list(daemons.values()), metrics)
        names = np.repeat(np.array(list(daemons), object), [len(s) for s in daemons.values()])
        order = np.argsort(rows.times, kind="stable")
        yield from csv_rows(
            reader.pool, reader.kind, names[order].tolist(), rows.rows(order).frame()
        )


def _total_slices(reader: Reader, query: Query, metrics: Sequence[str]) -> Iterator[Samples]:
    span = _span(reader, query)
    return total_slices(reader, names_in(reader, query), metrics, *span) if span else iter(())


def _span(reader: Reader, query: Query) -> tuple[int, int] | None:
    """The part of the query's range in which anything can have happened."""
    span = reader.history.span(reader.pool, query.kind)
    if span is None:
        return None
    first, last = span[0], span[1] + (AD_LIFETIME if query.total else 0)
    return (
        first if query.start is None else max(first, query.start),
        last if query.end is None else min(last, query.end),
    )


def _export_columns(query: Query, stored: set[str]) -> list[str]:
    metrics = spelled_as_stored(query.metrics, stored) or _default_metrics(query, stored)
    for name in metrics:
        if name not in stored and not is_declared(query.kind, name):
            known = stored | {m.name for m in METRICS if query.kind in m.kinds}
            raise _unknown(f"{query.kind} metric", name, sorted(known))
    if query.window is None:
        return metrics
    published = stored.intersection(_redrawable(query.kind, stored))
    return list(dict.fromkeys(metrics + [f"Published{m}" for m in metrics if m in published]))


def _default_metrics(query: Query, stored: set[str]) -> list[str]:
    rates = {m.name for m in _derivable(query.kind, stored) if m.formula == "rate"}
    metrics = sorted(stored | rates)
    return [m for m in metrics if describe(query.kind, m).additive or not query.total]


def _derivable(kind: str, stored: set[str]) -> list[Metric]:
    return [m for m in METRICS if m.formula and kind in m.kinds and m.inputs[0] in stored]


def _redrawable(kind: str, stored: set[str]) -> list[str]:
    twins = (f"Recent{name}" for name in stored)
    return [name for name in twins if is_redrawable(describe(kind, name))]


def _check_pools(history: History, query: Query) -> None:
    known = [pool.name for pool in history.pools()]
    if not query.pools:
        raise InputError(f"no pool given; {_choices(known)}")
    for pool in query.pools:
        if pool not in known:
            raise _unknown("pool", pool, known)


def _check_names(history: History, query: Query) -> None:
    if query.names:
        known = {name for pool in query.pools for name in history.names(pool, query.kind)}
        for name in query.names:
            if name not in known:
                raise _unknown(query.kind, name, sorted(known))


def _unknown(what: str, value: str, known: Sequence[str]) -> InputError:
    value = value[:200]
    close = get_close_matches(value, known, n=3) if len(known) > _MOST_LISTED else []
    advice = f"did you mean {' or '.join(close)}?" if close else _choices(known)
    return InputError(f"unknown {what} {value!r}; {advice}")


def _choices(known: Sequence[str]) -> str:
    if not known:
        return "none is stored yet"
    rest = len(known) - _MOST_LISTED
    return f"use one of {', '.join(known[:_MOST_LISTED])}" + (f" and {rest} more" * (rest > 0))
