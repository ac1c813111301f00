"""Backups. A backup is one SQLite file that holds a whole store, whichever database that was in."""

import os
import tempfile
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import Table, select

from caraway.store import schema
from caraway.store.backends.database import Database, StoreError
from caraway.store.backends.sqlite import SqliteDatabase

_ROWS_AT_A_TIME = 500


def write_backup(database: Database, path: Path) -> None:
    """The file appears under its name only once it is complete."""
    try:
        if path.exists():
            raise StoreError(f"{path}: already exists; give the name of a new file")
        with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as folder:
            partial = Path(folder, "partial")
            with closing(SqliteDatabase(partial, str(path))) as backup:
                backup.create_file()
                _copy(database, backup)
            partial.replace(path)
    except OSError as error:
        raise StoreError(
            f"{path}: {error.strerror}; give a new file in a folder that this user may write to"
        ) from None


def restore_backup(database: Database, path: Path) -> None:
    with closing(SqliteDatabase(path, str(path))) as backup:
        if not os.access(path, os.R_OK) or not path.is_file() or not backup.holds_store():
            raise StoreError(f"{path}: not a readable backup; give a file from `caraway backup`")
        _copy(backup, database)


def _copy(source: Database, target: Database) -> None:
    with target.writing() as connection, closing(_snapshot(source)) as snapshot:
        if connection.execute(select(schema.pools).limit(1)).first() is not None:
            raise StoreError(
                f"{target.description}: already holds history; "
                "restore into a new folder or an empty database"
            )
        for table in schema.metadata.sorted_tables:
            connection.execute(table.delete())
        for table, rows in snapshot:
            connection.execute(table.insert(), rows)


def _snapshot(source: Database) -> Generator[tuple[Table, list[dict[str, Any]]], None, None]:
    """A generator, so that only the source's own errors are put down to the source."""
    with source.reading() as connection:
        for table in schema.metadata.sorted_tables:
            names = table.columns.keys()
            # One of these rows may run to many megabytes.
            count = 1 if table in (schema.documents, schema.slot_ads) else _ROWS_AT_A_TIME
            with connection.execute(select(table).execution_options(yield_per=count)) as result:
                for rows in result.partitions():
                    yield table, [dict(zip(names, row, strict=True)) for row in rows]
