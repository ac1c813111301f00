"""Format 2 told what is private by an attribute's name alone."""

from collections.abc import Callable, Iterator

from sqlalchemy import Connection, Table, bindparam, func, select, tuple_

from caraway.model.jobs.privacy import without_private
from caraway.model.snapshots import MachineClass, MachineSnapshot, QueueSnapshot
from caraway.store.jobs.packing import pack_machines, pack_queue, unpack_snapshot
from caraway.store.packing import is_intact
from caraway.store.schema.jobs import machine_snapshots, queue_snapshots

_ROWS_AT_A_TIME = 20


def drop_from_snapshots(connection: Connection) -> Iterator[float]:
    if connection.dialect.name == "sqlite":
        # A row that is rewritten would otherwise linger in the free part of its page.
        connection.exec_driver_sql("PRAGMA secure_delete = FAST").all()
    yield from (done / 2 for done in _rewrite(connection, queue_snapshots, _safe_queue))
    yield from ((1 + done) / 2 for done in _rewrite(connection, machine_snapshots, _safe_machines))


def _rewrite(
    connection: Connection, table: Table, safe: Callable[[bytes], bytes]
) -> Iterator[float]:
    keys = list(table.primary_key)
    total, done = connection.execute(select(func.count()).select_from(table)).scalar_one(), 0
    ordered = wanted = select(*keys, table.c.data).order_by(*keys).limit(_ROWS_AT_A_TIME)
    update = table.update().where(*(key == bindparam(f"key_{n}") for n, key in enumerate(keys)))
    while rows := connection.execute(wanted).all():
        for *key, old in rows:
            if is_intact(old) and (new := safe(old)) != old:
                connection.execute(
                    update, {f"key_{n}": k for n, k in enumerate(key)} | {"data": new}
                )
        wanted, done = ordered.where(tuple_(*keys) > tuple(rows[-1][:-1])), done + len(rows)
        yield done / total


def _safe_queue(blob: bytes) -> bytes:
    return pack_queue(unpack_snapshot(blob, QueueSnapshot))


def _safe_machines(blob: bytes) -> bytes:
    machines = unpack_snapshot(blob, MachineSnapshot)
    omitted, classes = set(machines.omitted), []
    for shared, slots in machines.classes:
        safe = [without_private(ad) for ad in (shared, *slots)]
        for ad, kept in zip((shared, *slots), safe, strict=True):
            omitted.update(map(str.lower, ad.keys() - kept.keys()))
        classes.append(MachineClass(safe[0], tuple(safe[1:])))
    return pack_machines(machines._replace(classes=tuple(classes), omitted=tuple(sorted(omitted))))
