"""Notices that wait in the store for their receiver, so that a crash loses none."""

import logging
from collections.abc import Iterable

from sqlalchemy import ColumnElement, Connection, func, select

from caraway.alerts.notices import Notice
from caraway.store import Store
from caraway.store.backends.database import beyond_newest, next_id
from caraway.store.schema.alerts import notices

# For each receiver. Past this, and past that age, the oldest are dropped.
MAX_WAITING_NOTICES = 1000
MAX_NOTICE_AGE = 7 * 86_400

log = logging.getLogger(__name__)


def add_notices(connection: Connection, owner: int, new: Iterable[Notice]) -> None:
    """Queue notices about the pool whose id is `owner`."""
    for notice in new:
        row = notice._asdict() | {"id": next_id(connection, notices), "pool_id": owner}
        connection.execute(notices.insert(), row)
        own = notices.c.receiver == notice.receiver
        _drop(connection, beyond_newest(MAX_WAITING_NOTICES, notices.c.id, notices.c.id, own))


def waiting_counts(store: Store) -> dict[str, int]:
    """By receiver, for those that have any."""
    counts = select(notices.c.receiver, func.count()).group_by(notices.c.receiver)
    return dict(store.rows(counts))


def waiting_since(store: Store) -> dict[str, int]:
    """By receiver that has any, the time of the oldest. It has taken all before that."""
    oldest = select(notices.c.receiver, func.min(notices.c.time)).group_by(notices.c.receiver)
    return dict(store.rows(oldest))


def oldest_notice(store: Store, receiver: str) -> Notice | None:
    own = select(*notices.c[Notice._fields]).where(notices.c.receiver == receiver)
    rows = store.rows(own.order_by(notices.c.id).limit(1))
    return Notice(*rows[0]) if rows else None


def remove_notice(store: Store, notice: Notice) -> None:
    """Ids are used again, so the whole row must be the same."""
    is_same = (notices.c[key] == value for key, value in notice._asdict().items())
    with store.writing() as connection:
        connection.execute(notices.delete().where(*is_same))


def erase_old_notices(connection: Connection, now: int) -> None:
    _drop(connection, notices.c.time < now - MAX_NOTICE_AGE)


def _drop(connection: Connection, which: ColumnElement[bool]) -> None:
    for receiver, title in connection.execute(select(*notices.c["receiver", "title"]).where(which)):
        log.error("receiver %s: gave up on the notice %s", receiver, title)
    connection.execute(notices.delete().where(which))
