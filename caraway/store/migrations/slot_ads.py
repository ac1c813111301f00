"""Formats 1 and 2 kept a pool's newest slot ads apart. They become a snapshot of its machines."""

from collections.abc import Iterator

from sqlalchemy import Connection, exists, select

from caraway.model.machines.slots import slot_type
from caraway.model.snapshots import MachineClass, MachineSnapshot
from caraway.store.jobs.packing import pack_machines
from caraway.store.packing import DamageError, unpack_ads
from caraway.store.schema import slot_ads
from caraway.store.schema.jobs import machine_snapshots

_SNAPSHOT_LIFETIME = 1800
# These ads have few attributes, and must not hide a snapshot that describes the same machines.
_POOLS_WITH_NO_SNAPSHOT = select(slot_ads.c.pool_id, slot_ads.c.time).where(
    ~exists().where(
        machine_snapshots.c.pool_id == slot_ads.c.pool_id,
        machine_snapshots.c.time.between(slot_ads.c.time - _SNAPSHOT_LIFETIME, slot_ads.c.time),
    )
)


def keep_as_snapshots(connection: Connection) -> Iterator[float]:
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
