"""Named columns that are decoded only when they are asked for."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from caraway.model.representable import representable
from caraway.model.usage.tally import Integers

# A mask, or the places of rows.
Rows = NDArray[np.bool_] | Integers


class Columns:
    """Some rows of a table in memory, or of a Parquet file."""

    def __init__(self, source: pa.Table | pq.ParquetFile) -> None:
        self._source = source
        is_table = isinstance(source, pa.Table)
        self.names: list[str] = (source.schema if is_table else source.schema_arrow).names
        self.size: int = source.num_rows if is_table else source.metadata.num_rows
        self._rows: Integers | None = None
        # A file's whole columns, which every selection of rows shares.
        self._decoded: dict[str, pa.ChunkedArray] = {}

    def __getitem__(self, name: str) -> pa.Array:
        return self.arrays([name])[0]

    def arrays(self, names: Sequence[str]) -> list[pa.Array]:
        if isinstance(self._source, pa.Table):
            columns = [self._source[name] for name in names]
        else:
            if wanted := [name for name in names if name not in self._decoded]:
                table = self._source.read(wanted, use_threads=False)
                self._decoded.update({name: table[name] for name in wanted})
            columns = [self._decoded[name] for name in names]
        if self._rows is not None:
            rows = pa.array(self._rows)
            columns = [column.take(rows) for column in columns]
        # Combining copies even a single chunk.
        return [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in columns]

    def numpy(self, name: str) -> NDArray[Any]:
        return as_numpy(self[name])

    def table(self) -> pa.Table:
        return pa.table(self.arrays(self.names), self.names)

    def select(self, names: Sequence[str]) -> "Columns":
        some = copy(self)
        some.names = list(names)
        return some

    def take(self, rows: Rows) -> "Columns":
        if rows.dtype == bool and rows.all():
            return self
        places = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64)
        some = copy(self)
        some._rows = places if self._rows is None else self._rows[places]
        some.size = len(places)
        return some


def join_columns(parts: Iterable[Columns]) -> Columns:
    """A column that a part lacks is null there."""
    return Columns(pa.concat_tables([part.table() for part in parts], promote_options="default"))


def as_numpy(array: pa.Array) -> NDArray[Any]:
    """Numbers with any null among them come as floats, with NaN for it."""
    values: NDArray[Any] = array.to_numpy(zero_copy_only=False)
    return values


def group_rows(arrays: Iterable[pa.Array], size: int) -> tuple[Integers, Integers]:
    """Numbers the distinct rows. Gives each row's group, and a row of each group."""
    groups, count = np.zeros(size, np.int64), min(size, 1)
    for array in arrays:
        encoded = array.dictionary_encode(null_encoding="encode")
        if count > 1 and len(encoded.dictionary) > 1:
            pairs = groups * len(encoded.dictionary) + as_numpy(encoded.indices)
            encoded = pa.array(pairs).dictionary_encode()
        if len(encoded.dictionary) > 1:
            groups, count = as_numpy(encoded.indices).astype(np.int64), len(encoded.dictionary)
    examples = np.zeros(count, np.int64)
    examples[groups] = np.arange(size)
    return groups, examples


def to_array(values: Sequence[Any], form: pa.DataType) -> pa.Array:
    try:
        return pa.array(values, form)
    except (UnicodeError, OverflowError, pa.ArrowInvalid):
        return pa.array(representable(list(values)), form, safe=False)
