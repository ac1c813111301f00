"""Writing a pool's description, polls, events, latest ads and configs."""

import json
import zlib
from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, func, select

from caraway.errors import InputError
from caraway.limits import MAX_STORED_POOLS
from caraway.model.records import PoolInfo, TimelineEntry, UserTimes
from caraway.store.backends.database import next_id, upsert
from caraway.store.changes import is_sampled, replaces_info
from caraway.store.damage import DamageLog
from caraway.store.packing import pack, pack_ads, storable
from caraway.store.polls import write_polls
from caraway.store.schema import configs, events, latest_ads, pools, timeline, user_times
from caraway.store.staging import StagedChanges

MAX_DETAIL, MAX_AUTHOR = 1000, 200

_POOL = select(pools).where(pools.c.name == bindparam("pool"))
_POOL_COUNT = select(func.count()).select_from(pools)


def write_records(
    connection: Connection, pool_id: int, changes: StagedChanges, damage: DamageLog
) -> None:
    """Write the events, polls and latest ads. The last poll tells of what was left out."""
    keep_newer = not is_sampled(changes.info)
    key = {"pool_id": pool_id}
    upsert(connection, events, [key | event._asdict() for event in changes.events])
    write_entries(connection, pool_id, changes.timeline)
    _write_user_times(connection, pool_id, changes.user_times)
    if changes.polls:
        *earlier, last = changes.polls
        message = "; ".join(filter(None, [last.message, *changes.excess.notes]))
        write_polls(connection, pool_id, [*earlier, last._replace(message=message)], damage)
    ads = [
        key | {"kind": kind, "name": name} | ad._asdict()
        for (kind, name), ad in changes.ads.items()
    ]
    upsert(connection, latest_ads, ads, keep_newer)
    for kind, name, time, knobs in changes.configs:
        row = {"kind": kind, "name": name, "time": time, "data": pack_ads([{**knobs}])}
        upsert(connection, configs, [key | row])


def write_entries(connection: Connection, pool_id: int, entries: Iterable[TimelineEntry]) -> None:
    """One that has no author replaces that of the same time, subject and event."""
    rows = {}
    for entry in entries:
        detail, author = storable(entry.detail[:MAX_DETAIL]), storable(entry.author[:MAX_AUTHOR])
        serial = zlib.crc32(f"{author}\n{detail}".encode()) if author else 0
        own = {"pool_id": pool_id, "serial": serial, "detail": detail, "author": author}
        rows[*entry[:4], serial] = entry._asdict() | own
    upsert(connection, timeline, list(rows.values()))


def write_description(connection: Connection, changes: StagedChanges) -> int:
    """Add the pool or bring its description up to date, and return its id."""
    info = changes.info
    found = connection.execute(_POOL, {"pool": info.name}).first()
    if found is None:
        row = {"id": next_id(connection, pools), **info._asdict(), "last_poll_time": None}
        if connection.execute(_POOL_COUNT).scalar_one() >= MAX_STORED_POOLS:
            raise InputError(f"pool {info.name}: the store keeps up to {MAX_STORED_POOLS:,} pools")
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


def _write_user_times(connection: Connection, pool_id: int, new: Iterable[UserTimes]) -> None:
    rows = {
        (name, time): {"pool_id": pool_id, "name": name, "time": time, "base": base}
        | {"data": pack(json.dumps([[*key, each] for key, each in seconds.items()]).encode())}
        for name, time, seconds, base in new
    }
    upsert(connection, user_times, list(rows.values()))
