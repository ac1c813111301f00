"""Jobs, usage and snapshots as checksummed MessagePack. docs/storage.md fixes these layouts."""

from typing import Any, TypeVar

import msgspec
import numpy as np

from caraway.condor.ads.ad import Ad
from caraway.model.jobs.job import Job
from caraway.model.jobs.privacy import without_private
from caraway.model.snapshots import MachineSnapshot, QueueSnapshot
from caraway.model.usage.table import UsageTable
from caraway.model.usage.tally import Integers, Tally
from caraway.store.jobs.accounts import Account, Accounts, record_of, runs_of
from caraway.store.jobs.vocabulary import compress_ad, decompress_ad
from caraway.store.packing import pack, pack_times, storable, unpack, unpack_times

_Snapshot = TypeVar("_Snapshot", QueueSnapshot, MachineSnapshot)

_AD = msgspec.msgpack.Decoder(Ad)
_ACCOUNTS = msgspec.msgpack.Decoder(Accounts)
_ROWS = msgspec.msgpack.Decoder(list[bytes])
_TALLIES = msgspec.msgpack.Decoder(list[tuple[list[str], list[bytes], list[bytes]]])


def account_of(job: Job) -> Account:
    ad = without_private(job.ad)
    return Account(job.record, compress_ad(_encode(ad)), len(ad))


def job_of(accounts: Accounts, with_ad: bool) -> Job:
    ad = _AD.decode(decompress_ad(accounts[0].ad)) if with_ad else {}
    return Job(record_of(accounts), ad, runs_of(accounts))


def pack_accounts(accounts: Accounts) -> bytes:
    return pack(_encode(accounts), compress=False)


def unpack_accounts(blob: bytes) -> Accounts:
    return _ACCOUNTS.decode(unpack(blob))


def pack_numbered(accounts: dict[int, list[Account]]) -> bytes:
    return _encode(accounts)


def unpack_numbered(data: bytes) -> dict[int, list[Account]]:
    return msgspec.msgpack.decode(data, type=dict[int, list[Account]])


def pack_queue(queue: QueueSnapshot) -> bytes:
    groups = tuple(group._replace(ad=without_private(group.ad)) for group in queue.groups)
    return pack(_encode(queue._replace(groups=groups)))


def pack_machines(machines: MachineSnapshot) -> bytes:
    return pack(_encode(machines))


def unpack_snapshot(blob: bytes, form: type[_Snapshot]) -> _Snapshot:
    return msgspec.msgpack.decode(unpack(blob), type=form)


def pack_usage(table: UsageTable) -> bytes:
    return pack(_encode([(t.names, _pack_rows(t.keys), _pack_rows(t.values)) for t in table]))


def unpack_usage(blob: bytes) -> UsageTable:
    tallies = _TALLIES.decode(unpack(blob))
    return UsageTable(*(Tally(n, _unpack_rows(k), _unpack_rows(v)) for n, k, v in tallies))


def pack_integers(rows: Integers) -> bytes:
    return pack(_encode(_pack_rows(rows)), compress=False)


def unpack_integers(blob: bytes) -> Integers:
    return _unpack_rows(_ROWS.decode(unpack(blob)))


def _pack_rows(rows: Integers) -> list[bytes]:
    return [pack_times(row) if len(row) else b"" for row in rows]


def _unpack_rows(blobs: list[bytes]) -> Integers:
    return np.array([unpack_times(blob) if blob else [] for blob in blobs], np.int64)


def _encode(value: object) -> bytes:
    try:
        return msgspec.msgpack.encode(value)
    except (UnicodeEncodeError, OverflowError):
        return msgspec.msgpack.encode(_encodable(msgspec.to_builtins(value, builtin_types=[bytes])))


def _encodable(value: Any) -> Any:
    """MessagePack holds no lone surrogate, and no whole number beyond 64 bits."""
    if isinstance(value, dict):
        return {_encodable(name): _encodable(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [_encodable(member) for member in value]
    if isinstance(value, int) and abs(value) >= 2**63:
        return None
    return storable(value) if isinstance(value, str) else value
