import shutil

import pytest

from caraway.alerts.outbox import oldest_notice
from caraway.alerts.silences import read_silences
from caraway.alerts.stored import firing_alerts
from caraway.model.kinds import KINDS
from caraway.model.records import Batch
from caraway.model.usage.table import PERIODS
from caraway.store import Store, StoreError, schema
from caraway.store.backup import copying
from caraway.store.opening import back_up
from caraway.store.timeline import stored_entries
from tests.caraway.store.polled_memory import PolledMemory
from tests.caraway.store.records import LIVE, T0, batch, behind_the_store, expected, read
from tests.caraway.store.schema import format_1, format_2, format_3
from tests.caraway.store.schema.format_1 import FORMAT_1
from tests.caraway.store.scratch import scratch_store

FORMAT_2 = FORMAT_1.with_name("format-2.sqlite")
FORMAT_3 = FORMAT_1.with_name("format-3.sqlite")


def everything(history):
    found = []
    for pool in history.pools():
        name = pool.name
        found += [pool, history.events(name), history.failures(name), history.last_poll(name)]
        found += [history.span(name)]
        found += [list(history.jobs(name)), history.queues(name), history.machines(name)]
        found += [history.history_cursors(name), history.history_gaps(name)]
        found += [history.usage(name, by, T0 + 50).totals() for by in PERIODS]
        for kind in KINDS:
            attributes = history.attributes(name, kind)
            found += [attributes, history.latest_ads(name, kind)]
            for daemon in history.names(name, kind):
                frame = history.read(name, kind, daemon, attributes).frame()
                found += [daemon, frame.index.astype("int64").tolist(), frame.to_numpy().tobytes()]
    return found


def _fill(history, contents=format_1):
    for batches in contents.appends():
        history.append(batches)
    return history


def _check_holds_format_1_and_goes_on(store):
    assert everything(store) == everything(_fill(PolledMemory()))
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


def test_backing_up_format_1_leaves_it_so(tmp_path):
    shutil.copyfile(FORMAT_1, tmp_path / "history.sqlite")
    (folder := tmp_path / "copy").mkdir()
    back_up(str(tmp_path), folder / "history.sqlite")
    assert (tmp_path / "history.sqlite").read_bytes() == FORMAT_1.read_bytes()
    with behind_the_store(str(folder)) as connection:
        assert connection.scalar(schema.version.select()) == 1


def _check_holds_format_2(store):
    steady = format_2.STEADY.name
    hour = store.summaries(steady, "schedd", "submit", ["Teeth"], T0 + 3600, T0 + 3600)
    assert hour["Teeth"].ravel().tolist() == [60, 3480, 0.5, 3420, 3540.5]
    assert (hour[""][0], store.last_poll(steady, T0 + 61)) == (60, (T0 + 60, True, 0.25, ""))
    store.delete_pool(steady)
    expiring = format_2.EXPIRING.name
    assert store.attributes(expiring, "schedd") == ["Count", "Real"]
    assert store.append([Batch(format_2.EXPIRING, jobs=[format_2.EXPIRED_JOB])]).known_jobs == 1
    assert store.usage(expiring, "owner").totals()["ann"].core_seconds == 100
    store.delete_pool(expiring)
    assert everything(store) == everything(_fill(scratch_store(), format_2))
    alerts = firing_alerts(store), read_silences(store), oldest_notice(store, "mail")
    assert alerts == ([format_2.ALERT], [format_2.SILENCE], format_2.NOTICE)
    assert store.problems() == []


def _check_holds_format_3(store):
    pool, times = format_3.POOL.name, format_3.TIMES
    assert store.configs(pool) == [format_3.CONFIG]
    assert stored_entries(store, pool, T0, T0 + 9, 9) == [format_3.ENTRY]
    assert store.user_times(pool, "submit", T0 + 2) == format_3.USER_TIMES
    assert [store.machines(pool, time) for time in times] == format_3.MACHINES
    assert [store.queues(pool, time)[0] for time in times] == format_3.QUEUES
    assert [each.record for each in store.jobs(pool)] == [format_3.FLOCKED.record]
    usage = store.usage(pool, "owner")
    assert usage.totals()["ann"].running_core_seconds == 2 * 50
    assert usage.elsewhere == {"cm.elsewhere": 3 * 70}
    store.delete_pool(pool)
    _check_holds_format_2(store)


later_formats = pytest.mark.parametrize(
    ("path", "check"),
    [(FORMAT_2, _check_holds_format_2), (FORMAT_3, _check_holds_format_3)],
    ids=["format 2", "format 3"],
)


@later_formats
def test_a_folder_in_a_later_format_opens(tmp_path, path, check):
    shutil.copyfile(path, tmp_path / "history.sqlite")
    with Store.open(str(tmp_path)) as store:
        check(store)


@later_formats
def test_a_backup_in_a_later_format_is_restored(store, path, check):
    store.restore(path)
    check(store)


@pytest.mark.parametrize("number", [1, 2, 3])
def test_every_format_is_upgraded_to_the_tables_of_a_new_store(tmp_path, number):
    def definitions(folder):
        with behind_the_store(str(folder)) as connection:
            rows = connection.exec_driver_sql("SELECT name, sql FROM sqlite_master").all()
        return {name: (sql or "").split() for name, sql in rows}

    Store.open(str(tmp_path / "new")).close()
    shutil.copyfile(FORMAT_1.with_stem(f"format-{number}"), tmp_path / "history.sqlite")
    with Store.open(str(tmp_path)) as store:
        store.put("any", b"write")
    assert definitions(tmp_path / "new") == definitions(tmp_path)


def test_a_backup_is_one_file_that_restores_everything(store, tmp_path):
    format_3.fill(store)
    (folder := tmp_path / "backups").mkdir()
    back_up(store.location, folder / "monday")
    with Store.open(str(tmp_path / "restored")) as restored:
        restored.restore(folder / "monday")
        _check_holds_format_3(restored)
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
    back_up(store.location, tmp_path / "history.sqlite")
    assert store.span(LIVE.name)[1] > T0 + 105
    with Store.open(str(tmp_path)) as copy:
        assert read(copy) == expected(range(T0, T0 + 101))
        assert copy.span(LIVE.name) == (T0, T0 + 100)


def test_neither_a_backup_nor_a_restore_overwrites(store, tmp_path):
    store.append([batch([T0])])
    back_up(store.location, tmp_path / "backup")
    store.append([batch([T0 + 1])])
    before = (tmp_path / "backup").read_bytes()
    with pytest.raises(StoreError, match="already exists"):
        back_up(store.location, tmp_path / "backup")
    with pytest.raises(StoreError, match="already holds history"):
        store.restore(tmp_path / "backup")
    with pytest.raises(StoreError, match="No such file"):
        back_up(store.location, tmp_path / "nowhere" / "backup")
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
