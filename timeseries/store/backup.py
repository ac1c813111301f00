"""Backups. A backup is one SQLite file that holds a whole store, whichever database that was in."""

import os
import tempfile
from pathlib import Path

from sqlalchemy import Connection, select

from timeseries.store import schema
from timeseries.store.database import Database, StoreError
from timeseries.store.sqlite import SqliteDatabase

_ROWS_AT_A_TIME = 500


def write_backup(database: Database, path: Path) -> None:
    """The file appears under its name only once it is complete."""
    try:
        if path.exists():
            raise StoreError(f"{path}: already exists; give the name of a new file")
        with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as folder:
            partial = Path(folder, "partial")
            _copy_to_file(database, SqliteDatabase(partial, str(path)))
            partial.replace(path)
    except OSError as error:
        raise StoreError(
            f"{path}: {error.strerror}; give a new file in a folder that this user may write to"
        ) from None


def restore_backup(database: Database, path: Path) -> None:
    backup = SqliteDatabase(path, str(path))
    try:
        if not os.access(path, os.R_OK) or not path.is_file() or not backup.holds_store():
            raise StoreError(f"{path}: not a readable backup; give a file from `caraway backup`")
        with backup.reading() as source, database.writing() as target:
            if target.execute(select(schema.pools).limit(1)).first() is not None:
                raise StoreError(
                    f"{database.description}: already holds history; "
                    "restore into a new folder or an empty database"
                )
            _copy_tables(source, target)
    finally:
        backup.engine.dispose()


def _copy_to_file(database: Database, backup: SqliteDatabase) -> None:
    try:
        backup.create_file()
        # Each database puts its own name to the errors that pass through its transaction.
        with database.reading() as source, backup.writing() as target:
            _copy_tables(source, target)
    finally:
        backup.engine.dispose()


def _copy_tables(source: Connection, target: Connection) -> None:
    for table in schema.metadata.sorted_tables:
        target.execute(table.delete())
        with source.execute(select(table).execution_options(yield_per=_ROWS_AT_A_TIME)) as result:
            for rows in result.mappings().partitions():
                target.execute(table.insert(), [dict(row) for row in rows])
