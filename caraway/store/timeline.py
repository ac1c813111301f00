"""The stored part of a pool's timeline, and the record of who did what."""

import logging

from sqlalchemy import bindparam, select

from caraway.model.records import TimelineEntry
from caraway.store.pools import write_entries
from caraway.store.schema import POOL_ID, pools, timeline
from caraway.store.store import Store

_OF_POOL = timeline.c.pool_id == POOL_ID
_ENTRIES = select(*timeline.c[TimelineEntry._fields]).where(
    _OF_POOL, timeline.c.time.between(bindparam("start"), bindparam("end"))
)
_NOT_OF_MACHINES = _ENTRIES.where(timeline.c.kind != "machine")
_NEWEST_OF_MACHINES = (
    _ENTRIES.where(timeline.c.kind == "machine")
    .order_by(timeline.c.time.desc())
    .limit(bindparam("most"))
)

log = logging.getLogger(__name__)


def stored_entries(
    store: Store, pool: str, start: int, end: int, most_of_machines: int | None
) -> list[TimelineEntry]:
    where = {"pool": pool, "start": start, "end": end}
    if most_of_machines is None:
        rows = store.rows(_ENTRIES, **where)
    else:
        of_machines = store.rows(_NEWEST_OF_MACHINES, most=most_of_machines, **where)
        rows = [*store.rows(_NOT_OF_MACHINES, **where), *of_machines]
    return [TimelineEntry(*row) for row in rows]


def record_action(
    store: Store, author: str, action: str, detail: str, time: float, pool: str | None = None
) -> None:
    """Put who did what in the log and on the timeline. Call it once the thing is done.

    `action` is a word such as "edit", "silence" or "import". What concerns no one pool goes on
    the timeline of every live pool, or of every pool if none is live.
    """
    log.info("%s by %r%s: %r", action, author, f" in {pool}" if pool else "", detail)
    entry = TimelineEntry("pool", "", int(time), action, detail, author)
    with store.writing() as connection:
        known = connection.execute(select(*pools.c["id", "name", "origin"])).all()
        if pool is None:
            concerned = [each for each in known if each.origin == "live"] or list(known)
        else:
            concerned = [each for each in known if each.name == pool]
        for each in concerned:
            write_entries(connection, each.id, [entry])


def remove_entry(store: Store, pool: str, entry: TimelineEntry) -> None:
    is_same = (timeline.c[key] == value for key, value in entry._asdict().items())
    with store.writing() as connection:
        connection.execute(timeline.delete().where(_OF_POOL, *is_same), {"pool": pool})
