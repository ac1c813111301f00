"""The store as an SQLite file in a data folder."""

import logging
import shutil
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout
from sqlalchemy import Connection, QueuePool, create_engine

from caraway.limits import MAX_WRITE_WAIT_SECONDS
from caraway.store.backends.database import MAX_CONNECTIONS, Database, NoRoomError, StoreError
from caraway.store.private_files import (
    FILE_MODE,
    create_private_file,
    make_private,
    make_private_folder,
)

FILE_NAME = "history.sqlite"
_SETUP_LOCK, _SAMPLER_LOCK = "setup.lock", "sampler.lock"
_FILES = (
    *(FILE_NAME + end for end in ("", "-wal", "-shm", "-journal")),
    _SETUP_LOCK,
    _SAMPLER_LOCK,
)
MAX_IDLE_LOG_BYTES = 8 * 2**20
# Writers wait while the log is emptied, so it gives readers only this long to finish.
_LOG_WAIT_MILLISECONDS = 100

_RESTORE = "restore a backup, or give another data folder"
_WRITABLE = "give a data folder that this user may write to"
_EXPLANATIONS = {
    sqlite3.SQLITE_FULL: "the disk is full; free some space",
    sqlite3.SQLITE_IOERR: "the disk refused a read or write; check whether it is full or failing",
    sqlite3.SQLITE_BUSY: f"another process has been writing for {MAX_WRITE_WAIT_SECONDS} s",
    sqlite3.SQLITE_CORRUPT: f"the database file is damaged; {_RESTORE}",
    sqlite3.SQLITE_NOTADB: f"the database file is damaged or is not Caraway's; {_RESTORE}",
    sqlite3.SQLITE_CANTOPEN: f"the database file cannot be opened; {_WRITABLE}",
    sqlite3.SQLITE_READONLY: f"the database file is read-only; {_WRITABLE}",
}

_log = logging.getLogger(__name__)


