"""Hourly summaries of a series, kept in pages of several days. All can be made anew from samples.

A summary is an array with a column for each hour. NaN in its first row means that the hour has
not been summarised. `analysis.series.summaries` makes them, and says what the rows are.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, bindparam, select

from caraway.model.history import ALL_SAMPLES, SUMMARY_ROWS
from caraway.model.metrics import describe
from caraway.model.samples import Values
from caraway.model.usage.table import DAY, HOUR
from caraway.store.backends.database import upsert
from caraway.store.erasing import BEING_ERASED
from caraway.store.packing import DamageError, pack_floats, unpack_floats
from caraway.store.schema import blocks, kinds, pools, series, summaries
from caraway.store.series.identity import Series

PAGE_SECONDS = 16 * DAY
# Samples that are further apart on average are quick to read, and little more than their summary.
MAX_SUMMARISED_STEP = 60

_PAGE_SHAPE = SUMMARY_ROWS, PAGE_SECONDS // HOUR
_IN_RANGE = (summaries.c.series_id == bindparam("series")) & summaries.c.first_time.between(
    bindparam("start"), bindparam("end")
)
_PAGES = select(*summaries.c["first_time", "metric", "data"]).where(_IN_RANGE)
_SOME_PAGES = _PAGES.where(summaries.c.metric.in_(bindparam("metrics", expanding=True)))
_DELETE = summaries.delete().where(_IN_RANGE)
_DENSE_BLOCKS = (
    select(blocks.c.first_time, blocks.c.last_time)
    .where(blocks.c.series_id == bindparam("series"))
    .where(blocks.c.samples * MAX_SUMMARISED_STEP > blocks.c.last_time - blocks.c.first_time)
)
_SPANNING_A_DAY = (
    select(series.c.id, series.c.last_time, pools.c.name, kinds.c.name, series.c.name)
    .join_from(series, kinds, kinds.c.id == series.c.kind_id)
    .join(pools, pools.c.id == kinds.c.pool_id)
    .where(pools.c.origin != BEING_ERASED)
    .where(kinds.c.name.not_in(bindparam("kinds", expanding=True)))
    .where(series.c.last_time - series.c.first_time >= DAY)
)


class SeriesDay(NamedTuple):
    pool: str
    kind: str
    name: str
    start: int


def read_summaries(
    of: Series, kind: str, metrics: Sequence[str], start: int, end: int
) -> dict[str, Values]:
    """For the hours from the one that holds `start` to the one that holds `end`."""
    first = _page_of(start)
    hours = (_page_of(end) + PAGE_SECONDS - first) // HOUR
    found = {metric: _blank(kind, metric, hours) for metric in metrics}
    within = of.within(first, end) | {"metrics": list(metrics)}
    for page, metric, blob in of.connection.execute(_SOME_PAGES, within).all():
        found[metric][:, _hours(page - first, page - first + PAGE_SECONDS - 1)] = _unpack(blob)
    return {metric: each[:, _hours(start - first, end - first)] for metric, each in found.items()}


def write_day(
    connection: Connection, series_id: int, day: SeriesDay, made: Mapping[str, Values]
) -> None:
    first = _page_of(day.start)
    hours = _hours(day.start - first, day.start - first + DAY - 1)
    rows = connection.execute(_PAGES, {"series": series_id, "start": first, "end": first})
    stored = {metric: blob for _, metric, blob in rows}
    changed = []
    for metric in {**stored, **made}:
        blank = _blank(day.kind, metric, _PAGE_SHAPE[1])
        page = _unpack(stored[metric]) if metric in stored else blank
        page[:, hours] = made.get(metric, blank[:, hours])
        changed.append(_row(series_id, first, metric, page))
    upsert(connection, summaries, changed)


def forget_days(connection: Connection, series_id: int, start: int, end: int) -> None:
    """The samples of that range have changed. So may the rate of the one after them."""
    start, end = start - start % DAY, (end + HOUR) // DAY * DAY + DAY - 1
    within = {"series": series_id, "start": _page_of(start), "end": end, "metrics": [ALL_SAMPLES]}
    for first, _, blob in connection.execute(_SOME_PAGES, within).all():
        page = _unpack(blob)
        page[0, _hours(max(start - first, 0), end - first)] = np.nan
        if np.isnan(page[0]).all():
            connection.execute(_DELETE, {"series": series_id, "start": first, "end": first})
        else:
            upsert(connection, summaries, [_row(series_id, first, ALL_SAMPLES, page)])


def days_to_summarise(connection: Connection, other_kinds: Sequence[str]) -> list[SeriesDay]:
    """The days with many samples that are over and have no summary, the oldest first."""
    found = []
    spanning = connection.execute(_SPANNING_A_DAY, {"kinds": list(other_kinds)}).all()
    for series_id, last_time, pool, kind, name in spanning:
        days = {
            day
            for first, last in connection.execute(_DENSE_BLOCKS, {"series": series_id}).all()
            for day in range(first - first % DAY, min(last, last_time - DAY) + 1, DAY)
        }
        within = {"series": series_id, "start": 0, "end": last_time, "metrics": [ALL_SAMPLES]}
        for first, _, blob in connection.execute(_SOME_PAGES, within).all() if days else ():
            done = np.flatnonzero(~np.isnan(_unpack(blob)[0, :: DAY // HOUR]))
            days -= set((first + done * DAY).tolist())
        found += [SeriesDay(pool, kind, name, day) for day in days]
    return sorted(found, key=lambda day: day.start)


def _page_of(time: int) -> int:
    return time - time % PAGE_SECONDS


def _hours(start: int, end: int) -> slice:
    return slice(start // HOUR, end // HOUR + 1)


def _blank(kind: str, metric: str, hours: int) -> Values:
    """An attribute with no summary had no value. A formula with none may be of a later release."""
    is_attribute = metric != ALL_SAMPLES and not describe(kind, metric).formula
    return np.full((SUMMARY_ROWS, hours), 0.0 if is_attribute else np.nan)


def _row(series_id: int, first: int, metric: str, page: Values) -> dict[str, object]:
    data = pack_floats(page)
    return {"series_id": series_id, "first_time": first, "metric": metric, "data": data}


def _unpack(blob: bytes) -> Values:
    """Damage loses nothing: the samples are read instead."""
    with suppress(DamageError):
        return unpack_floats(blob).reshape(_PAGE_SHAPE)
    return np.full(_PAGE_SHAPE, np.nan)
