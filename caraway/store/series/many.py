"""A range of thousands of series, with a few statements for each hundred of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any

from sqlalchemy import BigInteger, Executable, Integer, bindparam, select

from caraway.store.packing import unpack_times
from caraway.store.schema import blocks, chunks, head
from caraway.store.series.blocks import unpack_blocks
from caraway.store.series.head import unpack_head
from caraway.store.series.identity import Series
from caraway.store.series.table import SampleTable, overlay

SERIES_AT_A_TIME = 100

_IDS = bindparam("ids", type_=Integer, expanding=True)
_START, _END = bindparam("start", type_=BigInteger), bindparam("end", type_=BigInteger)
_IN_RANGE = (
    blocks.c.series_id.in_(_IDS) & (blocks.c.last_time >= _START) & (blocks.c.first_time <= _END)
)
_BLOCKS = (
    select(*blocks.c["first_time", "last_time", "samples", "times", "series_id"])
    .where(_IN_RANGE)
    .order_by(blocks.c.series_id, blocks.c.first_time)
)
_CHUNKS = (
    select(*chunks.c["first_time", "attribute", "data", "series_id"])
    .join(blocks, blocks.c.series_id == chunks.c.series_id)
    .where(blocks.c.first_time == chunks.c.first_time, _IN_RANGE)
    .where(chunks.c.attribute.in_(bindparam("numbers", expanding=True)))
)
_HEADS = (
    select(*head.c["time", "data", "series_id"])
    .where(head.c.series_id.in_(_IDS), head.c.time.between(_START, _END))
    .order_by(head.c.series_id, head.c.time)
)


def read_many(
    many: Sequence[Series], names: Sequence[str], start: int, end: int
) -> Iterator[SampleTable]:
    """What `read_samples` gives for each. They are of one kind, and of one transaction."""
    numbers = many[0].numbers(names)
    wanted = {"ids": [series.id for series in many], "numbers": numbers, "start": start, "end": end}

    def by_series(statement: Executable) -> defaultdict[int, list[Any]]:
        found: defaultdict[int, list[Any]] = defaultdict(list)
        rows = many[0].connection.execute(statement, wanted).all()
        for series_id, own in groupby(rows, itemgetter(-1)):
            found[series_id] += own
        return found

    bounds, stored, heads = map(by_series, (_BLOCKS, _CHUNKS, _HEADS))
    # Names that are published together have the same times.
    times_of = cache(unpack_times)
    for series in many:
        tables = unpack_blocks(series, bounds[series.id], stored[series.id], times_of)
        recent = unpack_head(series, names, heads[series.id])
        yield overlay([*tables, *recent], names).between(start, end)
