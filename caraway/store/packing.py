"""Numbers and ads as compact, checksummed bytes. docs/formats.md fixes these layouts."""

import json
import struct
import threading
import zlib
from collections.abc import Sequence
from typing import Any, cast

import msgspec
import numpy as np
import zstandard
from numpy.typing import NDArray

from caraway.condor.ads.ad import Ad, Expression
from caraway.model.samples import Times, Values
from caraway.store.series.table import SampleTable

# The CSV form has a year of four digits.
EARLIEST_TIME, LATEST_TIME = 0, 253_402_300_799

# None is 0, so that a stretch of zeros on a bad disk cannot pass for a record.
_COMPRESSIONS = _PLAIN, _ZSTANDARD, _DIFFERENCE = 1, 2, 3
_BASE = struct.Struct("<q")  # the time of the record that a difference refers to
_ENVELOPE = struct.Struct("<BI")  # compression, and a CRC-32 of the body that starts from it
_COLUMN = struct.Struct("<BBIqq")  # number type, bytes per step, count, first number, least step
_WHOLE, _REAL = 0, 1
# No attribute has an empty name, so this key tells an expression from an ad.
_EXPRESSION_KEY = ""
_EXPRESSION_START = b'{"":'
# In a plane of small steps most repeats are chance, and cost more to refer to than to spell out.
_FOR_PLANES = zstandard.ZstdCompressionParameters(
    strategy=zstandard.STRATEGY_FAST, min_match=7, hash_log=7, window_log=16
)
# A plane this long is worth a code table of its own.
_LONG_PLANE = 256


class DamageError(Exception):
    """The bytes are not the ones that were written."""


class _Codecs(threading.local):
    """A zstandard context is costly to make and cannot be shared between threads."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=1)
        self.plane_compressor = zstandard.ZstdCompressor(compression_params=_FOR_PLANES)
        self.decompressor = zstandard.ZstdDecompressor()


_codecs = _Codecs()


def storable(text: str) -> str:
    """PostgreSQL holds no NUL, and neither database a lone surrogate."""
    return text.replace("\0", "?").encode(errors="replace").decode()


def pack(data: bytes, compress: bool = True) -> bytes:
    if compress:
        return _envelop(_ZSTANDARD, _codecs.compressor.compress(data))
    return _envelop(_PLAIN, data)


def is_intact(blob: bytes) -> bool:
    if len(blob) < _ENVELOPE.size:
        return False
    compression, checksum = _ENVELOPE.unpack_from(blob)
    body = memoryview(blob)[_ENVELOPE.size :]
    return compression in _COMPRESSIONS and zlib.crc32(body, compression) == checksum


def unpack(blob: bytes, base: bytes = b"") -> bytes:
    if not is_intact(blob):
        raise DamageError
    body = blob[_ENVELOPE.size :]
    if blob[0] != _DIFFERENCE:
        return body if blob[0] == _PLAIN else _codecs.decompressor.decompress(body)
    try:
        return zstandard.ZstdDecompressor(_as_dictionary(base)).decompress(body[_BASE.size :])
    except zstandard.ZstdError:
        raise DamageError from None


def unpack_alike(blobs: Sequence[bytes]) -> NDArray[np.uint8] | None:
    """A row for each, all at once. None unless they are intact, uncompressed and equally long."""
    if len(set(map(len, blobs))) != 1:
        return None
    rows = byte_rows(blobs)
    envelopes = [_ENVELOPE.pack(_PLAIN, zlib.crc32(b[_ENVELOPE.size :], _PLAIN)) for b in blobs]
    is_sound = b"".join(envelopes) == rows[:, : _ENVELOPE.size].tobytes()
    return rows[:, _ENVELOPE.size :] if is_sound else None


def byte_rows(parts: Sequence[bytes]) -> NDArray[np.uint8]:
    return np.frombuffer(b"".join(parts), np.uint8).reshape(len(parts), len(parts[0]))


def pack_difference(data: bytes, base: bytes, base_time: int) -> bytes:
    """The window and the tables must reach over all of the base, which may be tens of megabytes."""
    bits = max((len(data) + len(base)).bit_length(), 12)
    table = min(bits - 2, 24)
    parameters = zstandard.ZstdCompressionParameters.from_level(
        6, window_log=min(bits, 27), hash_log=table, chain_log=table, write_checksum=True
    )
    coder = zstandard.ZstdCompressor(dict_data=_as_dictionary(base), compression_params=parameters)
    return _envelop(_DIFFERENCE, _BASE.pack(base_time) + coder.compress(data))


def base_of(blob: bytes) -> int | None:
    """The time of the record that a difference refers to. None for one that is whole."""
    if not is_intact(blob):
        raise DamageError
    return _BASE.unpack_from(blob, _ENVELOPE.size)[0] if blob[0] == _DIFFERENCE else None


def _as_dictionary(base: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(base, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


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


def pack_floats(values: Values) -> bytes:
    """Byte plane by byte plane, which suits numbers that do not follow from one another."""
    return _pack_planes(b"", values.astype("<f8").view(np.uint8).reshape(-1, 8).T)


def unpack_floats(blob: bytes) -> Values:
    planes = np.frombuffer(unpack(blob), np.uint8).reshape(8, -1)
    return np.column_stack(list(planes)).view("<f8").ravel()


def pack_ads(ads: Sequence[Ad]) -> bytes:
    text = json.dumps(ads, separators=(",", ":"), check_circular=False, default=_from_expression)
    return pack(text.encode())


def unpack_ads(blob: bytes) -> list[Ad]:
    text = unpack(blob)
    ads: list[dict[str, Any]]
    try:
        ads = msgspec.json.decode(text)
    except msgspec.DecodeError:
        # Only the slower reader takes Infinity, NaN and a lone surrogate.
        ads = json.loads(text)
    if _EXPRESSION_START in text:
        for ad in ads:
            ad |= {k: Expression(v[_EXPRESSION_KEY]) for k, v in ad.items() if type(v) is dict}
    return cast(list[Ad], ads)


def _from_expression(expression: Expression) -> dict[str, str]:
    return {_EXPRESSION_KEY: expression.text}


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
    return _pack_planes(header, planes)


def _pack_planes(header: bytes, planes: NDArray[np.uint8]) -> bytes:
    compressor = _codecs.plane_compressor
    if len(planes) < 2 or planes.shape[1] < _LONG_PLANE:
        return _envelop(_ZSTANDARD, compressor.compress(header + planes.tobytes()))
    frame = compressor.compressobj(len(header) + planes.size)
    parts = [frame.compress(header)]
    for plane in planes:
        parts += [frame.compress(plane.tobytes()), frame.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)]
    return _envelop(_ZSTANDARD, b"".join([*parts, frame.flush()]))


def _envelop(compression: int, body: bytes) -> bytes:
    return _ENVELOPE.pack(compression, zlib.crc32(body, compression)) + body


def _unpack_steps(blob: bytes) -> tuple[int, Times]:
    data = unpack(blob)
    number_type, width, count, first, least = _COLUMN.unpack_from(data)
    if not width and not least:
        return number_type, np.full(count, first, "<i8")
    planes = np.frombuffer(data, np.uint8, offset=_COLUMN.size).reshape(width, count - 1)
    numbers = np.zeros(count, "<i8")
    if width:
        numbers[1:] = planes[0]
    step_bytes = numbers.view(np.uint8).reshape(count, 8)[1:]
    for index in range(1, width):
        step_bytes[:, index] = planes[index]
    numbers += least
    numbers[0] = first
    return number_type, numbers.cumsum(out=numbers)
