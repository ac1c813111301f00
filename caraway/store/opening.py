"""Finding a store's database, and bringing it to the present format."""

import logging
import re
from contextlib import ExitStack, closing
from pathlib import Path

from caraway.store import migrations, schema
from caraway.store.backends.database import Database, StoreError
from caraway.store.backends.postgres import PostgresDatabase
from caraway.store.backends.sqlite import FILE_NAME, SqliteDatabase, TemporaryDatabase
from caraway.store.backup.copying import copy_tables, write_backup

# A mistyped URL must not become a folder with a password in its name.
_LOOKS_LIKE_URL = re.compile(r"^\s*postgres(ql)?(\+\w+)?:|://|\bpassword\s*=", re.IGNORECASE)

_log = logging.getLogger(__name__)


def open_database(location: str, create: bool) -> Database:
    """The database in a folder or at a URL, in whichever known format it has."""
    database: Database
    if _LOOKS_LIKE_URL.search(location):
        database = PostgresDatabase(location.strip())
    else:
        folder = Path(location).expanduser() if location.startswith("~/") else Path(location)
        database = SqliteDatabase(folder / FILE_NAME, str(folder))
    with ExitStack() as on_failure:
        on_failure.callback(database.close)
        database.prepare(create)
        on_failure.pop_all()
    return database


def back_up(location: str, path: Path) -> tuple[str, list[str]]:
    """Back a store up in the format that it has, so that an older Caraway can restore it.

    Returns the store's description, and a line for each table in which records are damaged.
    """
    with closing(open_database(location, create=False)) as database:
        return database.description, write_backup(database, path)


def open_upgraded(location: str, create: bool) -> Database:
    """A reader of an old store that cannot be upgraded gets an upgraded copy instead."""
    database = open_database(location, create)
    with ExitStack() as unless_returned:
        unless_returned.callback(database.close)
        if (found := database.read_format()) < schema.FORMAT:
            try:
                _upgrade(database)
            except StoreError as error:
                refusal = f"{error} (it has format {found}, and needs an upgrade to be written to)"
                if create:
                    raise StoreError(refusal, option="data") from None
                _log.warning("%s; reading a temporary copy", refusal)
                return _upgraded_copy(database, refusal)
        unless_returned.pop_all()
    return database


def _upgrade(database: Database) -> None:
    with database.writing() as connection:
        # Another process may have got here first.
        found = database.read_format(connection)
        if found == schema.FORMAT:
            return
        # Only an older Caraway samples into an old format, and it would have to stop.
        lock = database.sampler_lock()
        if not lock.acquire():
            raise StoreError(
                f"{database.description}: an older Caraway is sampling into this store; stop it"
            )
        lock.release()
        migrations.upgrade(connection, found)
    # The log and the file's free pages still hold what the steps have removed.
    database.empty_log()


def _upgraded_copy(database: Database, refusal: str) -> Database:
    with ExitStack() as on_failure:
        copy = on_failure.enter_context(closing(TemporaryDatabase(database.description)))
        copy.create_file()
        copy_tables(database, copy, upgrade=True)
        copy.write_refusal = refusal
        on_failure.pop_all()
    return copy
