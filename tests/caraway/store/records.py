"""Small batches, and reads as plain data."""

import math
from contextlib import contextmanager

from sqlalchemy import Engine, create_engine, event

from caraway.model.records import Batch, PoolInfo, Sample

LIVE = PoolInfo("cm.example.org", "live", "Campus pool")
IMPORTED = PoolInfo("saved", "imported", "Saved ads")
T0 = 1_767_225_600
HOUR, DAY = 3600, 86_400


def values_at(time):
    return {"Count": time - T0, "Real": time / 7}


def batch(times, pool=LIVE, name="submit", values=values_at):
    return Batch(pool, [Sample("schedd", name, time, values(time)) for time in times])


def one(time, pool=LIVE, **values):
    return Batch(pool, [Sample("schedd", "submit", time, values)])


def read(history, start=None, end=None, *, pool=LIVE, name="submit", lead_in=False):
    """[(time, {attribute: value})] with gaps left out."""
    attributes = history.attributes(pool.name, "schedd")
    frame = history.read(pool.name, "schedd", name, attributes, start, end, lead_in=lead_in).frame()
    rows = zip(frame.index.astype("int64"), frame.to_numpy().tolist(), strict=True)
    return [
        (time, {a: v for a, v in zip(attributes, row, strict=True) if not math.isnan(v)})
        for time, row in rows
    ]


def expected(times):
    return [(time, values_at(time)) for time in times]


@contextmanager
def behind_the_store(location):
    """A connection for looking at the tables, or damaging them."""
    if "://" in location:
        engine = create_engine(location.replace("postgresql", "postgresql+psycopg", 1))
    else:
        engine = create_engine(f"sqlite:///{location}/history.sqlite")
    try:
        with engine.begin() as connection:
            yield connection
    finally:
        engine.dispose()


@contextmanager
def counting_steps():
    """A list that grows with each instruction of SQLite's, which no load on the machine moves."""
    steps = []

    def count(connection):
        connection.connection.driver_connection.set_progress_handler(lambda: steps.append(1), 1)

    event.listen(Engine, "begin", count)
    try:
        yield steps
    finally:
        event.remove(Engine, "begin", count)
