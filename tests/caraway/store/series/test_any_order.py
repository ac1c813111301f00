"""Appends in any order, with seals between them, against a dictionary."""

import itertools
import math

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from caraway.model.records import Batch, PoolInfo, Sample
from caraway.store import Store, Stored, schema
from tests.caraway.store.records import T0, batch, behind_the_store, expected, one, read

VALUES = st.dictionaries(st.sampled_from("ABC"), st.sampled_from([0, 1, -2.5, math.nan]))
TIMES = st.integers(T0, T0 + 40)
APPENDS = st.lists(st.lists(st.tuples(TIMES, VALUES), max_size=14), min_size=2, max_size=8)
POOL_NUMBERS = itertools.count()


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch):
    """So that a few dozen samples cross every boundary."""
    monkeypatch.setattr("caraway.store.memory._BLOCK_SAMPLES", 4)
    monkeypatch.setattr("caraway.store.series.blocks.MAX_BLOCK_SAMPLES", 5)
    monkeypatch.setattr("caraway.store.series.writing.STRAIGHT_TO_BLOCKS", 6)
    monkeypatch.setattr("caraway.store.series.writing.MAX_HEAD_ROWS", 9)
    monkeypatch.setattr("caraway.store.store.SEAL_AT_ROWS", 3)


def _apply(model, samples):
    before = {time: dict(model[time]) for time, _ in samples if time in model}
    for time, values in samples:
        model.setdefault(time, {}).update({a: v for a, v in values.items() if not math.isnan(v)})
    unchanged = sum(model[time] == values for time, values in before.items())
    return Stored(len(dict(samples)) - len(before), len(before) - unchanged, unchanged)


@settings(max_examples=30, suppress_health_check=list(HealthCheck))
@given(APPENDS, st.data())
def test_reads_agree_with_a_dictionary(history, appends, data):
    pool, model = PoolInfo(f"pool {next(POOL_NUMBERS)}", "imported", ""), {}
    for samples in appends:
        stored = history.append([Batch(pool, [Sample("schedd", "submit", *s) for s in samples])])
        counts = _apply(model, samples)
        if isinstance(history, Store):
            assert stored == counts
            if data.draw(st.booleans(), label="seal"):
                history.seal()
        rows = sorted(model.items())
        assert read(history, pool=pool) == rows
        assert history.span(pool.name) == ((min(model), max(model)) if model else None)
        start, end = sorted([data.draw(TIMES), data.draw(TIMES)])
        lead_in = [row for row in rows if row[0] < start][-1:]
        inside = [row for row in rows if start <= row[0] <= end]
        assert read(history, start, end, pool=pool, lead_in=True) == lead_in + inside


@pytest.mark.parametrize("replaced", [T0, T0 + 4, T0 + 5, T0 + 9])
def test_a_sample_at_the_edge_of_a_full_block_is_replaced_in_place(
    store, location, replaced, monkeypatch
):
    monkeypatch.setattr("caraway.store.store.SEAL_AT_ROWS", 1)
    store.append([batch(range(T0, T0 + 10))])
    assert store.append([one(replaced, Count=-1)]) == Stored(replaced=1)
    store.seal()
    wanted = dict(expected(range(T0, T0 + 10)))
    wanted[replaced]["Count"] = -1
    assert read(store) == list(wanted.items())
    with behind_the_store(location) as connection:
        assert [block.samples for block in connection.execute(schema.blocks.select())] == [5, 5]
