import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from caraway.store import Store, StoreError, schema
from tests.caraway.store.records import T0, batch, behind_the_store, expected, read
from tests.postgres import PASSWORD


def _refusal(location, **options):
    with pytest.raises(StoreError) as caught:
        Store.open(str(location), **options)
    assert "\n" not in str(caught.value)
    return caught.value


def test_history_survives_a_restart(location):
    with Store.open(location) as store:
        store.append([batch([T0])])
    with Store.open(location, create=False) as store:
        assert read(store) == expected([T0])
        assert store.size_bytes() > 0


def test_several_starts_at_once_create_one_store(location):
    def start(name):
        with Store.open(location) as store:
            store.append([batch([T0], name=name)])

    with ThreadPoolExecutor() as threads:
        list(threads.map(start, "abcd"))
    with Store.open(location) as store:
        assert store.names(store.pools()[0].name, "schedd") == list("abcd")


def test_a_reader_creates_nothing(location, tmp_path):
    for _ in range(2):
        assert "no history is stored here" in str(_refusal(location, create=False))
    assert list(tmp_path.iterdir()) == []


def test_a_newer_format_is_refused_untouched(location, tmp_path):
    def contents():
        with behind_the_store(location) as connection:
            rows = [connection.execute(t.select()).all() for t in (schema.version, schema.head)]
        return rows, {path: path.read_bytes() for path in tmp_path.glob("*/*")}

    with Store.open(location) as store:
        store.append([batch([T0])])
    with behind_the_store(location) as connection:
        connection.execute(schema.version.update().values(version=schema.FORMAT + 1))
        schema.spells.drop(connection)
    before = contents()
    assert f"has format {schema.FORMAT + 1}, and this Caraway reads" in str(_refusal(location))
    assert contents() == before


def test_a_file_in_place_of_the_folder_or_of_the_database_is_named_and_kept(tmp_path):
    file = tmp_path / "history.sqlite"
    file.write_text("notes, not a database\n" * 100)
    assert str(_refusal(file)).startswith(f"{file}: not a folder; give a data folder")
    assert "give a data folder" in str(_refusal(file / "below"))
    assert "is damaged or is not Caraway's" in str(_refusal(tmp_path))
    assert file.read_text() == "notes, not a database\n" * 100


def test_only_one_sampler_holds_the_lock(store, location):
    with Store.open(location) as replica:
        ours, theirs = store.sampler_lock(), replica.sampler_lock()
        assert not ours.held()
        assert [ours.acquire(), ours.acquire(), theirs.acquire()] == [True, True, False]
        with ThreadPoolExecutor() as threads:
            assert threads.submit(ours.held).result()
            threads.submit(ours.release).result()
        assert [ours.held(), theirs.acquire(), ours.acquire()] == [False, True, False]
        theirs.release()


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://caraway:s3cret@127.0.0.1:{port}/postgres",
        "postgresql://127.0.0.1:{port}/postgres?user=caraway&password=s3cret",
        "postgresql://127.0.0.1:{port}/postgres?user=caraway&password=x@s3cret",
        "postgresql://caraway:x@s3cret@127.0.0.1:{port}/postgres",
        "postgresql://caraway:s3cret/postgres",
        "postgresql:/caraway:s3cret@127.0.0.1:{port}/postgres",
        "postgresql://caraway:s3cret@127.0.0.1:{port}/postgres?no_such_option=1",
        "mysql://caraway:s3cret@127.0.0.1:{port}/postgres",
        "host=127.0.0.1 port={port} password=s3cret",
    ],
)
def test_a_refusal_shows_no_password(postgres, url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    error = _refusal(url.format(port=postgres.port))
    assert "s3cret" not in "".join(traceback.format_exception(error))
    assert list(tmp_path.iterdir()) == []


def test_the_description_is_the_url_without_its_password(postgres):
    url = postgres.new_database()
    with Store.open(url.replace("postgresql", "postgres", 1)) as store:
        assert store.description == url.replace(f":{PASSWORD}", "")


def test_a_missing_driver_says_how_to_install_it(postgres, monkeypatch):
    url = postgres.new_database()
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert "pip install" in str(_refusal(url))


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_database_restart_frees_the_lock_and_loses_nothing(postgres, mode):
    with Store.open(postgres.new_database()) as store:
        lock = store.sampler_lock()
        assert lock.acquire()
        store.append([batch([T0])])
        postgres.stop(mode)
        try:
            assert not lock.held()
            with pytest.raises(StoreError, match=f"127.0.0.1:{postgres.port}"):
                lock.acquire()
            with pytest.raises(StoreError, match=f"127.0.0.1:{postgres.port}") as caught:
                store.append([batch([T0 + 1])])
        finally:
            postgres.start()
        assert PASSWORD not in str(caught.value)
        assert lock.acquire()
        store.append([batch([T0 + 2])])
        postgres.restart(mode)
        assert read(store) == expected([T0, T0 + 2])
        assert not lock.held()
