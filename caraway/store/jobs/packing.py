"""Usage and snapshots as checksummed MessagePack. docs/formats.md fixes these layouts."""

from typing import TypeVar

import msgspec
import numpy as np

from caraway.model.jobs.privacy import without_private
from caraway.model.representable import to_msgpack
from caraway.model.snapshots import MachineSnapshot, QueueGroup, QueueSnapshot
from caraway.model.usage.table import UsageTable
from caraway.model.usage.tally import Integers, Tally
from caraway.store.packing import pack, pack_times, storable, unpack, unpack_times

MAX_INDEXED_CHARACTERS = 400

_Snapshot = TypeVar("_Snapshot", QueueSnapshot, MachineSnapshot)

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
