"""What format 3 changes in the rows of format 2."""

from collections.abc import Callable, Iterator

from sqlalchemy import Connection, Table, bindparam, exists, func, literal, select, tuple_

from caraway.model.jobs.privacy import without_private
from caraway.model.machines.slots import slot_type
from caraway.model.snapshots import MachineClass, MachineSnapshot, QueueSnapshot
from caraway.store.jobs.packing import pack_machines, pack_queue, unpack_snapshot
from caraway.store.packing import DamageError, is_intact, pack, unpack_ads
from caraway.store.schema import documents, slot_ads
from caraway.store.schema.jobs import history_gaps, machine_snapshots, queue_snapshots
from caraway.store.schema.old_jobs import history_gaps as old_gaps

_SNAPSHOT_LIFETIME = 1800
# These ads have few attributes, and must not hide a snapshot that describes the same machines.
_POOLS_WITH_NO_SNAPSHOT = select(slot_ads.c.pool_id, slot_ads.c.time).where(
    ~exists().where(
        machine_snapshots.c.pool_id == slot_ads.c.pool_id,
        machine_snapshots.c.time.between(slot_ads.c.time - _SNAPSHOT_LIFETIME, slot_ads.c.time),
    )
)
_ROWS_AT_A_TIME = 20


def _add_checksums(connection: Connection) -> None:
    """Formats 1 and 2 kept documents with no checksum."""
    for name in connection.scalars(select(documents.c.name)).all():
        named = documents.c.name == name
        data = connection.execute(select(documents.c.data).where(named)).scalar_one()
        connection.execute(documents.update().where(named).values(data=pack(data, compress=False)))


def _copy_gaps(connection: Connection) -> None:
    """Format 2 did not say why a stretch of a schedd's history was lost."""
    rows = select(old_gaps, literal(""))
    connection.execute(history_gaps.insert().from_select(history_gaps.c.keys(), rows))


def _keep_slot_ads(connection: Connection) -> Iterator[float]:
    """Formats 1 and 2 kept a pool's newest slot ads apart. They become a snapshot of machines."""
    pools = connection.execute(_POOLS_WITH_NO_SNAPSHOT).all()
    for done, (pool_id, time) in enumerate(pools, 1):
        of_pool = select(slot_ads.c.data).where(slot_ads.c.pool_id == pool_id)
        data = _as_snapshot(time, connection.execute(of_pool).scalar_one())
        connection.execute(machine_snapshots.insert().values(pool_id=pool_id, time=time, data=data))
        yield done / len(pools)


def _as_snapshot(time: int, data: bytes) -> bytes:
    try:
        ads = unpack_ads(data)
    except DamageError:
        # It stays damaged, so that whoever reads it is told.
        return data
    slots = tuple(ad | {"Name": str(ad.get("Name", "")), "SlotType": slot_type(ad)} for ad in ads)
    return pack_machines(MachineSnapshot(time, (MachineClass({}, slots),) if slots else ()))


def _drop_private_values(connection: Connection) -> Iterator[float]:
    """Format 2 told what is private by an attribute's name alone."""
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


def _keep_jobs_by_column(connection: Connection) -> Iterator[float]:
    # Only an upgrade pays for loading pyarrow.
    from caraway.store.migrations.jobs import keep_by_column

    return keep_by_column(connection)


STEPS = (_add_checksums, _copy_gaps, _keep_slot_ads, _drop_private_values, _keep_jobs_by_column)
