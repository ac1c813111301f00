"""How much room on the disk a deletion needs, and what an import leaves taken."""

import random
from types import SimpleNamespace

import pytest
from sqlalchemy import Pool, event

from caraway.store import Store, StoreError, erasing, schema
from caraway.store.backends import sqlite
from caraway.store.backends.database import NoRoomError
from tests.caraway.store.records import (
    IMPORTED,
    LIVE,
    T0,
    batch,
    behind_the_store,
    expected,
    read,
)

MIB = 2**20


@pytest.fixture
def local(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "MAX_IDLE_LOG_BYTES", MIB)
    with Store.open(str(tmp_path)) as store:
        store.append([batch([T0])])
        yield store


def _noise(megabytes, pool=IMPORTED):
    """Samples that do not compress."""
    seeded, names = random.Random(1), [f"A{n}" for n in range(64)]
    times = range(T0, T0 + megabytes * 2048)
    return [batch(times, pool, values=lambda _: {name: seeded.random() for name in names})]


def _log_bytes(folder):
    return (folder / "history.sqlite-wal").stat().st_size


def test_deleting_needs_a_small_part_of_the_room_that_it_frees(local):
    def note_size(*_):
        sizes.append(local.size_bytes())

    local.append(_noise(4))
    local.append(_noise(4, LIVE._replace(name="later")))
    sizes = [local.size_bytes()]
    # A connection is handed back after each commit, and before the log is emptied.
    event.listen(Pool, "checkin", note_size)
    try:
        local.delete_pool(IMPORTED.name)
    finally:
        event.remove(Pool, "checkin", note_size)
    assert 0 < max(sizes) - sizes[0] < MIB / 2
    assert local.size_bytes() < sizes[0] - 3 * MIB
    assert read(local) == expected([T0])


def test_a_deletion_takes_smaller_steps_until_they_fit(local, monkeypatch):
    def erase_within_room(connection, most_bytes):
        if most_bytes > room:
            raise NoRoomError("the disk is full")
        return erase(connection, most_bytes)

    erase, room = erasing.erase_hidden_rows, 0
    monkeypatch.setattr(erasing, "erase_hidden_rows", erase_within_room)
    local.append(_noise(1))
    with pytest.raises(NoRoomError):
        local.delete_pool(IMPORTED.name)
    room = 30_000
    local.finish_erasing()
    assert local.size_bytes() < MIB / 2


def test_a_deletion_that_is_cut_short_hides_the_pool_and_can_be_finished(
    store, location, monkeypatch
):
    def fail(*_):
        raise StoreError("cut short")

    store.append([batch([T0]), batch(range(T0, T0 + 99), IMPORTED)])
    with monkeypatch.context() as patch:
        patch.setattr(erasing, "erase_hidden_rows", fail)
        with pytest.raises(StoreError):
            store.delete_pool(IMPORTED.name)
    assert (store.pools(), list(store.pool_spans())) == ([LIVE], [LIVE.name])
    store.append([batch([T0 + 500], IMPORTED)])
    store.finish_erasing()
    assert read(store, pool=IMPORTED) == expected([T0 + 500])
    with behind_the_store(location) as connection:
        assert connection.execute(schema.chunks.select()).all() == []


def test_an_import_leaves_no_long_log(local, tmp_path):
    local.append(_noise(3))
    assert _log_bytes(tmp_path) == 0


def test_an_import_with_no_room_beyond_its_log_is_undone(local, tmp_path, monkeypatch):
    before = local.size_bytes()
    monkeypatch.setattr(sqlite.shutil, "disk_usage", lambda _: SimpleNamespace(free=2 * MIB))
    with pytest.raises(StoreError, match="the disk is full"):
        local.append(_noise(5))
    assert local.pools() == [LIVE]
    assert local.size_bytes() <= before


def test_a_log_that_another_process_left_goes_at_the_next_write(local, tmp_path):
    with behind_the_store(str(tmp_path)) as connection:
        document = {"name": "large", "serial": 1, "data": bytes(3 * MIB)}
        connection.execute(schema.documents.insert(), document)
    assert _log_bytes(tmp_path) > 3 * MIB
    local.append([batch([T0 + 1])])
    assert _log_bytes(tmp_path) == 0
