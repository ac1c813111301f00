"""Columns as a checksummed Parquet file."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from caraway.model.columns.columns import Columns
from caraway.store.packing import pack, unpack

# Dates and counters differ little from job to job, and reals share their high bytes.
_ENCODINGS = {pa.int64(): "DELTA_BINARY_PACKED", pa.float64(): "BYTE_STREAM_SPLIT"}


def pack_columns(columns: Columns) -> bytes:
    table, file = columns.table(), pa.BufferOutputStream()
    leaves = dict(leaf for field in table.schema for leaf in _leaves(field.name, field.type))
    pq.write_table(
        table,
        file,
        compression="zstd",
        use_dictionary=[path for path, form in leaves.items() if form == pa.string()],
        column_encoding={p: _ENCODINGS[form] for p, form in leaves.items() if form in _ENCODINGS},
        write_statistics=False,
        store_schema=False,
    )
    return pack(file.getvalue().to_pybytes(), compress=False)


def unpack_columns(blob: bytes) -> Columns:
    return Columns(pq.ParquetFile(pa.BufferReader(unpack(blob)), pre_buffer=False))


def _leaves(path: str, form: pa.DataType) -> Iterator[tuple[str, pa.DataType]]:
    if pa.types.is_list(form):
        yield from _leaves(f"{path}.list.element", form.value_type)
    elif pa.types.is_struct(form):
        for field in form:
            yield from _leaves(f"{path}.{field.name}", field.type)
    else:
        yield path, form
