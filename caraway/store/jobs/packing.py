"""Usage and snapshots as checksummed MessagePack. docs/formats.md fixes these layouts."""

from collections.abc import Callable
from itertools import compress
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np

from caraway.condor.ads.ad import Ad, Value
from caraway.model.jobs.privacy import without_private
from caraway.model.machines.slots import machine_name
from caraway.model.representable import to_msgpack
from caraway.model.snapshots import MachineClass, MachineSnapshot, QueueGroup, QueueSnapshot
from caraway.model.usage.table import UsageTable
from caraway.model.usage.tally import Integers, Tally
from caraway.store.packing import pack, pack_times, storable, unpack, unpack_times

MAX_INDEXED_CHARACTERS = 400

_Snapshot = TypeVar("_Snapshot", QueueSnapshot, MachineSnapshot)


class _PackedMachines(NamedTuple):
    """A MachineSnapshot whose ads have yet to be decoded."""

    time: int
    classes: list[tuple[msgspec.Raw, list[msgspec.Raw]]]
    omitted: tuple[str, ...] = ()
    caps: tuple[tuple[str, float], ...] = ()


class _Names(msgspec.Struct):
    Machine: Value = None
    Name: Value = None


_PACKED_MACHINES, _NAMES = msgspec.msgpack.Decoder(_PackedMachines), msgspec.msgpack.Decoder(_Names)
_AD = msgspec.msgpack.Decoder(Ad)
_ROWS = msgspec.msgpack.Decoder(list[bytes])
_TALLIES = msgspec.msgpack.Decoder(list[tuple[list[str], list[bytes], list[bytes]]])


def pack_queue(queue: QueueSnapshot) -> bytes:
    return pack(to_msgpack(queue._replace(groups=tuple(map(_safe_group, queue.groups)))))


def pack_machines(machines: MachineSnapshot) -> bytes:
    return pack(to_msgpack(machines))


def unpack_snapshot(blob: bytes, form: type[_Snapshot]) -> _Snapshot:
    return decode_snapshot(unpack(blob), form)


def decode_snapshot(data: bytes, form: type[_Snapshot]) -> _Snapshot:
    return msgspec.msgpack.decode(data, type=form)


def decode_machines(data: bytes, wanted: Callable[[str], bool]) -> MachineSnapshot:
    """With only the slots of the wanted machines. Of the others, only names are read."""
    snapshot, classes = _PACKED_MACHINES.decode(data), []
    for shared, packed in snapshot.classes:
        named = (msgspec.structs.asdict(_NAMES.decode(slot)) for slot in packed)
        kept = compress(packed, (wanted(machine_name(names)) for names in named))
        if slots := tuple(map(_AD.decode, kept)):
            classes.append(MachineClass(_AD.decode(shared), slots))
    return MachineSnapshot(snapshot.time, tuple(classes), snapshot.omitted, snapshot.caps)


def pack_usage(table: UsageTable) -> bytes:
    return pack(
        to_msgpack([(t.names, _pack_rows(t.keys), _pack_rows(t.values)) for t in table[:2]])
    )


def unpack_usage(blob: bytes) -> UsageTable:
    tallies = _TALLIES.decode(unpack(blob))
    sums, waits = (Tally(n, _unpack_rows(k), _unpack_rows(v)) for n, k, v in tallies)
    return UsageTable(sums, waits)


def pack_integers(rows: Integers) -> bytes:
    return pack(to_msgpack(_pack_rows(rows)), compress=False)


def unpack_integers(blob: bytes) -> Integers:
    return _unpack_rows(_ROWS.decode(unpack(blob)))


def indexed(name: str) -> str:
    """PostgreSQL cannot index long text, so a name is found by its first characters."""
    return storable(name[:MAX_INDEXED_CHARACTERS])


def _safe_group(group: QueueGroup) -> QueueGroup:
    ad = without_private(group.ad)
    if dropped := group.ad.keys() - ad.keys():
        group = group._replace(omitted=tuple(sorted({*group.omitted, *map(str.lower, dropped)})))
    return group._replace(ad=ad)


def _pack_rows(rows: Integers) -> list[bytes]:
    return [pack_times(row) if len(row) else b"" for row in rows]


def _unpack_rows(blobs: list[bytes]) -> Integers:
    return np.array([unpack_times(blob) if blob else [] for blob in blobs], np.int64)
