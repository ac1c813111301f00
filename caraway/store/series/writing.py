"""Adding samples to the series of one kind: few go to the head, many straight into blocks."""

from collections import Counter
from itertools import chain
from typing import Any

import numpy as np
from sqlalchemy import Connection, bindparam, select

from caraway.limits import MAX_STORED_ATTRIBUTES, MAX_STORED_NAMES
from caraway.model.usage.table import DAY
from caraway.store import schema
from caraway.store.backends.database import next_id, upsert
from caraway.store.changes import Excess
from caraway.store.damage import DamageLog
from caraway.store.schema import kinds
from caraway.store.series.attributes import attributes_past_limit, parse_attributes
from caraway.store.series.blocks import read_block_times, read_blocks
from caraway.store.series.head import head_rows, read_head
from caraway.store.series.identity import Series, series_label
from caraway.store.series.merged import seal
from caraway.store.series.summaries import forget_days
from caraway.store.series.table import SampleTable, overlay

# From this many samples of one series, an append skips the head.
STRAIGHT_TO_BLOCKS = 32
# Store.seal() normally empties a head long before this. An append does it otherwise.
MAX_HEAD_ROWS = 512

_KIND = select(kinds.c.id, kinds.c.attributes).where(
    kinds.c.pool_id == bindparam("pool"), kinds.c.name == bindparam("kind")
)
_SERIES = select(schema.series).where(schema.series.c.kind_id == bindparam("kind"))


class SampleWriter:
    """Writes within one transaction, and counts the samples by what became of them."""

    def __init__(self, connection: Connection, damage: DamageLog) -> None:
        self._connection = connection
        self._damage = damage
        self.counts: Counter[str] = Counter()

    def write(
        self, pool_id: int, pool: str, kind: str, tables: dict[str, SampleTable], excess: Excess
    ) -> None:
        found = self._connection.execute(_KIND, {"pool": pool_id, "kind": kind}).first()
        kind_id, text = found or (next_id(self._connection, kinds), "[]")
        rows, surplus_names = self._series_rows(kind_id, tables)
        excess.leave_out_past_limit(kind, "name", surplus_names, MAX_STORED_NAMES)

        known = parse_attributes(text)
        offered = chain.from_iterable(dict.fromkeys(tables[name].attributes for name in rows))
        added = [name for name in dict.fromkeys(offered) if name not in known.numbers]
        surplus = attributes_past_limit(kind, known.numbers, added)
        excess.leave_out_past_limit(kind, "attribute", surplus, MAX_STORED_ATTRIBUTES)
        left_out = set(surplus)
        attributes = known.including(name for name in added if name not in left_out)
        if found is None or attributes is not known:
            row = {"id": kind_id, "pool_id": pool_id, "name": kind, "attributes": attributes.text}
            upsert(self._connection, kinds, [row])

        for_head = []
        for name, row in rows.items():
            label = series_label(pool, kind, name)
            series = Series(self._connection, row["id"], label, attributes, self._damage)
            table = tables[name].without(left_out) if left_out else tables[name]
            for_head += self._write_series(series, row, table)
        upsert(self._connection, schema.head, for_head)
        upsert(self._connection, schema.series, list(rows.values()))

    def _series_rows(
        self, kind_id: int, tables: dict[str, SampleTable]
    ) -> tuple[dict[str, dict[str, Any]], list[str]]:
        """The row of each series to be written, and the new names for which there is no room."""
        known = self._connection.execute(_SERIES, {"kind": kind_id}).all()
        rows = {row.name: row._asdict() for row in known if row.name in tables}
        added = [name for name in tables if name not in rows]
        room = max(MAX_STORED_NAMES - len(known), 0)
        if added:
            empty = {"first_time": schema.LATEST_TIME, "last_time": -1, "head_rows": 0}
            first_id = next_id(self._connection, schema.series)
            for series_id, name in enumerate(added[:room], first_id):
                rows[name] = {"id": series_id, "kind_id": kind_id, "name": name, **empty}
        return rows, added[room:]

    def _write_series(
        self, series: Series, row: dict[str, Any], table: SampleTable
    ) -> list[dict[str, Any]]:
        """Bring `row` up to date, and return what is left to be put in the head."""
        if table.first > row["last_time"] or table.last < row["first_time"]:
            self.counts["new"] += len(table)
        else:
            table = self._what_changes(series, table)
            if not len(table):
                return []
        # Only days that were over by the series' last sample have summaries.
        if table.first < row["last_time"] // DAY * DAY:
            forget_days(series.connection, series.id, table.first, table.last)
        row["first_time"] = min(row["first_time"], table.first)
        row["last_time"] = max(row["last_time"], table.last)
        # A replaced row is counted twice, which only brings the seal forward.
        row["head_rows"] += len(table)
        if len(table) < STRAIGHT_TO_BLOCKS and row["head_rows"] <= MAX_HEAD_ROWS:
            return head_rows(series, table)
        seal(series, table)
        row["head_rows"] = 0
        return []

    def _what_changes(self, series: Series, table: SampleTable) -> SampleTable:
        """The samples that are new or differ, each completed from the one it replaces."""
        old = _stored_at_times_of(series, table)
        merged = overlay([old, table])
        existed = np.isin(merged.times, old.times)
        before, after = overlay([old], merged.attributes).values, merged.values[:, existed]
        differs = ((before != after) & ~np.isnan(after)).any(axis=0)
        replaced = int(differs.sum())
        self.counts.update(
            new=len(table) - len(old), replaced=replaced, unchanged=len(old) - replaced
        )
        changes = ~existed
        changes[existed] = differs
        return merged.take(changes)


def _stored_at_times_of(series: Series, table: SampleTable) -> SampleTable:
    """Reads a block at a time, and only those that share a time with the table."""
    found = []
    for times in read_block_times(series, table.first, table.last):
        shared = np.isin(times, table.times)
        if shared.any():
            first = int(times[0])
            found += [block.take(shared) for block in read_blocks(series, None, first, first)]
    head = read_head(series, None, table.first, table.last)
    return overlay([*found, *(part.take(np.isin(part.times, table.times)) for part in head)])
