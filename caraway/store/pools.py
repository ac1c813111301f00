"""Writing a pool's description, polls, events and latest ads, and erasing a pool."""

from sqlalchemy import Connection, bindparam, select

from caraway.errors import InputError
from caraway.model.records import PoolInfo
from caraway.store.backends.database import next_id, upsert
from caraway.store.changes import is_sampled, replaces_info
from caraway.store.schema import (
    events,
    kinds,
    latest_ads,
    metadata,
    polls,
    pools,
    series,
    slot_ads,
)
from caraway.store.staging import StagedChanges

MAX_POOLS = 10_000

_POOL = select(pools).where(pools.c.name == bindparam("pool"))
_DELETE_POLL = polls.delete().where(
    polls.c.pool_id == bindparam("pool_id"),
    polls.c.ok == bindparam("ok"),
    polls.c.time == bindparam("time"),
)


def write_pool(connection: Connection, changes: StagedChanges) -> int:
    """Write all but the samples, and return the pool's id."""
    pool_id = _write_description(connection, changes)
    keep_newer = not is_sampled(changes.info)
    key = {"pool_id": pool_id}
    upsert(connection, events, [key | event._asdict() for event in changes.events])
    if changes.polls:
        # The outcome is part of the key, so the other outcome of the same second must go.
        opposites = [key | {"ok": not poll.ok, "time": poll.time} for poll in changes.polls]
        connection.execute(_DELETE_POLL, opposites)
        upsert(connection, polls, [key | poll._asdict() for poll in changes.polls])
    ads = [
        key | {"kind": kind, "name": name} | ad._asdict()
        for (kind, name), ad in changes.ads.items()
    ]
    upsert(connection, latest_ads, ads, keep_newer)
    if changes.slots is not None:
        upsert(connection, slot_ads, [key | changes.slots._asdict()], keep_newer)
    return pool_id


def erase_pool(connection: Connection, name: str) -> None:
    """Ids are used again, so no row may outlive its pool."""
    pool_ids = select(pools.c.id).where(pools.c.name == name)
    kind_ids = select(kinds.c.id).where(kinds.c.pool_id.in_(pool_ids))
    series_ids = select(series.c.id).where(series.c.kind_id.in_(kind_ids))
    for owner, ids in (("series_id", series_ids), ("kind_id", kind_ids), ("pool_id", pool_ids)):
        for table in metadata.tables.values():
            if owner in table.c:
                connection.execute(table.delete().where(table.c[owner].in_(ids)))
    connection.execute(pools.delete().where(pools.c.name == name))


def _write_description(connection: Connection, changes: StagedChanges) -> int:
    info = changes.info
    found = connection.execute(_POOL, {"pool": info.name}).first()
    if found is None:
        row = {"id": next_id(connection, pools), **info._asdict(), "last_poll_time": None}
        if row["id"] > MAX_POOLS:
            raise InputError(f"pool {info.name}: the store keeps up to {MAX_POOLS:,} pools")
    else:
        row = found._asdict()
        if replaces_info(info, PoolInfo(found.name, found.origin, found.label)):
            row |= info._asdict()
    poll = changes.last_poll
    if poll is not None and (is_sampled(info) or poll.time >= (row["last_poll_time"] or 0)):
        row["last_poll_time"] = poll.time
    if found is None or row != found._asdict():
        upsert(connection, pools, [row])
    return int(row["id"])
