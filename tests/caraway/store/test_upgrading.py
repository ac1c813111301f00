"""Opening a store of an old format, and who may read a store's files."""

import os
import shutil
import stat

import pytest

from caraway.model.machines.slots import state_ads
from caraway.store import Store, StoreError, migrations, schema
from caraway.store.opening import back_up, open_database
from caraway.store.schema import slot_ads
from tests.caraway.store.backup.test_backup import everything
from tests.caraway.store.records import LIVE, T0, batch, behind_the_store
from tests.caraway.store.schema.format_1 import DOCUMENTS, FORMAT_1


@pytest.fixture(params=[1, 2])
def old(request, tmp_path):
    """A folder as an old release left it."""
    (folder := tmp_path / "old").mkdir()
    shutil.copyfile(FORMAT_1.with_stem(f"format-{request.param}"), folder / "history.sqlite")
    (folder / "sampler.lock").touch()
    for path in folder, *folder.iterdir():
        path.chmod(0o755 if path.is_dir() else 0o644)
    return folder


@pytest.fixture
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def exposed(folder):
    return [path.name for path in folder.rglob("*") if stat.S_IMODE(path.stat().st_mode) & 0o077]


def format_of(folder):
    with behind_the_store(str(folder)) as connection:
        return connection.scalar(schema.version.select())


def test_all_that_is_made_is_private_whatever_the_umask(tmp_path, open_umask):
    with Store.open(str(tmp_path / "a" / "data")) as store:
        assert store.sampler_lock().acquire()
        store.append([batch([T0])])
        assert exposed(tmp_path) == []
        back_up(store.location, tmp_path / "backup")
        assert (tmp_path / "a" / "data" / "history.sqlite-wal").exists()
        assert exposed(tmp_path) == []


@pytest.mark.parametrize("create", [True, False])
def test_an_old_store_is_made_private_by_whoever_opens_it(old, tmp_path, create, open_umask):
    with Store.open(str(old), create=create):
        assert exposed(tmp_path) == []


def test_a_folder_with_other_things_in_it_keeps_its_mode(old, tmp_path):
    (old / "notes").write_text("")
    (old / "notes").chmod(0o644)
    Store.open(str(old)).close()
    assert sorted(exposed(tmp_path)) == ["notes", "old"]


def test_an_old_store_is_backed_up_privately_and_in_its_own_format(old, tmp_path):
    found = format_of(old)
    (copy := tmp_path / "copy").mkdir(0o700)
    assert back_up(str(old), copy / "history.sqlite")[1] == []
    assert (format_of(old), format_of(copy), exposed(tmp_path)) == (found, found, [])


def test_an_upgrade_says_so_once(old, capsys):
    for _ in range(2):
        Store.open(str(old)).close()
    assert capsys.readouterr().err.count("Upgrading the store from format") == 1


def test_a_store_that_an_old_release_samples_is_read_through_a_copy(old, tmp_path):
    found, database = format_of(old), open_database(str(old), create=False)
    sampling = database.sampler_lock()
    assert sampling.acquire()
    with pytest.raises(StoreError, match="an older Caraway is sampling"):
        Store.open(str(old))
    with Store.open(str(old), create=False) as reader:
        read = everything(reader)
        with pytest.raises(StoreError, match="needs an upgrade"):
            reader.put("any", b"thing")
    assert format_of(old) == found
    sampling.release()
    database.close()
    with Store.open(str(old)) as store:
        assert everything(store) == read
        assert store.get_all("example") == {"": DOCUMENTS["example"]}


def test_a_step_that_fails_leaves_the_old_format(old, monkeypatch):
    def fail(connection):
        raise KeyboardInterrupt

    found = format_of(old)
    monkeypatch.setitem(migrations.STEPS, 3, (*migrations.STEPS[3], fail))
    with pytest.raises(KeyboardInterrupt):
        Store.open(str(old))
    assert format_of(old) == found
    monkeypatch.undo()
    with Store.open(str(old)) as store:
        assert store.get("example") == DOCUMENTS["example"]


def test_slot_ads_become_a_snapshot_and_damaged_ones_stay_damaged(tmp_path):
    for name in "sound", "damaged":
        (tmp_path / name).mkdir()
        shutil.copyfile(FORMAT_1, tmp_path / name / "history.sqlite")
    with behind_the_store(str(tmp_path / "damaged")) as connection:
        connection.execute(slot_ads.update().values(data=b"not what was written"))
    with Store.open(str(tmp_path / "sound")) as store:
        [ad] = state_ads(store.machines(LIVE.name))
        assert (ad["Name"], ad["Cpus"], ad["LastHeardFrom"]) == ("slot1@node", 8, T0)
    with Store.open(str(tmp_path / "damaged")) as store:
        assert store.machines(LIVE.name) is None
        assert "a snapshot of pool" in store.problems()[0]
