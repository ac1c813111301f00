"""Sealed samples: blocks of consecutive times, each with one compressed chunk per attribute."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from sqlalchemy import bindparam, func, select

from caraway.model.samples import Times
from caraway.store.packing import DamageError, pack_columns, pack_times, unpack_column, unpack_times
from caraway.store.schema import EARLIEST_TIME, LATEST_TIME, blocks, chunks
from caraway.store.series.hourly import HOURLY, pack_hourly, unpack_hourly
from caraway.store.series.identity import Series
from caraway.store.series.table import SampleTable, overlay

MAX_BLOCK_SAMPLES = 4096
# A block is rewritten whole, so one with thousands of attributes is kept shorter.
MAX_BLOCK_VALUES = 2**21

_OVERLAPS = (blocks.c.last_time >= bindparam("start")) & (blocks.c.first_time <= bindparam("end"))
_IN_RANGE = (blocks.c.series_id == bindparam("series")) & _OVERLAPS
_CHUNK_IN_RANGE = (chunks.c.series_id == bindparam("series")) & chunks.c.first_time.in_(
    select(blocks.c.first_time).where(_IN_RANGE)
)
_BOUNDS = (
    select(blocks.c.first_time, blocks.c.last_time, blocks.c.samples)
    .where(_IN_RANGE)
    .order_by(blocks.c.first_time)
)
_LAST_BOUNDS = _BOUNDS.order_by(None).order_by(blocks.c.first_time.desc()).limit(1)
_TIMES = (
    select(*blocks.c["first_time", "last_time", "times", "series_id"])
    .where(_OVERLAPS)
    .order_by(blocks.c.series_id, blocks.c.first_time)
)
_SPAN = select(func.min(blocks.c.first_time), func.max(blocks.c.last_time)).where(_IN_RANGE)
_CHUNKS = select(*chunks.c["first_time", "attribute", "data"], blocks.c.series_id).where(
    _OVERLAPS, blocks.c.series_id == chunks.c.series_id, blocks.c.first_time == chunks.c.first_time
)
_ALL_CHUNKS = _CHUNKS.where(chunks.c.attribute != HOURLY)
_SOME_CHUNKS = _CHUNKS.where(chunks.c.attribute.in_(bindparam("numbers", expanding=True)))
_ATTRIBUTES = select(chunks.c.attribute).distinct().where(chunks.c.series_id == bindparam("series"))
_DELETE_CHUNKS = chunks.delete().where(_CHUNK_IN_RANGE)
_DELETE_BLOCKS = blocks.delete().where(_IN_RANGE)


def read_blocks(
    series: Series, names: Sequence[str] | None, start: int, end: int
) -> list[SampleTable]:
    """Every block that overlaps the range, whole. With None for `names`, all attributes."""
    if not (sound := read_block_times(series, start, end)):
        return []
    wanted = {} if names is None else {"numbers": series.numbers(names)}
    stored = series.rows(_SOME_CHUNKS if wanted else _ALL_CHUNKS, start, end, **wanted)
    by_block: defaultdict[int, dict[str, bytes]] = defaultdict(dict)
    for first, number, blob, _ in stored:
        by_block[first][series.attributes.names[number]] = blob
    return [_unpack_block(series, times, by_block[int(times[0])]) for times in sound]


def read_hourly(
    series: Series, names: Sequence[str], start: int, end: int, inner: tuple[int, int]
) -> list[SampleTable]:
    """As `read_blocks`, but a block between the `inner` times gives its hourly chunk, if any."""
    hourly = {row[0]: row[2] for row in series.rows(_SOME_CHUNKS, start, end, numbers=[HOURLY])}
    found = []
    for first, last, _ in series.connection.execute(_BOUNDS, series.within(start, end)).all():
        if first in hourly and inner[0] < first and last < inner[1]:
            # Damage loses nothing: the block is read instead.
            with suppress(DamageError):
                found.append(unpack_hourly(hourly[first], series.attributes, names))
                continue
        found += read_blocks(series, names, first, last)
    return found


def read_block_times(series: Series, start: int, end: int) -> list[Times]:
    unpack, found = series.group.unpack_times if series.group else unpack_times, []
    for first, last, blob, _ in series.rows(_TIMES, start, end):
        try:
            found.append(unpack(blob))
        except DamageError:
            series.damage.note(series.label, first, last)
    return found


def attributes_in_blocks(series: Series) -> set[int]:
    """The numbers of the attributes that have a chunk."""
    return set(series.connection.scalars(_ATTRIBUTES, {"series": series.id}))


def block_before(series: Series, time: int) -> tuple[int, int] | None:
    """The first and last time of the last block that starts before `time`."""
    row = series.connection.execute(_LAST_BOUNDS, series.within(EARLIEST_TIME, time - 1)).first()
    return None if row is None else (row.first_time, row.last_time)


def span_of_blocks(series: Series) -> tuple[int | None, int | None]:
    first, last = series.connection.execute(_SPAN, series.within(EARLIEST_TIME, LATEST_TIME)).one()
    return first, last


def merge_into_blocks(series: Series, table: SampleTable) -> None:
    """Each sample goes to the block that starts at or before it, so blocks never overlap."""
    before = block_before(series, table.first + 1)
    start = before[0] if before else EARLIEST_TIME
    bounds = series.connection.execute(_BOUNDS, series.within(start, table.last)).all()
    cuts = [*np.searchsorted(table.times, [first for first, _, _ in bounds]).tolist(), len(table)]
    _insert(series, table.take(slice(0, cuts[0])))
    for (first, last, samples), low, high in zip(bounds, cuts, cuts[1:], strict=False):
        part = table.take(slice(low, high))
        if len(part) and (part.first <= last or samples < _capacity(part)):
            part = overlay([*read_blocks(series, None, first, last), part])
            _delete(series, first, last)
        _insert(series, part)


def trim_blocks(series: Series, cutoff: int) -> None:
    """Erase the samples before `cutoff`."""
    straddling = read_blocks(series, None, cutoff, cutoff - 1)
    _delete(series, EARLIEST_TIME, cutoff - 1)
    for block in straddling:
        _insert(series, block.between(cutoff, None))


def _unpack_block(series: Series, times: Times, stored: dict[str, bytes]) -> SampleTable:
    values = np.empty((len(stored), len(times)))
    for (name, blob), column in zip(stored.items(), values, strict=True):
        try:
            unpack_column(blob, column)
        except DamageError:
            series.damage.note(f"{name} of {series.label}", int(times[0]), int(times[-1]))
            column[:] = np.nan
    return SampleTable(times, tuple(stored), values)


def _capacity(table: SampleTable) -> int:
    return min(MAX_BLOCK_SAMPLES, MAX_BLOCK_VALUES // max(len(table.attributes), 1))


def _insert(series: Series, table: SampleTable) -> None:
    capacity = _capacity(table)
    for offset in range(0, len(table), capacity):
        block = table.take(slice(offset, offset + capacity))
        key = {"series_id": series.id, "first_time": block.first}
        series.connection.execute(
            blocks.insert(),
            {
                **key,
                "last_time": block.last,
                "samples": len(block),
                "times": pack_times(block.times),
            },
        )
        rows = [
            {**key, "attribute": series.attributes.numbers[name], "data": data}
            for name, data in pack_columns(block).items()
        ]
        if hourly := pack_hourly(block, series.attributes):
            rows.append({**key, "attribute": HOURLY, "data": hourly})
        if rows:
            series.connection.execute(chunks.insert(), rows)


def _delete(series: Series, start: int, end: int) -> None:
    series.connection.execute(_DELETE_CHUNKS, series.within(start, end))
    series.connection.execute(_DELETE_BLOCKS, series.within(start, end))
