"""The head: a row per sample, cheap to write, until there are enough to seal."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import bindparam, func, select

from caraway.store.packing import DamageError, byte_rows, pack, unpack, unpack_alike
from caraway.store.schema import EARLIEST_TIME, LATEST_TIME, head
from caraway.store.series.identity import Series
from caraway.store.series.table import SampleTable

# A row holds the numbers of its attributes, then their values.
_NUMBER, _VALUE = np.dtype("<u4"), np.dtype("<f8")

_IS_WITHIN = head.c.time.between(bindparam("start"), bindparam("end"))
_IN_RANGE = (head.c.series_id == bindparam("series")) & _IS_WITHIN
_ROWS = select(*head.c["time", "data", "series_id"]).where(_IS_WITHIN).order_by(*head.primary_key)
_SUMMARY = select(func.min(head.c.time), func.max(head.c.time), func.count()).where(_IN_RANGE)
_DELETE = head.delete().where(_IN_RANGE)


def head_rows(series: Series, table: SampleTable) -> list[dict[str, Any]]:
    """Rows for the caller to insert, along with those of the poll's other series."""
    numbers = np.array(series.numbers(table.attributes), _NUMBER).tobytes()
    samples = zip(table.times.tolist(), table.values.T.astype(_VALUE), strict=True)
    # Every live chart reads the whole head, and would spend most of its time decompressing.
    packed = ((time, pack(numbers + values.tobytes(), compress=False)) for time, values in samples)
    return [{"series_id": series.id, "time": time, "data": data} for time, data in packed]


def read_head(
    series: Series, names: Sequence[str] | None, start: int, end: int
) -> list[SampleTable]:
    """A table for each set of attributes, with the named ones, or with None all of them."""
    if not (rows := series.rows(_ROWS, start, end)):
        return []
    times, blobs, _ = zip(*rows, strict=True)
    # A daemon nearly always publishes the same attributes.
    if (alike := unpack_alike(blobs)) is not None:
        numbers = alike[:, : _values_offset(alike.shape[1])]
        if (numbers == numbers[0]).all():
            return [_table(series, names, times, alike)]
    groups: defaultdict[bytes, dict[int, bytes]] = defaultdict(dict)
    for time, blob in zip(times, blobs, strict=True):
        try:
            data = unpack(blob)
        except DamageError:
            series.damage.note(series.label, time, time)
            data = b""
        groups[data[: _values_offset(len(data))]][time] = data
    return [_table(series, names, [*own], byte_rows([*own.values()])) for own in groups.values()]


def attributes_in_head(series: Series) -> set[int]:
    """The numbers of the attributes that the head refers to."""
    layouts = set()
    for _, blob, _ in series.rows(_ROWS, EARLIEST_TIME, LATEST_TIME):
        with suppress(DamageError):
            data = unpack(blob)
            layouts.add(data[: _values_offset(len(data))])
    return set(np.frombuffer(b"".join(layouts), _NUMBER).tolist())


def summarise_head(series: Series, start: int, end: int) -> tuple[int | None, int | None, int]:
    """The first time, the last time and the number of rows."""
    first, last, count = series.connection.execute(_SUMMARY, series.within(start, end)).one()
    return first, last, count


def delete_head(series: Series, start: int, end: int) -> None:
    series.connection.execute(_DELETE, series.within(start, end))


def _values_offset(length: int) -> int:
    return length // (_NUMBER.itemsize + _VALUE.itemsize) * _NUMBER.itemsize


def _table(
    series: Series, names: Sequence[str] | None, times: Sequence[int], rows: NDArray[np.uint8]
) -> SampleTable:
    split = _values_offset(rows.shape[1])
    numbers, values = rows[0, :split].view(_NUMBER).tolist(), rows[:, split:].view(_VALUE).T
    place = {series.attributes.names[number]: index for index, number in enumerate(numbers)}
    found = tuple(place if names is None else (name for name in names if name in place))
    return SampleTable(np.array(times, np.int64), found, values[[place[name] for name in found]])
