import shutil
from pathlib import Path

import pytest

from caraway.model.kinds import KINDS
from caraway.store import Store, StoreError
from caraway.store.backup import copying
from caraway.store.memory import MemoryHistory
from tests.caraway.store import format_1
from tests.caraway.store.records import LIVE, T0, batch, behind_the_store, expected, read

FORMAT_1 = Path(__file__).with_name("format-1.sqlite")


def everything(history):
    found = []
    for pool in history.pools():
        name = pool.name
        found += [pool, history.events(name), history.failures(name), history.last_poll(name)]
        found += [history.slot_ads(name), history.span(name)]
        for kind in KINDS:
            attributes = history.attributes(name, kind)
            found += [attributes, history.latest_ads(name, kind)]
            for daemon in history.names(name, kind):
                frame = history.read(name, kind, daemon, attributes)
                found += [daemon, frame.index.astype("int64").tolist(), frame.to_numpy().tobytes()]
    return found


def _fill(history):
    for batches in format_1.appends():
        history.append(batches)
    return history


def _check_holds_format_1_and_goes_on(store):
    assert everything(store) == everything(_fill(MemoryHistory()))
    assert {key: store.get(key) for key in format_1.DOCUMENTS} == format_1.DOCUMENTS
    assert store.problems() == []
    later = range(T0 + 20_505, T0 + 20_600)
    store.append([batch(later), batch([T0], name="new")])
    assert read(store, later[0]) == expected(later)
    store.enforce_retention(LIVE.name, 599, later[-1])
    assert store.span(LIVE.name) == (T0 + 20_000, later[-1])


def test_a_folder_in_format_1_opens(tmp_path):
    shutil.copyfile(FORMAT_1, tmp_path / "history.sqlite")
    with Store.open(str(tmp_path)) as store:
        _check_holds_format_1_and_goes_on(store)


def test_a_backup_in_format_1_is_restored(store, tmp_path):
    store.restore(shutil.copyfile(FORMAT_1, tmp_path / "backup"))
    _check_holds_format_1_and_goes_on(store)


@pytest.mark.parametrize(
    "fixture", sorted(FORMAT_1.parent.glob("format-*.sqlite")), ids=lambda p: p.name
)
def test_every_format_is_upgraded_to_the_tables_of_a_new_store(tmp_path, fixture):
    def definitions(folder):
        with behind_the_store(str(folder)) as connection:
            rows = connection.exec_driver_sql("SELECT name, sql FROM sqlite_master").all()
        return {name: (sql or "").split() for name, sql in rows}

    Store.open(str(tmp_path / "new")).close()
    shutil.copyfile(fixture, tmp_path / "history.sqlite")
    with Store.open(str(tmp_path)) as store:
        store.put("any", b"write")
    assert definitions(tmp_path / "new") == definitions(tmp_path)


def test_a_backup_is_one_file_that_restores_everything(store, tmp_path):
    _fill(store).put("example", format_1.DOCUMENTS["example"])
    (folder := tmp_path / "backups").mkdir()
    store.backup(folder / "monday")
    with Store.open(str(tmp_path / "restored")) as restored:
        restored.restore(folder / "monday")
        _check_holds_format_1_and_goes_on(restored)
    assert [path.name for path in folder.iterdir()] == ["monday"]


def test_a_backup_is_one_snapshot_while_sampling_and_sealing_go_on(store, tmp_path, monkeypatch):
    monkeypatch.setattr("caraway.store.store.SEAL_AT_ROWS", 1)
    store.append([batch(range(T0, T0 + 100))])
    store.append([batch([T0 + 100])])
    snapshot = copying._snapshot

    def with_writes_between_tables(source):
        for time, part in enumerate(snapshot(source), T0 + 101):
            store.append([batch([time])])
            store.seal()
            yield part

    monkeypatch.setattr(copying, "_snapshot", with_writes_between_tables)
    store.backup(tmp_path / "history.sqlite")
    assert store.span(LIVE.name)[1] > T0 + 105
    with Store.open(str(tmp_path)) as copy:
        assert read(copy) == expected(range(T0, T0 + 101))
        assert copy.span(LIVE.name) == (T0, T0 + 100)


def test_neither_a_backup_nor_a_restore_overwrites(store, tmp_path):
    store.append([batch([T0])])
    store.backup(tmp_path / "backup")
    store.append([batch([T0 + 1])])
    before = (tmp_path / "backup").read_bytes()
    with pytest.raises(StoreError, match="already exists"):
        store.backup(tmp_path / "backup")
    with pytest.raises(StoreError, match="already holds history"):
        store.restore(tmp_path / "backup")
    with pytest.raises(StoreError, match="No such file"):
        store.backup(tmp_path / "nowhere" / "backup")
    assert (tmp_path / "backup").read_bytes() == before
    assert read(store) == expected([T0, T0 + 1])


@pytest.mark.parametrize("length", [None, 0, 50, -8192])
def test_a_missing_or_cut_off_backup_is_named_and_restores_nothing(store, tmp_path, length):
    path = tmp_path / "backup"
    if length is not None:
        path.write_bytes(FORMAT_1.read_bytes()[:length])
    with pytest.raises(StoreError, match=f"^{path}: "):
        store.restore(path)
    assert store.pools() == []
