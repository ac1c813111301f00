"""kill -9 before each statement of an upgrade, a restore and a backup: the store opens whole."""

import itertools
import multiprocessing
import os
import shutil
import signal
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import pytest
from sqlalchemy import Engine, event, inspect

from caraway.store import Store, StoreError, migrations, schema
from caraway.store.opening import back_up
from tests.caraway.store.backup.test_backup import everything
from tests.caraway.store.conftest import location, one_database, postgres  # noqa: F401
from tests.caraway.store.records import behind_the_store
from tests.caraway.store.schema.format_1 import FORMAT_1

LONG = pytest.param(1, marks=pytest.mark.long)


def _is_killed(statement_number, work):
    """Do the work in a process that dies before that statement or commit, if it gets so far."""

    def run():
        def die_in_turn(*_):
            if next(numbers) == statement_number:
                os.kill(os.getpid(), signal.SIGKILL)

        numbers = itertools.count()
        event.listen(Engine, "before_cursor_execute", die_in_turn)
        event.listen(Engine, "commit", die_in_turn)
        work()

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    child.join()
    assert child.exitcode in (0, -signal.SIGKILL)
    return child.exitcode != 0


def _format_of(place):
    """Checks that the tables are just those of the format that the store claims."""
    with behind_the_store(place) as connection:
        found = connection.scalar(schema.version.select())
        tables = set(inspect(connection).get_table_names())
    assert tables == {table.name for table in schema.TABLES[found]}
    return found


def _contents(place):
    with Store.open(place, create=False) as store:
        return everything(store)


def _rows(place, number):
    with behind_the_store(place) as connection:
        return [set(connection.execute(table.select())) for table in schema.TABLES[number]]


def _fill_in_format(number, place, scratch):
    """Returns what an upgrade that is left alone makes of it."""
    shutil.copyfile(FORMAT_1.with_stem(f"format-{number}"), scratch / "history.sqlite")
    Store.open(place).close()
    with behind_the_store(str(scratch)) as source, behind_the_store(place) as target:
        migrations.reset_to_format(target, schema.FORMAT, number)
        for table in schema.TABLES[number]:
            target.execute(
                table.insert(), [row._asdict() for row in source.execute(table.select())]
            )
    return _contents(str(scratch))


def _kill_upgrades(old, place, scratch, every):
    whole, before = _fill_in_format(old, place, scratch), _rows(place, old)
    for number in itertools.count(0, every):
        _is_killed(number, lambda: Store.open(place))
        if _format_of(place) == schema.FORMAT:
            assert _contents(place) == whole
            return number
        assert (_format_of(place), _rows(place, old)) == (old, before)
    return None


def _kill_restores(place, scratch, every):
    shutil.copyfile(FORMAT_1, scratch / "history.sqlite")
    whole = _contents(str(scratch))
    Store.open(place).close()
    for number in itertools.count(0, 4 * every):
        killed = _is_killed(number, lambda: Store.open(place).restore(FORMAT_1))
        assert _format_of(place) == schema.FORMAT
        if found := _contents(place):
            assert found == whole
            return number
        assert killed
    return None


def _kill_backups(place, scratch, every):
    _fill_in_format(1, place, scratch)
    (folder := scratch / "backups").mkdir()
    for number in itertools.count(0, 4 * every):
        path = folder / f"backup-{number}"
        if not _is_killed(number, partial(back_up, place, path)):
            assert list(folder.iterdir()) == [path]
            return number
        for unfinished in folder.glob("*/partial"):
            with Store.open(str(scratch / "other")) as other, pytest.raises(StoreError):
                other.restore(unfinished)
    return None


@pytest.mark.parametrize("every", [23, LONG])
@pytest.mark.parametrize(
    "kills", [partial(_kill_upgrades, 1), partial(_kill_upgrades, 2), _kill_restores, _kill_backups]
)
def test_a_kill_leaves_the_store_whole(location, tmp_path, kills, every):  # noqa: F811
    # Forking is safe only in a process with no other threads.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        assert process.submit(kills, location, tmp_path, every).result() > every
