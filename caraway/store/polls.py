"""A pool's polls. Each is a row until the good ones with nothing to tell are packed in a block."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, Integer, bindparam, select, union_all

from caraway.model.records import Poll
from caraway.store.backends.database import upsert
from caraway.store.damage import DamageLog
from caraway.store.jobs.packing import pack_integers, unpack_integers
from caraway.store.packing import DamageError
from caraway.store.schema import EARLIEST_TIME, POOL_ID, poll_blocks, polls, pools

POLLS_PER_BLOCK = 1024

_DELETE_POLL = polls.delete().where(*(key == bindparam(key.name) for key in polls.primary_key))
# The newest stays a row, with its exact duration.
_PACKABLE = (
    select(polls.c.time, polls.c.seconds)
    .where(polls.c.pool_id == pools.c.id, polls.c.ok, polls.c.message == "")
    .where(polls.c.time < pools.c.last_poll_time)
    .order_by(polls.c.time)
)
_OLDEST = _PACKABLE.where(pools.c.id == bindparam("pool"))
_LAST_OF_A_BLOCK = (
    _PACKABLE.with_only_columns(polls.c.time).offset(bindparam("polls", type_=Integer) - 1).limit(1)
)
POOL_WITH_POLLS_TO_PACK = (
    select(pools.c.id).where(_LAST_OF_A_BLOCK.scalar_subquery().is_not(None)).limit(1)
)

_OF_POOL = poll_blocks.c.pool_id == bindparam("pool")
_BLOCKS = select(*poll_blocks.c["first_time", "last_time", "data"])
_OVERLAPS = (poll_blocks.c.last_time >= bindparam("start")) & (
    poll_blocks.c.first_time <= bindparam("end")
)
_OVERLAPPING = _BLOCKS.where(_OF_POOL, _OVERLAPS)
_DELETE_OVERLAPPING = poll_blocks.delete().where(_OF_POOL, _OVERLAPS)
_OF_NAMED_POOL = _BLOCKS.where(poll_blocks.c.pool_id == POOL_ID)
_LAST_ENDED = (
    _OF_NAMED_POOL.where(poll_blocks.c.last_time.between(bindparam("start"), bindparam("end")))
    .order_by(poll_blocks.c.last_time.desc())
    .limit(1)
)
_WITH_THE_LAST = union_all(
    select(_LAST_ENDED.subquery()),
    _OF_NAMED_POOL.where(_OVERLAPS, poll_blocks.c.last_time > bindparam("end")),
)


def write_polls(
    connection: Connection, pool_id: int, new: Sequence[Poll], damage: DamageLog
) -> None:
    times = [poll.time for poll in new]
    _unpack_blocks(connection, pool_id, min(times), max(times), damage)
    # The outcome is part of the key, so the other outcome of the same second must go.
    opposites = [{"pool_id": pool_id, "ok": not poll.ok, "time": poll.time} for poll in new]
    connection.execute(_DELETE_POLL, opposites)
    _write_rows(connection, pool_id, new)


def pack_polls(connection: Connection, pool_id: int) -> None:
    """Make a block of the oldest polls that can go in one."""
    rows = connection.execute(_OLDEST.limit(POLLS_PER_BLOCK), {"pool": pool_id}).all()
    data = pack_integers(np.array([(time, round(1000 * seconds)) for time, seconds in rows]).T)
    block = {"pool_id": pool_id, "first_time": rows[0].time, "last_time": rows[-1].time}
    connection.execute(poll_blocks.insert(), block | {"data": data})
    keys = [{"pool_id": pool_id, "ok": True, "time": row.time} for row in rows]
    connection.execute(_DELETE_POLL, keys)


def last_packed_poll(
    connection: Connection, pool: str, start: int, end: int, damage: DamageLog
) -> Poll | None:
    blocks = connection.execute(_WITH_THE_LAST, {"pool": pool, "start": start, "end": end})
    found = (poll for block in blocks.all() for poll in _polls_in(block, damage))
    return max((poll for poll in found if start <= poll.time <= end), default=None)


def erase_polls(connection: Connection, pool_id: int, cutoff: int, damage: DamageLog) -> None:
    _unpack_blocks(connection, pool_id, cutoff, cutoff - 1, damage)
    old = {"pool": pool_id, "start": EARLIEST_TIME, "end": cutoff - 1}
    connection.execute(_DELETE_OVERLAPPING, old)
    old_rows = polls.c.pool_id == pool_id, polls.c.ok.in_([False, True]), polls.c.time < cutoff
    connection.execute(polls.delete().where(*old_rows))


def _unpack_blocks(
    connection: Connection, pool_id: int, start: int, end: int, damage: DamageLog
) -> None:
    """Turn the blocks that overlap a range back into rows."""
    within = {"pool": pool_id, "start": start, "end": end}
    if blocks := connection.execute(_OVERLAPPING, within).all():
        connection.execute(_DELETE_OVERLAPPING, within)
        for block in blocks:
            _write_rows(connection, pool_id, _polls_in(block, damage))


def _write_rows(connection: Connection, pool_id: int, new: Sequence[Poll]) -> None:
    upsert(connection, polls, [{"pool_id": pool_id, **poll._asdict()} for poll in new])


def _polls_in(block: Any, damage: DamageLog) -> list[Poll]:
    try:
        times, milliseconds = unpack_integers(block.data).tolist()
    except DamageError:
        damage.note("the good polls", block.first_time, block.last_time)
        return []
    return [Poll(time, True, each / 1000) for time, each in zip(times, milliseconds, strict=True)]
