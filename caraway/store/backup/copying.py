"""Writing a backup, and restoring one."""

import os
import shutil
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import Table, select

from caraway.store import migrations, schema
from caraway.store.backends.database import Database, StoreError
from caraway.store.backends.sqlite import SqliteDatabase
from caraway.store.backup import verification
from caraway.store.packing import is_intact
from caraway.store.private_files import FILE_MODE, FOLDER_MODE
from caraway.store.schema import old_jobs, slot_ads
from caraway.store.schema.jobs import daily_usage, job_columns, machine_snapshots, queue_snapshots
from caraway.text.counts import count_of

UNFINISHED = ".unfinished-caraway-backup"

_ROWS_AT_A_TIME = 500
# One row of these may run to many megabytes.
_LARGE_ROWS = (
    job_columns,
    old_jobs.daily_usage,
    schema.documents,
    slot_ads,
    daily_usage,
    machine_snapshots,
    queue_snapshots,
)


def write_backup(database: Database, path: Path) -> list[str]:
    """The file appears under its name only once it is complete. See `copy_tables`."""
    try:
        if path.exists():
            raise StoreError(f"{path}: already exists; give the name of a new file")
        _remove_abandoned(path.parent)
        with _work_folder(path) as folder:
            partial = folder / "partial"
            with closing(SqliteDatabase(partial, str(path))) as backup:
                backup.create_file(verification.APPLICATION_ID)
                damage = copy_tables(database, backup, upgrade=False)
            verification.write_checksum(partial)
            partial.replace(path)
            return damage
    except OSError as error:
        raise StoreError(
            f"{path}: {error.strerror}; give a new file in a folder that this user may write to"
        ) from None


def restore_backup(database: Database, path: Path) -> list[str]:
    """The backup is verified first, and is never changed."""
    unreadable = StoreError(f"{path}: not a readable backup; give a file from `caraway backup`")
    if not os.access(path, os.R_OK) or not path.is_file():
        raise unreadable
    has_checksum = verification.verify_file(path)
    with closing(SqliteDatabase(path, str(path))) as backup:
        if not backup.holds_store():
            raise unreadable
        if not has_checksum:
            verification.verify_contents(backup)
        return copy_tables(backup, database, upgrade=True)


@contextmanager
def _work_folder(path: Path) -> Iterator[Path]:
    """A folder beside the backup, which is locked for as long as this process works in it."""
    folder = path.with_name(path.name + UNFINISHED)
    try:
        folder.mkdir(FOLDER_MODE)
    except FileExistsError:
        raise StoreError(f"{path}: another backup is being written under this name") from None
    try:
        with FileLock(folder / "lock", mode=FILE_MODE):
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _remove_abandoned(parent: Path) -> None:
    """Remove what killed backups have left, whatever they were to be called."""
    for folder in parent.glob(f"*{UNFINISHED}"):
        if folder.is_dir() and not folder.is_symlink():
            with suppress(Timeout, OSError), FileLock(folder / "lock", timeout=0, mode=FILE_MODE):
                shutil.rmtree(folder)


def copy_tables(source: Database, target: Database, upgrade: bool) -> list[str]:
    """Returns a line for each table that has damaged records, which are copied as they are."""
    damaged: Counter[str] = Counter()
    number = schema.FORMAT
    with target.writing() as connection, closing(_snapshot(source)) as snapshot:
        if connection.execute(select(schema.pools).limit(1)).first() is not None:
            raise StoreError(
                f"{target.description}: already holds history; "
                "restore into a new folder or an empty database"
            )
        for table, rows in snapshot:
            # It is the first table of every format.
            if table is schema.version:
                found, number = target.read_format(connection), rows[0]["version"]
                migrations.reset_to_format(connection, found, number)
            connection.execute(table.insert(), rows)
            blobs = migrations.checksummed_columns(table, number)
            damaged[table.name] += sum(not is_intact(row[name]) for row in rows for name in blobs)
        if upgrade:
            migrations.upgrade(connection, number)
    return [
        f"{source.description} has {count_of(count, 'damaged record')} in {table}, "
        "and so has this copy; keep your older backups"
        for table, count in damaged.items()
        if count
    ]


def _snapshot(source: Database) -> Generator[tuple[Table, list[dict[str, Any]]], None, None]:
    """A generator, so that only the source's own errors are put down to the source."""
    with source.reading() as connection:
        for table in schema.TABLES[source.read_format(connection)]:
            names = table.columns.keys()
            count = 1 if table in _LARGE_ROWS else _ROWS_AT_A_TIME
            with connection.execute(select(table).execution_options(yield_per=count)) as result:
                for rows in result.partitions():
                    yield table, [dict(zip(names, row, strict=True)) for row in rows]
