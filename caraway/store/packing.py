"""Numbers and ads as compact, checksummed bytes. docs/storage.md fixes these layouts."""

import json
import struct
import threading
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import zstandard

from caraway.condor.ads.ad import Ad, Expression
from caraway.model.samples import Times, Values
from caraway.store.series.table import SampleTable

# Neither is 0, so that a stretch of zeros on a bad disk cannot pass for a record.
_PLAIN, _ZSTANDARD = 1, 2
_ENVELOPE = struct.Struct("<BI")  # compression, and a CRC-32 of the body that starts from it
_COLUMN = struct.Struct("<BBIqq")  # number type, bytes per step, count, first number, least step
_WHOLE, _REAL = 0, 1
# No attribute has an empty name, so this key tells an expression from an ad.
_EXPRESSION_KEY = ""


class DamageError(Exception):
    """The bytes are not the ones that were written."""


class _Codecs(threading.local):
    """A zstandard context is costly to make and cannot be shared between threads."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=1)
        self.decompressor = zstandard.ZstdDecompressor()


_codecs = _Codecs()


def pack(data: bytes, compress: bool = True) -> bytes:
    body = _codecs.compressor.compress(data) if compress else data
    compression = _ZSTANDARD if compress else _PLAIN
    return _ENVELOPE.pack(compression, zlib.crc32(body, compression)) + body


def unpack(blob: bytes) -> bytes:
    if len(blob) < _ENVELOPE.size:
        raise DamageError
    compression, checksum = _ENVELOPE.unpack_from(blob)
    body = blob[_ENVELOPE.size :]
    if compression not in (_PLAIN, _ZSTANDARD) or zlib.crc32(body, compression) != checksum:
        raise DamageError
    return body if compression == _PLAIN else _codecs.decompressor.decompress(body)


def pack_times(times: Times) -> bytes:
    return _pack_steps(_WHOLE, times)


def unpack_times(blob: bytes) -> Times:
    return _unpack_steps(blob)[1]


def pack_column(values: Values) -> bytes:
    """Exact to the bit: a column that is not all whole numbers is kept as its bit patterns."""
    bits = values.view(np.int64)
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int64)
    if (whole.astype(np.float64).view(np.int64) == bits).all() and whole.max() < 2**62:
        return _pack_steps(_WHOLE, whole)
    return _pack_steps(_REAL, bits)


def pack_columns(table: SampleTable) -> dict[str, bytes]:
    """A chunk for each attribute that has any value."""
    known = np.flatnonzero(~np.isnan(table.values).all(axis=1))
    return {table.attributes[index]: pack_column(table.values[index]) for index in known}


def unpack_column(blob: bytes, into: Values) -> None:
    number_type, numbers = _unpack_steps(blob)
    if len(numbers) != len(into):
        raise DamageError
    into[:] = numbers if number_type == _WHOLE else numbers.view(np.float64)


def pack_ads(ads: Sequence[Ad]) -> bytes:
    text = json.dumps(ads, separators=(",", ":"), check_circular=False, default=_from_expression)
    return pack(text.encode())


def unpack_ads(blob: bytes) -> list[Ad]:
    ads: list[Ad] = json.loads(unpack(blob), object_hook=_to_expression)
    return ads


def _from_expression(expression: Expression) -> dict[str, str]:
    return {_EXPRESSION_KEY: expression.text}


def _to_expression(members: dict[str, Any]) -> object:
    return Expression(members[_EXPRESSION_KEY]) if _EXPRESSION_KEY in members else members


def _pack_steps(number_type: int, numbers: Times) -> bytes:
    """Keep each step's excess over the least step, byte plane by byte plane.

    A constant or a clock then needs no bytes and a counter one plane. Overflow wraps around,
    and wraps back on reading.
    """
    steps = numbers[1:] - numbers[:-1]
    least, greatest = (int(steps.min()), int(steps.max())) if len(steps) else (0, 0)
    width = ((greatest - least).bit_length() + 7) // 8
    excess = (steps - least).astype("<i8", copy=False)
    planes = excess.view(np.uint8).reshape(-1, 8)[:, :width].T
    header = _COLUMN.pack(number_type, width, len(numbers), int(numbers[0]), least)
    return pack(header + planes.tobytes())


def _unpack_steps(blob: bytes) -> tuple[int, Times]:
    data = unpack(blob)
    number_type, width, count, first, least = _COLUMN.unpack_from(data)
    planes = np.frombuffer(data, np.uint8, offset=_COLUMN.size).reshape(width, count - 1)
    numbers = np.zeros(count, "<i8")
    step_bytes = numbers.view(np.uint8).reshape(count, 8)[1:]
    for index, plane in enumerate(planes):
        step_bytes[:, index] = plane
    numbers += least
    numbers[0] = first
    return number_type, numbers.cumsum()