class SqliteDatabase(Database):
    # Every page that changes goes through the write-ahead log first.
    erasing_takes_room = True
    begin_reading = ("BEGIN",)
    begin_writing = ("BEGIN IMMEDIATE",)

    def __init__(self, file: Path, description: str) -> None:
        self._file = file.absolute()
        self._folder = self.spool_folder = self._file.parent
        self.description = description
        self.engine = create_engine(
            "sqlite://",
            creator=self._connect,
            poolclass=QueuePool,
            pool_size=MAX_CONNECTIONS,
            max_overflow=0,
            # The connection used last has the pages that are wanted next.
            pool_use_lifo=True,
        )

    def prepare(self, create: bool) -> None:
        try:
            exists = self._file.exists() and self.holds_store()
            if not exists and not create:
                raise self.missing()
            if create:
                make_private_folder(self._folder)
                # SQLite does not wait for other connections when it changes its journal mode.
                with FileLock(self._folder / _SETUP_LOCK, MAX_WRITE_WAIT_SECONDS, FILE_MODE):
                    self._set_up()
            self._make_private()
        except OSError as error:
            reason = "not a folder" if isinstance(error, FileExistsError) else error.strerror
            message = f"{self.description}: {reason or error}; {_WRITABLE}"
            raise StoreError(message, option="data") from None

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        try:
            with super().writing() as connection:
                yield connection
                self._check_room_to_empty_log(connection)
        finally:
            # A write that failed or was killed leaves as long a log as one that succeeded.
            if self._size_of("-wal") > MAX_IDLE_LOG_BYTES:
                self.empty_log()

    def empty_log(self) -> None:
        """Give the disk back the room of the write-ahead log, unless a reader still needs it."""
        with suppress(StoreError), self.connected() as connection:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {_LOG_WAIT_MILLISECONDS}")
            try:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {MAX_WRITE_WAIT_SECONDS * 1000}")

    def explain(self, error: BaseException) -> str:
        return _EXPLANATIONS.get(_primary_code(error)) or str(error).partition("\n")[0]

    def lacks_room(self, error: BaseException) -> bool:
        return _primary_code(error) == sqlite3.SQLITE_FULL

    def sampler_lock(self) -> "_FileSamplerLock":
        return _FileSamplerLock(self._folder / _SAMPLER_LOCK)

    def size_bytes(self) -> int:
        return self._size_of("") + self._size_of("-wal")

    def create_file(self, application_id: int = 0) -> None:
        # SQLite gives its log and its shared memory the mode of this file.
        with suppress(FileExistsError):
            create_private_file(self._file).close()
        # Automatic vacuuming gives the disk back what retention frees. It can only be set first.
        with self.connected("PRAGMA auto_vacuum = FULL") as connection:
            connection.exec_driver_sql(f"PRAGMA application_id = {application_id}")
        self.create_tables()

    def _set_up(self) -> None:
        if not (self._file.exists() and self.holds_store()):
            self.create_file()
        # Also for a file that is there already: a backup is written without a log beside it.
        with self.connected("PRAGMA journal_mode = WAL") as connection:
            # A backup that is put to use as a store will soon not match its checksum.
            if connection.exec_driver_sql("PRAGMA application_id").scalar():
                connection.exec_driver_sql("PRAGMA user_version = 0")
                connection.exec_driver_sql("PRAGMA application_id = 0")

    def _make_private(self) -> None:
        paths = [self._folder / name for name in _FILES]
        if _holds_only_a_store(self._folder):
            paths.append(self._folder)
        if exposed := [path for path in paths if not make_private(path)]:
            _log.warning(
                "%s is open to other accounts, and this one cannot change that", exposed[0]
            )

    def _size_of(self, suffix: str) -> int:
        try:
            return Path(f"{self._file}{suffix}").stat().st_size
        except FileNotFoundError:
            return 0

    def _check_room_to_empty_log(self, connection: Connection) -> None:
        """Refuse to commit a log that the file has no room to take in: it could never go."""
        if self._size_of("-wal") <= MAX_IDLE_LOG_BYTES:
            return
        size = connection.exec_driver_sql(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).scalar_one()
        growth = size - self._size_of("")
        # The commit itself adds the pages that are still in memory to the log.
        if growth > 0 and shutil.disk_usage(self._folder).free < growth + MAX_IDLE_LOG_BYTES:
            raise NoRoomError(f"{self.description}: {_EXPLANATIONS[sqlite3.SQLITE_FULL]}")

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._file,
            timeout=MAX_WRITE_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            connection.execute("PRAGMA synchronous = FULL")
            # Some builds write zeros over each freed page, all of which pass through the log.
            connection.execute("PRAGMA secure_delete = FAST")
            connection.execute(f"PRAGMA journal_size_limit = {MAX_IDLE_LOG_BYTES}")
        except sqlite3.Error:
            connection.close()
            raise
        except UnicodeDecodeError:
            # SQLite's complaint about a damaged table definition quotes the damaged bytes.
            connection.close()
            raise sqlite3.DatabaseError(_EXPLANATIONS[sqlite3.SQLITE_CORRUPT]) from None
        return connection


class TemporaryDatabase(SqliteDatabase):
    """It is removed when it is closed."""

    def __init__(self, description: str) -> None:
        self._temporary = TemporaryDirectory(prefix="caraway-")
        super().__init__(Path(self._temporary.name, FILE_NAME), f"a copy of {description}")

    def close(self) -> None:
        super().close()
        self._temporary.cleanup()


def _holds_only_a_store(folder: Path) -> bool:
    """False for a folder that has, or is meant for, other things too."""
    try:
        is_shared = (
            folder.stat().st_mode & stat.S_ISVTX or folder.resolve() == Path.home().resolve()
        )
        return not is_shared and all(path.name in _FILES for path in folder.iterdir())
    except (OSError, RuntimeError):
        return False


def _primary_code(error: BaseException) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


class _FileSamplerLock:
    def __init__(self, path: Path) -> None:
        self._lock = FileLock(path, mode=FILE_MODE, thread_local=False)

    def acquire(self) -> bool:
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            return False
        except OSError as error:
            raise StoreError(f"{self._lock.lock_file}: {error.strerror}; {_WRITABLE}") from None
        return True

    def held(self) -> bool:
        return self._lock.is_locked

    def release(self) -> None:
        self._lock.release(force=True)
