"""Whether a backup is still what was written.

A backup carries a checksum of the whole file in SQLite's header. An early backup, or a plain copy
of a store's file, has none, and its contents are checked against each other instead.
"""

import os
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, get_args, get_type_hints

from sqlalchemy import ColumnElement, Connection, Table, exists, func, or_, select, union_all

from caraway.model.records import Event, PoolInfo
from caraway.store import migrations, schema
from caraway.store.backends.database import Database, StoreError
from caraway.store.erasing import BEING_ERASED
from caraway.store.packing import is_intact, unpack_times
from caraway.store.schema import blocks, chunks, events, head, kinds, pools, series
from caraway.store.series.attributes import parse_attributes
from caraway.store.series.merged import SERIES_IN_POOLS

# Marks a file that has a checksum, in the place that SQLite keeps for such a mark.
APPLICATION_ID = int.from_bytes(b"Cway")

# The page size, the page count, the user version (our checksum) and the application id.
_HEADER = struct.Struct(">16xH10xI28xI4xI")
_CHECKSUM_AT, _CHECKSUM_BYTES = 60, 4
_READ_BYTES = 2**20
_OWNERS = {"pool_id": pools, "kind_id": kinds, "series_id": series}


def write_checksum(path: Path) -> None:
    with path.open("r+b") as file:
        checksum = _checksum(file)
        file.seek(_CHECKSUM_AT)
        file.write(checksum.to_bytes(_CHECKSUM_BYTES))
        file.flush()
        os.fsync(file.fileno())


def verify_file(path: Path) -> bool:
    """Check the length, and the checksum if there is one. True if there is."""
    with path.open("rb") as file:
        header = file.read(_HEADER.size)
        if len(header) < _HEADER.size or not header.startswith(b"SQLite format 3\0"):
            return False
        page_size, pages, checksum, application = _HEADER.unpack(header)
        missing = page_size * pages - path.stat().st_size
        if missing > 0:
            raise _damaged(str(path), f"it is {missing:,} of {page_size * pages:,} bytes short")
        has_checksum = bool(checksum or application)
        if has_checksum and checksum != _checksum(file):
            raise _damaged(str(path), "it does not match its checksum")
    return has_checksum


def verify_contents(backup: Database) -> None:
    with backup.reading() as connection:
        number = backup.read_format(connection)
        try:
            fault = next(_faults(connection, number), None)
        except (StoreError, TypeError, ValueError):
            fault = "a record cannot be read"
    if fault:
        raise _damaged(backup.description, fault)


def _checksum(file: BinaryIO) -> int:
    """A CRC-32 of all but the bytes that hold it."""
    file.seek(0)
    checksum = zlib.crc32(file.read(_CHECKSUM_AT))
    file.seek(_CHECKSUM_BYTES, os.SEEK_CUR)
    while data := file.read(_READ_BYTES):
        checksum = zlib.crc32(data, checksum)
    return checksum


def _damaged(name: str, fault: str) -> StoreError:
    return StoreError(f"{name}: the backup is damaged ({fault}); nothing was restored")


def _faults(connection: Connection, number: int) -> Iterator[str]:
    # This holds each index against its table, and so checks every name and key.
    if connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar() != "ok":
        yield "its tables and indexes disagree"
    for table in schema.TABLES[number]:
        for name in migrations.checksummed_columns(table, number):
            if not all(map(is_intact, connection.scalars(select(table.c[name])))):
                yield "a record does not match its checksum"
        if _has_stray_row(connection, table):
            yield f"a row of {table.name} is malformed or belongs to nothing"
    described = select(*blocks.c["times", "first_time", "last_time", "samples"])
    for blob, *bounds in connection.execute(described):
        times = unpack_times(blob)
        if bounds != [times[0], times[-1], len(times)]:
            yield "a block does not match its times"
    for text in connection.scalars(select(kinds.c.attributes)):
        parse_attributes(text)
    if _has_wrong_span(connection):
        yield "a series does not match its samples"
    origins = [*get_args(get_type_hints(PoolInfo)["origin"]), BEING_ERASED]
    happenings = get_args(get_type_hints(Event)["what"])
    for unknown in pools.c.origin.not_in(origins), events.c.what.not_in(happenings):
        if connection.scalar(select(exists().where(unknown))):
            yield "a pool or an event is of no known sort"


def _has_stray_row(connection: Connection, table: Table) -> bool:
    """Whether a row has no owner, or a value of another type than its column."""
    stored_as = {int: "integer", bool: "integer", float: "real", bytes: "blob"}
    faults: list[ColumnElement[bool]] = [
        func.typeof(column).not_in([stored_as.get(column.type.python_type, "text"), "null"])
        for column in table.columns
    ]
    for name, owner in _OWNERS.items():
        if name in table.c:
            faults.append(table.c[name].not_in(select(owner.c.id)))
    if table is chunks:
        same_block = (blocks.c[key] == chunks.c[key] for key in ("series_id", "first_time"))
        faults.append(~exists().where(*same_block))
    return connection.execute(select(1).select_from(table).where(or_(*faults))).first() is not None


def _has_wrong_span(connection: Connection) -> bool:
    parts = union_all(
        select(*blocks.c["series_id", "first_time", "last_time"]),
        select(head.c.series_id, head.c.time, head.c.time),
    ).subquery()
    spans = select(parts.c.series_id, func.min(parts.c.first_time), func.max(parts.c.last_time))
    found = connection.execute(spans.group_by(parts.c.series_id))
    claimed = select(*series.c["id", "first_time", "last_time"], pools.c.origin).select_from(
        SERIES_IN_POOLS
    )
    actual = {series_id: span for series_id, *span in found}
    return any(
        actual.get(series_id) != span and origin != BEING_ERASED
        for series_id, *span, origin in connection.execute(claimed)
    )
