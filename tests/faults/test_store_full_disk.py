"""With no room left a write fails in one line, reads go on, and writes resume with room."""

import multiprocessing
import resource
import signal
from concurrent.futures import ProcessPoolExecutor

import pytest
from sqlalchemy import Engine, event

from caraway.store import Store, StoreError, staging
from caraway.store.opening import back_up
from tests.caraway.store.records import IMPORTED, LIVE, T0, batch, expected, read


def _append_until_refused(store, message):
    """The time of the first sample that found no room."""
    for start in range(T0 + 100, T0 + 100_000, 30):
        try:
            store.append([batch(range(start, start + 30))])
        except StoreError as error:
            refusal = str(error)
            break
    assert refusal.startswith(f"{store.description}: {message}")
    assert read(store) == expected(range(T0, start))
    return start


def _check_resumes(store, start):
    store.append([batch([start])])
    store.seal()
    assert read(store) == expected(range(T0, start + 1))
    assert store.pools() == [LIVE]


def test_sqlite_reports_a_full_disk(tmp_path):
    """SQLite treats its limit on pages just as it does a disk with no room."""
    with Store.open(str(tmp_path)) as store:
        store.append([batch(range(T0, T0 + 100))])

        def limit_pages(connection):
            connection.exec_driver_sql(f"PRAGMA max_page_count = {most_pages}")

        event.listen(Engine, "begin", limit_pages)
        try:
            most_pages = 1
            start = _append_until_refused(store, "the disk is full")
            most_pages = 10**6
            _check_resumes(store, start)
        finally:
            event.remove(Engine, "begin", limit_pages)


def _run_out_of_file_size(folder):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    staging.MAX_STAGED_BYTES = 1000
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    with Store.open(str(folder)) as store:
        store.append([batch(range(T0, T0 + 100))])
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**19, usual[1]))
        start = _append_until_refused(store, "the disk refused a read or write")
        with pytest.raises(StoreError, match="nothing was stored"):
            store.append([batch(range(T0, T0 + 30_000), IMPORTED), batch([T0 - 1], IMPORTED)])
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**14, usual[1]))
        files = set(folder.iterdir())
        with pytest.raises(StoreError, match=f"^{folder}/backup: "):
            back_up(store.location, folder / "backup")
        assert set(folder.iterdir()) == files
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        _check_resumes(store, start)


def test_the_system_refuses_writes_half_way_through(tmp_path):
    """The limit on file size holds for a whole process, so this one has its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        process.submit(_run_out_of_file_size, tmp_path).result()
