"""A damaged backup is refused before any of it is stored."""

import random
import shutil

import pytest
from filelock import FileLock

from caraway.store import Store, StoreError, schema
from caraway.store.backup import copying
from caraway.store.opening import back_up
from tests.caraway.store.records import LIVE, T0, batch, behind_the_store, expected, read
from tests.caraway.store.schema.format_1 import FORMAT_1


@pytest.fixture(scope="module")
def new_backup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backup")
    with Store.open(str(folder)) as store:
        store.restore(FORMAT_1)
        back_up(store.location, folder / "backup")
    return (folder / "backup").read_bytes()


@pytest.fixture
def target(tmp_path):
    with Store.open(str(tmp_path / "target")) as store:
        yield store


def _check_refused(store, path, data):
    path.write_bytes(data)
    with pytest.raises(StoreError, match=f"^{path}: "):
        store.restore(path)
    assert store.pools() == []


def _flipped(data, place, bit=0):
    return data[:place] + bytes([data[place] ^ 1 << bit]) + data[place + 1 :]


@pytest.mark.parametrize("lost", [1, 100, 1000, 4096])
def test_a_backup_that_lost_its_last_bytes_is_refused(target, tmp_path, new_backup, lost):
    for data in new_backup, FORMAT_1.read_bytes():
        _check_refused(target, tmp_path / "backup", data[:-lost])


def test_any_flipped_bit_is_noticed(target, tmp_path, new_backup):
    seeded = random.Random(1)
    for place in [*range(100), *seeded.sample(range(len(new_backup)), 100)]:
        _check_refused(target, tmp_path / "backup", _flipped(new_backup, place, place % 8))


def test_a_backup_with_no_checksum_is_refused_for_a_bit_in_a_record_or_a_key(target, tmp_path):
    data = FORMAT_1.read_bytes()
    shutil.copyfile(FORMAT_1, tmp_path / "history.sqlite")
    with behind_the_store(str(tmp_path)) as connection:
        columns = [t.c.data for t in (schema.chunks, schema.head, schema.slot_ads)]
        blobs = [connection.scalar(c.table.select().with_only_columns(c)) for c in columns]
    for part in [*blobs, "négociateur".encode(), b"imported", b"restart", b'["Count"']:
        _check_refused(target, tmp_path / "backup", _flipped(data, data.index(part[:20])))


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE caraway_series SET last_time = last_time - 1",
        "UPDATE caraway_blocks SET samples = samples + 1",
        "UPDATE caraway_chunks SET first_time = first_time + 1",
        "UPDATE caraway_polls SET pool_id = 9",
        "UPDATE caraway_polls SET seconds = 'x'",
    ],
)
def test_a_backup_with_no_checksum_is_refused_if_its_tables_disagree(target, tmp_path, change):
    copy = shutil.copyfile(FORMAT_1, tmp_path / "history.sqlite")
    with behind_the_store(str(tmp_path)) as connection:
        connection.exec_driver_sql(change)
    _check_refused(target, tmp_path / "backup", copy.read_bytes())


def test_a_backup_that_was_put_to_use_as_a_store_still_restores(target, tmp_path, new_backup):
    (tmp_path / "history.sqlite").write_bytes(new_backup)
    with Store.open(str(tmp_path)) as store:
        store.append([batch([T0], name="new")])
    target.restore(tmp_path / "history.sqlite")
    assert read(target, name="new") == expected([T0])


def test_a_backup_clears_away_killed_backups_but_not_running_ones(target, tmp_path):
    target.append([batch([T0], LIVE)])
    (folder := tmp_path / "backups").mkdir()
    killed, running = (folder / f"{day}{copying.UNFINISHED}" for day in ("monday", "tuesday"))
    for work in killed, running:
        work.mkdir()
        (work / "partial").write_bytes(b"half")
    with FileLock(running / "lock"):
        with pytest.raises(StoreError, match="another backup is being written"):
            back_up(target.location, folder / "tuesday")
        back_up(target.location, folder / "wednesday")
    assert set(folder.iterdir()) == {running, folder / "wednesday"}
