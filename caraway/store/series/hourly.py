"""A block's hourly chunk: the counters of a daemon's profile, at the few samples that it needs.

Those are the last of each hour, and the two on either side of a restart or a change of detail.
"""

import struct
from collections.abc import Sequence

import numpy as np

from caraway.model.activities import DETAIL
from caraway.model.metrics.activities import PROFILED
from caraway.model.usage.table import HOUR
from caraway.store.packing import pack, unpack
from caraway.store.series.attributes import Attributes
from caraway.store.series.table import SampleTable

# It is stored among the block's chunks, under this in place of an attribute's number.
HOURLY = -1

_COUNT = struct.Struct("<Q")
# A block that is no more than this many times as long is as well read whole.
_LEAST_SAVING = 16


def pack_hourly(block: SampleTable, attributes: Attributes) -> bytes | None:
    if PROFILED[0] not in block.attributes:
        return None
    samples = block.samples()
    changes = np.diff(samples["StatsLifetime"]) < 0
    for steady in np.isnan(samples["StatsLifetime"]), samples["DaemonStartTime"], samples[DETAIL]:
        changes |= np.diff(np.nan_to_num(steady, nan=-1)) != 0
    kept = np.append(changes | (np.diff(block.times // HOUR) > 0), True) | np.append(True, changes)
    if kept.sum() * _LEAST_SAVING >= len(block):
        return None
    names = [name for name in PROFILED if not np.isnan(samples[name]).all()]
    numbers = [attributes.numbers[name] for name in names]
    cells = np.concatenate([numbers, block.times[kept], *(samples[name][kept] for name in names)])
    return pack(_COUNT.pack(len(names)) + cells.astype("<f8").tobytes())


def unpack_hourly(blob: bytes, attributes: Attributes, wanted: Sequence[str]) -> SampleTable:
    data = unpack(blob)
    [count], cells = _COUNT.unpack_from(data), np.frombuffer(data, "<f8", offset=_COUNT.size)
    rows = cells[count:].reshape(count + 1, -1)
    place = {attributes.names[int(n)]: row for row, n in enumerate(cells[:count].tolist(), 1)}
    names = tuple(name for name in wanted if name in place)
    return SampleTable(rows[0].astype(np.int64), names, rows[[place[name] for name in names]])
