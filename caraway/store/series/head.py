"""The head: a row per sample, cheap to write, until there are enough to seal."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from sqlalchemy import bindparam, func, select

from caraway.store.packing import DamageError, pack, unpack
from caraway.store.schema import EARLIEST_TIME, LATEST_TIME, head
from caraway.store.series.identity import Series
from caraway.store.series.table import SampleTable, overlay

# A row holds the numbers of its attributes, then their values.
_NUMBER, _VALUE = np.dtype("<u4"), np.dtype("<f8")

_IN_RANGE = (head.c.series_id == bindparam("series")) & head.c.time.between(
    bindparam("start"), bindparam("end")
)
_ROWS = select(head.c.time, head.c.data).where(_IN_RANGE).order_by(head.c.time)
_SUMMARY = select(func.min(head.c.time), func.max(head.c.time), func.count()).where(_IN_RANGE)
_DELETE = head.delete().where(_IN_RANGE)


def head_rows(series: Series, table: SampleTable) -> list[dict[str, Any]]:
    """Rows for the caller to insert, along with those of the poll's other series."""
    numbers = np.array(series.numbers(table.attributes), _NUMBER).tobytes()
    samples = zip(table.times.tolist(), table.values.T.astype(_VALUE), strict=True)
    # Every live chart reads the whole head, and would spend most of its time decompressing.
    packed = ((time, pack(numbers + values.tobytes(), compress=False)) for time, values in samples)
    return [{"series_id": series.id, "time": time, "data": data} for time, data in packed]


def read_head(series: Series, names: Sequence[str] | None, start: int, end: int) -> SampleTable:
    """The named attributes, or with None all of them."""
    groups: defaultdict[bytes, list[tuple[int, bytes]]] = defaultdict(list)
    for time, blob in series.connection.execute(_ROWS, series.within(start, end)).all():
        try:
            data = unpack(blob)
        except DamageError:
            series.damage.note(series.label, time, time)
            data = b""
        split = _values_offset(data)
        groups[data[:split]].append((time, data[split:]))
    return overlay(
        [_table(series, names, numbers, rows) for numbers, rows in groups.items()], names
    )


def attributes_in_head(series: Series) -> set[int]:
    """The numbers of the attributes that the head refers to."""
    layouts = set()
    for _, blob in series.connection.execute(_ROWS, series.within(EARLIEST_TIME, LATEST_TIME)):
        with suppress(DamageError):
            data = unpack(blob)
            layouts.add(data[: _values_offset(data)])
    return set(np.frombuffer(b"".join(layouts), _NUMBER).tolist())


def summarise_head(series: Series, start: int, end: int) -> tuple[int | None, int | None, int]:
    """The first time, the last time and the number of rows."""
    first, last, count = series.connection.execute(_SUMMARY, series.within(start, end)).one()
    return first, last, count


def delete_head(series: Series, start: int, end: int) -> None:
    series.connection.execute(_DELETE, series.within(start, end))


def _values_offset(data: bytes) -> int:
    return len(data) // (_NUMBER.itemsize + _VALUE.itemsize) * _NUMBER.itemsize


def _table(
    series: Series, names: Sequence[str] | None, packed: bytes, rows: list[tuple[int, bytes]]
) -> SampleTable:
    numbers = np.frombuffer(packed, _NUMBER).tolist()
    times, data = zip(*rows, strict=True)
    values = np.frombuffer(b"".join(data), _VALUE).reshape(len(times), len(numbers)).T
    place = {series.attributes.names[number]: index for index, number in enumerate(numbers)}
    found = tuple(place if names is None else (name for name in names if name in place))
    return SampleTable(np.array(times, np.int64), found, values[[place[name] for name in found]])
