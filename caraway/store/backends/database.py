"""What the store needs of a database: snapshots, one writer at a time, and plain errors."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Engine,
    Executable,
    Table,
    and_,
    func,
    inspect,
    select,
)
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from caraway.errors import CarawayError
from caraway.store import schema

MAX_CONNECTIONS = 24

_FORMAT = select(schema.version.c.version)
_known_rows: ContextVar[dict[Hashable, Sequence[Any]] | None] = ContextVar("rows", default=None)


@contextmanager
def reading_once() -> Iterator[None]:
    """Within it, a thread that asks for the same rows again gets the first answer.

    The charts of a page, and the checks of a pool, each look up the same names and events.
    """
    outer = _known_rows.get()
    token = _known_rows.set({} if outer is None else outer)
    try:
        yield
    finally:
        _known_rows.reset(token)


class StoreError(CarawayError):
    """The store cannot be opened, read or written. The message holds no password."""


class NoRoomError(StoreError):
    """A smaller write may succeed."""


class SamplerLock(Protocol):
    """Held by at most one sampler of a store, and freed when its process dies."""

    def acquire(self) -> bool:
        """Take the lock if it is free, without waiting. False only if another sampler has it."""

    def held(self) -> bool: ...

    def release(self) -> None: ...


class Database(ABC):
    """Drivers run in autocommit mode, and each transaction starts with its own statements."""

    engine: Engine
    description: str
    # Where a large append waits for its turn. None is the system's temporary folder.
    spool_folder: Path | None = None
    # Whether erasing takes room on the disk for a while, in proportion to what is erased.
    erasing_takes_room = False
    # Why nothing may be written, if that is so.
    write_refusal: str | None = None
    begin_reading: tuple[str, ...]
    begin_writing: tuple[str, ...]

    @abstractmethod
    def prepare(self, create: bool) -> None:
        """Refuse a store of an unknown format before changing anything, or create an empty one."""

    @abstractmethod
    def explain(self, error: BaseException) -> str:
        """A driver's error as one line for a user."""

    @abstractmethod
    def sampler_lock(self) -> SamplerLock: ...

    @abstractmethod
    def size_bytes(self) -> int: ...

    def lacks_room(self, error: BaseException) -> bool:
        return False

    def empty_log(self) -> None:  # noqa: B027
        """Give the disk back the room that finished writes still take, if they take any."""

    def close(self) -> None:
        self.engine.dispose()

    def reading(self) -> AbstractContextManager[Connection]:
        """One snapshot, so that a sample being sealed is seen exactly once."""
        return self.connected(*self.begin_reading)

    def writing(self) -> AbstractContextManager[Connection]:
        if self.write_refusal:
            raise StoreError(self.write_refusal, option="data")
        if known := _known_rows.get():
            known.clear()
        return self.connected(*self.begin_writing)

    def rows(self, statement: Executable, **parameters: Hashable) -> Sequence[Any]:
        """One statement is a snapshot by itself."""
        known, key = _known_rows.get(), (self, statement, *parameters.items())
        if known is not None and key in known:
            return known[key]
        with self.connected() as connection:
            rows = connection.execute(statement, parameters).all()
        if known is not None:
            known[key] = rows
        return rows

    @contextmanager
    def connected(self, *first_statements: str) -> Iterator[Connection]:
        try:
            with self.engine.begin() as connection:
                for statement in first_statements:
                    connection.exec_driver_sql(statement)
                yield connection
        except SQLAlchemyError as error:
            # The original error is dropped because a traceback of it may show a password.
            raise self.failure(error) from None

    def failure(self, error: SQLAlchemyError) -> StoreError:
        cause = error.orig if isinstance(error, DBAPIError) and error.orig else error
        sort = NoRoomError if self.lacks_room(cause) else StoreError
        return sort(f"{self.description}: {self.explain(cause)}")

    def holds_store(self) -> bool:
        """Whether the tables are there. Raises StoreError if their format is unknown."""
        with self.reading() as connection:
            if not inspect(connection).has_table(schema.version.name):
                return False
            self.read_format(connection)
        return True

    def read_format(self, connection: Connection | None = None) -> int:
        """The format that the store has now. Raises StoreError if it is unknown."""
        found: int = connection.scalar(_FORMAT) if connection else self.rows(_FORMAT)[0].version
        if found not in schema.TABLES:
            raise StoreError(
                f"{self.description}: the store has format {found}, and this Caraway reads "
                f"formats up to {schema.FORMAT}; upgrade Caraway, or give another store",
                option="data",
            )
        return found

    def create_tables(self) -> None:
        with self.writing() as connection:
            # Another process may have got here first.
            if not inspect(connection).has_table(schema.version.name):
                schema.metadata.create_all(connection, schema.TABLES[schema.FORMAT])
                connection.execute(schema.version.insert(), {"version": schema.FORMAT})

    def missing(self) -> StoreError:
        return StoreError(
            f"{self.description}: no history is stored here; "
            "give the folder or URL that `caraway serve` or `caraway import` used",
            option="data",
        )


def next_id(connection: Connection, table: Table) -> int:
    """Writers take turns, so no sequence is needed, and rows can be copied between databases."""
    return int(connection.scalar(select(func.max(table.c.id))) or 0) + 1


def beyond_newest(
    count: int, key: Column[Any], order: Column[Any], *among: ColumnElement[bool]
) -> ColumnElement[bool]:
    """The rows `among` those, but for the `count` that are last in that order."""
    newest = select(key).where(*among).order_by(order.desc()).limit(count).correlate(None)
    return and_(*among, key.not_in(newest))


def insert_many(connection: Connection, table: Table, rows: list[tuple[Any, ...]]) -> None:
    """Rows in the order of the columns, with storable text. They go straight to the driver."""
    mark = "?" if connection.dialect.paramstyle == "qmark" else "%s"
    if rows:
        marks = ", ".join([mark] * len(table.columns))
        connection.exec_driver_sql(f"INSERT INTO {table.name} VALUES ({marks})", rows)


def upsert(
    connection: Connection, table: Table, rows: list[dict[str, Any]], keep_newer: bool = False
) -> None:
    """Insert rows or replace those with the same key; with `keep_newer`, not by an older `time`."""
    if rows:
        connection.execute(_upsert_statement(connection.dialect.name, table, keep_newer), rows)


@cache
def _upsert_statement(dialect: str, table: Table, keep_newer: bool) -> Executable:
    insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    changes = {c.name: insert.excluded[c.name] for c in table.columns if not c.primary_key}
    statement: Executable = insert.on_conflict_do_nothing()
    if changes:
        condition = insert.excluded.time >= table.c.time if keep_newer else None
        statement = insert.on_conflict_do_update(
            index_elements=list(table.primary_key), set_=changes, where=condition
        )
    return statement
