"""A query's samples as CSV, at full resolution and in constant memory."""

from collections.abc import Iterator, Sequence

import numpy as np

from caraway.analysis.series.csv_writer import csv_header, csv_rows
from caraway.analysis.series.derived import SeriesReader
from caraway.analysis.series.lookup import choices, find_pool, unknown
from caraway.analysis.series.query import (
    TOTAL,
    Query,
    derivable,
    names_in,
    readers,
    redrawable,
    sliced_total,
    span_in,
    spelled_as_stored,
)
from caraway.analysis.series.slices import slices
from caraway.errors import InputError
from caraway.model.history import History
from caraway.model.metrics import METRICS, describe, is_declared
from caraway.model.samples import Samples, join


def export_csv(history: History, query: Query) -> Iterator[bytes]:
    """The query's samples as CSV. A bad query raises InputError here, before any is read."""
    _check_pools(history, query)
    pools = readers(history, query)
    _check_names(history, query)
    stored = {name for reader in pools for name in reader.stored}
    return _csv(pools, query, _export_columns(query, stored))


def _csv(pools: Sequence[SeriesReader], query: Query, metrics: Sequence[str]) -> Iterator[bytes]:
    yield csv_header(metrics)
    for reader in pools:
        if query.total:
            for total in sliced_total(reader, query, metrics):
                yield from csv_rows(reader.pool, query.kind, TOTAL, total.frame())
        elif span := span_in(reader, query):
            for part in slices(reader, names_in(reader, query), metrics, *span, reach=0):
                yield from _interleaved_rows(reader, part.daemons, metrics)


def _interleaved_rows(
    reader: SeriesReader, daemons: dict[str, Samples], metrics: Sequence[str]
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


def _check_pools(history: History, query: Query) -> None:
    if not query.pools:
        raise InputError(f"no pool given; {choices([pool.name for pool in history.pools()])}")
    for pool in query.pools:
        find_pool(history, pool)


def _check_names(history: History, query: Query) -> None:
    if query.names:
        known = {name for pool in query.pools for name in history.names(pool, query.kind)}
        for name in query.names:
            if name not in known:
                raise unknown(query.kind, name, sorted(known))
