"""The store in a PostgreSQL database that several Caraway processes may share."""

import threading
from contextlib import suppress

from sqlalchemy import URL, Connection, create_engine, func, make_url, select
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from caraway.limits import MAX_WRITE_WAIT_SECONDS
from caraway.store import schema
from caraway.store.backends.database import MAX_CONNECTIONS, Database, StoreError

# Advisory locks are numbered within a database. These spell "carawayW" and "carawayS".
_WRITER_LOCK = 0x6361726177617957
_SAMPLER_LOCK = 0x6361726177617953

# With the keepalives, each end notices in about half a minute that the other's machine has died.
_CLIENT_DEFAULTS = {
    "application_name": "caraway",
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
_SERVER_KEEPALIVES = (
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; "
    "SET tcp_keepalives_count = 3; SET tcp_user_timeout = 30000"
)


class PostgresDatabase(Database):
    begin_reading = ("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",)
    begin_writing = (
        "BEGIN ISOLATION LEVEL READ COMMITTED",
        f"SET LOCAL lock_timeout = '{MAX_WRITE_WAIT_SECONDS}s'; {_SERVER_KEEPALIVES}",
        f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})",
    )

    def __init__(self, location: str) -> None:
        url = _parse_url(location)
        self._secrets = [url.password, *url.normalized_query.get("password", ())]
        self.description = URL.create(
            "postgresql", url.username, None, url.host, url.port, url.database
        ).render_as_string()
        try:
            self.engine = create_engine(
                url.set(drivername="postgresql+psycopg", query={**_CLIENT_DEFAULTS, **url.query}),
                connect_args={"autocommit": True},
                pool_size=MAX_CONNECTIONS // 3,
                max_overflow=MAX_CONNECTIONS - MAX_CONNECTIONS // 3,
                pool_pre_ping=True,
            )
        except ImportError:
            raise StoreError(
                "PostgreSQL needs its driver: pip install 'psycopg[binary]', "
                "or install Caraway with its postgresql extra"
            ) from None
        except ArgumentError:
            raise _bad_url() from None

    def prepare(self, create: bool) -> None:
        if self.holds_store():
            return
        if not create:
            raise self.missing()
        self.create_tables()

    def explain(self, error: BaseException) -> str:
        line = str(error).partition("\n")[0]
        for secret in filter(None, self._secrets):
            line = line.replace(secret, "***")
        return " ".join(line.split())

    def sampler_lock(self) -> "_AdvisorySamplerLock":
        return _AdvisorySamplerLock(self)

    def size_bytes(self) -> int:
        with self.reading() as connection:
            tables = schema.TABLES[self.read_format(connection)]
            sizes = [func.pg_total_relation_size(table.name) for table in tables]
            return int(sum(connection.execute(select(*sizes)).one()))


class _AdvisorySamplerLock:
    """The server frees the lock when its connection ends, so it has a connection to itself."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._connection: Connection | None = None
        self._turn = threading.RLock()

    def acquire(self) -> bool:
        with self._turn:
            if self.held():
                return True
            try:
                self._connection = self._database.engine.connect()
                if self._connection.scalar(select(func.pg_try_advisory_lock(_SAMPLER_LOCK))):
                    self._connection.exec_driver_sql(_SERVER_KEEPALIVES)
                    return True
                self._connection.close()
            except SQLAlchemyError as error:
                self.release()
                raise self._database.failure(error) from None
            self.release()
            return False

    def held(self) -> bool:
        with self._turn:
            if self._connection is None:
                return False
            try:
                self._connection.exec_driver_sql("SELECT 1")
            except SQLAlchemyError:
                self.release()
                return False
            return True

    def release(self) -> None:
        with self._turn:
            connection, self._connection = self._connection, None
            if connection is not None and not connection.closed:
                # Ending the session frees the lock too, but only a moment later.
                with suppress(SQLAlchemyError):
                    connection.exec_driver_sql("SELECT pg_advisory_unlock_all()")
                connection.invalidate()
                connection.close()


def _parse_url(location: str) -> URL:
    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        raise _bad_url() from None
    # With a bare @ in a password, the rest of it would be taken for the host, and shown.
    ambiguous = location.count("@") > 1 or "password=" in (url.password or "")
    if ambiguous or url.get_backend_name().lower() not in ("postgresql", "postgres"):
        raise _bad_url()
    return url


def _bad_url() -> StoreError:
    return StoreError(
        "the store's URL (not shown, as it may hold a password) is not of the form "
        "postgresql://USER:PASSWORD@HOST:PORT/DATABASE; write an @ in a password as %40",
        option="data",
    )
