"""A series as a whole: its blocks, with the head laid over them."""

from collections.abc import Sequence

from sqlalchemy import Connection, Row, bindparam, select

from caraway.model.samples import Samples
from caraway.model.usage.table import HOUR
from caraway.store import schema
from caraway.store.damage import DamageLog
from caraway.store.schema import EARLIEST_TIME, LATEST_TIME, kinds, pools
from caraway.store.series.attributes import parse_attributes
from caraway.store.series.blocks import (
    attributes_in_blocks,
    block_before,
    merge_into_blocks,
    read_blocks,
    read_hourly,
    span_of_blocks,
    trim_blocks,
)
from caraway.store.series.head import attributes_in_head, delete_head, read_head, summarise_head
from caraway.store.series.identity import Group, Series, series_label
from caraway.store.series.summaries import forget_days
from caraway.store.series.table import SampleTable, overlay

SERIES_IN_POOLS = schema.series.join(kinds, kinds.c.id == schema.series.c.kind_id).join(
    pools, pools.c.id == kinds.c.pool_id
)
# Narrow this to the series wanted, and give its rows to `open_series`.
FIND_SERIES = select(
    schema.series.c.id, pools.c.name, kinds.c.name, schema.series.c.name, kinds.c.attributes
).select_from(SERIES_IN_POOLS)
NAMED_SERIES = FIND_SERIES.where(
    pools.c.name == bindparam("pool"),
    kinds.c.name == bindparam("kind"),
    schema.series.c.name == bindparam("name"),
)

UPDATE_SERIES = schema.series.update().where(schema.series.c.id == bindparam("series"))
_DELETE_SERIES = schema.series.delete().where(schema.series.c.id == bindparam("series"))


def open_series(
    connection: Connection,
    row: Row[int, str, str, str, str],
    damage: DamageLog,
    group: Group | None = None,
) -> Series:
    series_id, pool, kind, name, attributes = row
    label = series_label(pool, kind, name)
    return Series(connection, series_id, label, parse_attributes(attributes), damage, group)


def read_samples(
    series: Series,
    names: Sequence[str],
    start: int | None,
    end: int | None,
    lead_in: bool = False,
    hourly: bool = False,
) -> Samples:
    start, end = schema.between(start, end).values()
    reach = _lead_in_reach(series, start) if lead_in else start
    head = read_head(series, names, reach, end)
    if hourly and names:
        # The head may replace samples of the blocks from its first time on.
        until = min([end - HOUR, *(part.first for part in head)])
        tables = read_hourly(series, names, reach, end, (start + HOUR, until))
    else:
        tables = read_blocks(series, names, reach, end)
    return overlay([*tables, *head], names).between(start, end, lead_in).samples()


def seal(series: Series, *later: SampleTable) -> None:
    """Move the head into blocks, along with any samples that need not pass through it."""
    table = overlay([*read_head(series, None, EARLIEST_TIME, LATEST_TIME), *later])
    if len(table):
        merge_into_blocks(series, table)
    delete_head(series, EARLIEST_TIME, LATEST_TIME)
    series.connection.execute(UPDATE_SERIES, {"series": series.id, "head_rows": 0})


def trim(series: Series, cutoff: int) -> None:
    """Erase the samples before `cutoff`, and the series if that leaves none."""
    trim_blocks(series, cutoff)
    forget_days(series.connection, series.id, EARLIEST_TIME, cutoff - 1)
    delete_head(series, EARLIEST_TIME, cutoff - 1)
    *head_span, head_rows = summarise_head(series, cutoff, LATEST_TIME)
    ends = [time for time in (*head_span, *span_of_blocks(series)) if time is not None]
    if ends:
        changes = {"first_time": min(ends), "last_time": max(ends), "head_rows": head_rows}
        series.connection.execute(UPDATE_SERIES, {"series": series.id, **changes})
    else:
        series.connection.execute(_DELETE_SERIES, {"series": series.id})


def free_unused_attributes(connection: Connection, kind_id: int, damage: DamageLog) -> None:
    """Free the place of each of a kind's attributes that no sample has any more."""
    text = connection.scalar(select(kinds.c.attributes).where(kinds.c.id == kind_id))
    attributes = parse_attributes(text or "[]")
    unused = set(attributes.numbers.values())
    of_kind = select(schema.series.c.id).where(schema.series.c.kind_id == kind_id)
    for series_id in connection.scalars(of_kind).all():
        series = Series(connection, series_id, "", attributes, damage)
        unused -= attributes_in_blocks(series) | attributes_in_head(series)
        if not unused:
            return
    remaining = attributes.without(unused).text
    connection.execute(kinds.update().where(kinds.c.id == kind_id), {"attributes": remaining})


def _lead_in_reach(series: Series, start: int) -> int:
    """A time from which a read is sure to include the last sample before `start`."""
    _, in_head, _ = summarise_head(series, EARLIEST_TIME, start - 1)
    earlier = [in_head, *(block_before(series, start) or ())]
    return max((time for time in earlier if time is not None and time < start), default=start)
