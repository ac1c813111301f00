import struct
import zlib

import numpy as np
import pytest
import zstandard
from hypothesis import example, given
from hypothesis import strategies as st

from caraway.store.packing import DamageError, pack, pack_column, unpack, unpack_column

WHOLE = st.integers(-(2**64), 2**64).map(float)


@given(st.lists(st.floats(), min_size=1) | st.lists(WHOLE, min_size=1))
@example([0.0, -0.0])
@example([-(2.0**63), 2.0**61, -(2.0**63)])
@example([2.0**63])
def test_a_column_comes_back_bit_for_bit(numbers):
    values, back = np.array(numbers), np.empty(len(numbers))
    unpack_column(pack_column(values), back)
    assert back.tobytes() == values.tobytes()


def test_a_chunk_is_laid_out_as_the_manual_says():
    blob = pack_column(np.array([10.0, 13.0, 12.0, 312.0]))
    assert blob[:5] == struct.pack("<BI", 2, zlib.crc32(blob[5:], 2))
    # Steps 3, -1 and 300 exceed the least by 4, 0 and 301, which is 0x012D.
    header = struct.pack("<BBIqq", 0, 2, 4, 10, -1)
    assert zstandard.decompress(blob[5:]) == header + bytes([4, 0, 0x2D]) + bytes([0, 0, 1])


def test_constants_and_clocks_take_a_few_bytes_however_long():
    for column in np.full(4096, 0.1), np.arange(4096) * 5.0 + 1.7e9:
        assert len(pack_column(column)) < 40


@pytest.mark.parametrize("compress", [False, True])
def test_any_flipped_bit_cut_or_zeroing_is_noticed(compress):
    blob = pack(bytes(range(40)), compress)
    flipped = [
        blob[:at] + bytes([blob[at] ^ 1 << bit]) + blob[at + 1 :]
        for at in range(len(blob))
        for bit in range(8)
    ]
    for damaged in [*flipped, *(b for n in range(len(blob)) for b in (blob[:n], bytes(n)))]:
        with pytest.raises(DamageError):
            unpack(damaged)
