"""A query's samples as CSV, in constant memory, or as one frame with the same rows and columns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from caraway.analysis.series.csv_writer import csv_header, csv_rows
from caraway.analysis.series.derived import SeriesReader
from caraway.analysis.series.lookup import choices, find_pool, match_names, unknown
from caraway.analysis.series.query import (
    TOTAL,
    Query,
    derivable,
    names_in,
    readers,
    redrawable,
    rewindow_notes,
    sliced_total,
    span_in,
    spelled_as_stored,
)
from caraway.analysis.series.slices import slices
from caraway.analysis.steps.aggregates import Step, read_steps
from caraway.errors import InputError
from caraway.limits import MAX_FRAME_CELLS
from caraway.model.history import History
from caraway.model.kinds import KINDS
from caraway.model.metrics import METRICS, describe, is_declared
from caraway.model.samples import Samples, join, time_index
from caraway.text.times import format_time


class _Rows(NamedTuple):
    """Rows of one pool in time order. `names` is one for all of them, or one each."""

    pool: str
    names: str | list[str]
    samples: Samples


def export_csv(history: History, query: Query, step: Step | None = None) -> Iterator[bytes]:
    """The query's samples as CSV. A bad query raises InputError here, before any is read."""
    return _csv(query.kind, *_select(history, query, step))


def export_frame(
    history: History, query: Query, step: Step | None = None, most_cells: int | None = None
) -> pd.DataFrame:
    """The rows and columns of `export_csv`, with times in UTC and NaN for a gap."""
    metrics, stretches = _select(history, query, step)
    most = most_cells or MAX_FRAME_CELLS
    pools: list[str] = []
    names: list[str] = []
    parts = []
    for pool, named, samples in stretches:
        pools += [pool] * len(samples)
        names += [named] * len(samples) if isinstance(named, str) else named
        parts.append(samples)
        if len(names) * (len(metrics) + 4) > most:
            raise InputError(
                f"the samples are more than the limit of {most:,} cells in a frame;"
                " give a step, fewer metrics or a shorter range"
            )
    whole = join(parts, metrics)
    labels = pd.DataFrame({"pool": pools, "kind": query.kind, "name": names}, dtype="str")
    labels.insert(0, "time", time_index(whole.times))
    return pd.concat([labels, pd.DataFrame(whole.columns, index=labels.index, copy=False)], axis=1)


def export_notes(history: History, query: Query) -> list[str]:
    """Why a pool gives no row, and how far redrawn values can be trusted."""
    query = _resolved(history, query)
    return [*_why_empty(history, query), *rewindow_notes(history, query)]


def _select(history: History, query: Query, step: Step | None) -> tuple[list[str], Iterator[_Rows]]:
    query = _resolved(history, query)
    pools = readers(history, query)
    metrics = _export_columns(query, {name for reader in pools for name in reader.stored})
    if step and step.agg == "increase":
        metrics = _counters(query, metrics)
    return metrics, (rows for reader in pools for rows in _read(reader, query, metrics, step))


def _csv(kind: str, metrics: Sequence[str], stretches: Iterator[_Rows]) -> Iterator[bytes]:
    yield csv_header(metrics)
    for pool, names, samples in stretches:
        yield from csv_rows(pool, kind, names, samples.frame())


def _read(
    reader: SeriesReader, query: Query, metrics: Sequence[str], step: Step | None
) -> Iterator[_Rows]:
    if step:
        for daemons in read_steps(reader, query, metrics, step):
            yield from _interleaved(reader.pool, daemons, metrics)
    elif query.total:
        for total in sliced_total(reader, query, metrics):
            yield _Rows(reader.pool, TOTAL, total)
    elif span := span_in(reader, query):
        for part in slices(reader, names_in(reader, query), metrics, *span, reach=0):
            yield from _interleaved(reader.pool, part.daemons, metrics)


def _interleaved(pool: str, daemons: dict[str, Samples], metrics: Sequence[str]) -> Iterator[_Rows]:
    daemons = {name: samples for name, samples in daemons.items() if len(samples)}
    if len(daemons) == 1:
        [(name, samples)] = daemons.items()
        yield _Rows(pool, name, samples)
    elif daemons:
        rows = join(list(daemons.values()), metrics)
        names = np.repeat(np.array(list(daemons), object), [len(s) for s in daemons.values()])
        order = np.argsort(rows.times, kind="stable")
        yield _Rows(pool, names[order].tolist(), rows.rows(order))


def _export_columns(query: Query, stored: set[str]) -> list[str]:
    metrics = spelled_as_stored(query.metrics, stored) or _default_metrics(query, stored)
    for name in metrics:
        if name not in stored and not is_declared(query.kind, name):
            known = stored | {m.name for m in METRICS if query.kind in m.kinds}
            raise unknown(f"{query.kind} metric", name, sorted(known))
    if query.window is None:
        return metrics
    published = stored.intersection(redrawable(query.kind, stored))
    return list(dict.fromkeys(metrics + [f"Published{m}" for m in metrics if m in published]))


def _default_metrics(query: Query, stored: set[str]) -> list[str]:
    rates = {m.name for m in derivable(query.kind, stored) if m.formula == "rate"}
    metrics = sorted(stored | rates)
    return [m for m in metrics if describe(query.kind, m).additive or not query.total]


def _counters(query: Query, metrics: Sequence[str]) -> list[str]:
    """The metrics that can increase. One that is asked for by name need not be declared."""
    counters = [name for name in metrics if describe(query.kind, name).value == "counter"]
    if not query.metrics:
        if not counters:
            raise InputError(f"no {query.kind} counter is stored; use mean", option="agg")
        return counters
    for name in metrics:
        if name not in counters and is_declared(query.kind, name):
            raise InputError(
                f"{name} is not a lifetime counter, so it has no increase;"
                " use mean, min, max or last",
                option="agg",
            )
    return list(metrics)


def _resolved(history: History, query: Query) -> Query:
    """The query, checked, with the names that its patterns match."""
    if not query.pools:
        raise InputError(f"no pool given; {choices([pool.name for pool in history.pools()])}")
    for pool in query.pools:
        find_pool(history, pool)
    query.check()
    if not query.names:
        return query
    known = {name for pool in query.pools for name in history.names(pool, query.kind)}
    return replace(query, names=match_names(query.kind, query.names, known))


def _why_empty(history: History, query: Query) -> Iterator[str]:
    for pool in query.pools:
        span = history.span(pool, query.kind)
        if span is None:
            kinds = ", ".join(kind for kind in KINDS if history.span(pool, kind))
            advice = f"; as the kind, give one of {kinds}" if kinds else ""
            yield f"{pool} has no {query.kind} samples{advice}"
        elif not history.names(pool, query.kind, query.start, query.end):
            first, last = map(format_time, span)
            yield f"{pool} has no samples in this range; they run from {first} to {last}"
