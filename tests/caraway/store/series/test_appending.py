import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from sqlalchemy import func, select

from caraway.errors import InputError
from caraway.limits import MAX_STORED_ATTRIBUTES
from caraway.model.records import Batch, Event
from caraway.store import Store, Stored, schema
from caraway.store.staging import staged
from tests.caraway.store.records import (
    IMPORTED,
    LIVE,
    T0,
    batch,
    behind_the_store,
    expected,
    one,
    read,
)


def _shape(location):
    """The number of head rows, and the length of each block."""
    with behind_the_store(location) as connection:
        lengths = select(schema.blocks.c.samples).order_by(schema.blocks.c.first_time)
        head_rows = connection.scalar(select(func.count()).select_from(schema.head))
        return head_rows, connection.scalars(lengths).all()


def test_a_back_fill_skips_the_head_and_a_seal_tops_up_the_last_block(store, location):
    store.append([batch(range(T0, T0 + 4000))])
    assert _shape(location) == (0, [4000])
    for start in range(T0 + 4000, T0 + 4150, 30):
        assert store.seal() is False
        store.append([batch(range(start, start + 30))])
    assert _shape(location) == (150, [4000])
    store.seal()
    assert _shape(location) == (0, [4096, 54])
    assert read(store) == expected(range(T0, T0 + 4150))


def test_the_head_is_bounded_even_if_nothing_seals_it(store, location):
    for start in range(T0, T0 + 600, 30):
        store.append([batch(range(start, start + 30))])
    assert _shape(location) == (60, [540])


def test_a_seal_stops_when_its_time_is_up_and_says_so(store, location, monkeypatch):
    monkeypatch.setattr("caraway.store.store.SEAL_AT_ROWS", 1)
    monkeypatch.setattr("caraway.store.store.MAX_UPKEEP_SECONDS", -1)
    monkeypatch.setattr("caraway.store.store.REST_SECONDS", 0)
    store.append([batch([T0], name="a"), batch([T0], name="b")])
    assert store.seal() is True
    assert _shape(location) == (1, [1])
    assert [store.seal(), store.seal()] == [True, False]


def test_repeating_an_append_changes_nothing(store):
    samples = batch(range(T0, T0 + 5000), IMPORTED)
    assert store.append([samples]) == Stored(new=5000)
    assert store.append([samples]) == Stored(unchanged=5000)
    again = [one(T0, IMPORTED, Count=0), one(T0 + 1, IMPORTED, Count=7)]
    assert store.append(again) == Stored(replaced=1, unchanged=1)


def test_an_import_that_fails_late_stores_nothing(store, monkeypatch):
    monkeypatch.setattr("caraway.store.staging.MAX_STAGED_BYTES", 1000)

    def batches():
        yield from (batch(range(start, start + 100), IMPORTED) for start in (T0, T0 + 100))
        raise InputError("saved.ads:9000: cut off")

    with pytest.raises(InputError, match="cut off"):
        store.append(batches())
    assert store.pools() == []


def test_the_sampler_writes_while_an_import_is_being_parsed(store, location, monkeypatch):
    monkeypatch.setattr("caraway.store.staging.MAX_STAGED_BYTES", 1000)

    def batches(sampler):
        for step in range(3):
            yield batch(range(T0 + 100 * step, T0 + 100 * step + 100), IMPORTED)
            sampler.append([batch([T0 + step])])
            assert store.pools() == [LIVE]

    with Store.open(location) as sampler:
        assert store.append(batches(sampler)) == Stored(new=300)
    assert read(store) == expected(range(T0, T0 + 3))
    assert read(store, pool=IMPORTED) == expected(range(T0, T0 + 300))


def test_a_long_import_needs_little_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("caraway.store.staging.MAX_STAGED_BYTES", 2**19)
    values = dict.fromkeys((f"A{n}" for n in range(50)), 1.5)
    count = 40_000
    starts = range(T0, T0 + count, 500)
    with Store.open(str(tmp_path)) as store:
        tracemalloc.start()
        store.append(batch(range(s, s + 500), values=lambda _: values) for s in starts)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert store.span(LIVE.name) == (T0, T0 + count - 1)
    assert peak < count * len(values) * 8 / 2


def test_samples_that_share_no_attribute_are_staged_in_little_memory(monkeypatch):
    monkeypatch.setattr("caraway.store.staging.MAX_STAGED_BYTES", 2**19)
    with staged((one(T0 + n, **{f"A{n}": 1}) for n in range(2000)), None) as parts:
        tables = [changes.tables["schedd"]["submit"] for changes in parts]
    assert sum(map(len, tables)) == 2000
    assert max(table.values.nbytes for table in tables) < 2**20


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (batch([T0], name="a\0b"), "no NUL"),
        (batch([T0], name="é" * 1001), "up to 2,000 bytes"),
        (batch([T0 * 1000]), "1970 to 9999"),
        (Batch(LIVE, events=[Event("schedd", "a", -1, "restart")]), "1970 to 9999"),
        (one(T0, **{f"A{n}": 1 for n in range(MAX_STORED_ATTRIBUTES + 1)}), "up to 20,000"),
        (Batch(LIVE, [s for n in "abc" for s in batch([T0], name=n).samples]), "up to 2 for"),
    ],
)
def test_an_import_that_cannot_be_stored_is_refused_whole(store, monkeypatch, bad, message):
    monkeypatch.setattr("caraway.store.series.writing.MAX_STORED_NAMES", 2)
    with pytest.raises(InputError, match=message):
        store.append([batch([T0]), replace(bad, pool=IMPORTED)])
    assert store.pools() == []
    store.append([batch([T0])])
    assert read(store) == expected([T0])


def test_threads_write_seal_and_read_at_once(store, monkeypatch):
    monkeypatch.setattr("caraway.store.store.SEAL_AT_ROWS", 3)

    def work(name):
        for count in range(1, 16):
            store.append([batch([T0 + count - 1], name=name)])
            store.seal()
            assert read(store, name=name) == expected(range(T0, T0 + count))

    with ThreadPoolExecutor() as threads:
        list(threads.map(work, "abcd"))


def test_a_read_sees_one_snapshot_while_its_samples_are_sealed(store, location, monkeypatch):
    from caraway.store.series import merged

    monkeypatch.setattr("caraway.store.store.SEAL_AT_ROWS", 1)
    store.append([batch(range(T0, T0 + 5))])
    read_blocks = merged.read_blocks

    def seal_between_blocks_and_head(*arguments):
        blocks = read_blocks(*arguments)
        store.seal()
        return blocks

    monkeypatch.setattr(merged, "read_blocks", seal_between_blocks_and_head)
    assert read(store) == expected(range(T0, T0 + 5))
    assert _shape(location) == (0, [5])


def test_documents_keep_the_last_put_of_a_family(store):
    store.put("run%/x", b"another family")
    for key in "run_/a", "run_/b", "run_/a", "run_/c":
        store.put(key, key.encode() + b"\0\xff", keep_newest=("run_/", 2))
    found = [store.get(key) for key in ("run%/x", "run_/a", "run_/b", "run_/c")]
    assert found == [b"another family", b"run_/a\0\xff", None, b"run_/c\0\xff"]


def test_documents_are_listed_by_prefix_and_removed(store):
    for key in "board/a", "board/b", "boardx":
        store.put(key, key.encode())
    store.remove("board/a")
    assert store.get_all("board/") == {"b": b"board/b"}
