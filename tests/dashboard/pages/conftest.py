import pytest

from caraway.experiments.workers.run_queue import RunQueue
from caraway.model.records import Batch, PoolInfo, Sample
from caraway.store import Store
from caraway.text.times import format_time
from collectors.files.importer import import_files
from dashboard.context.console import Console, Role
from tests.collectors.sampling import Clock
from tests.dashboard.pages.reading import Site

NOW = 1_798_300_000
T = NOW - 86_400


@pytest.fixture(scope="module")
def runs():
    pool = RunQueue()
    yield pool
    pool.close()


@pytest.fixture
def store(tmp_path):
    with Store.open(str(tmp_path / "data")) as opened:
        yield opened


@pytest.fixture
def make_site(store, runs):
    def make(read_only=False, **settings):
        role = Role.READER if read_only else Role.ADMINISTRATOR
        return Site(Console(store, runs, Clock(NOW), **settings), role)

    return make


@pytest.fixture
def site(make_site):
    return make_site()


@pytest.fixture
def load(store):
    def import_file(pool, path):
        with path.open("rb") as file:
            import_files(store, [(path.name, file)], pool, None)

    return import_file


def between(start, end):
    return f"from={format_time(start)}&to={format_time(end)}"


@pytest.fixture
def write(store):
    def append(kind, name, times, **values):
        samples = [Sample(kind, name, T + time, values) for time in times]
        store.append([Batch(PoolInfo("p", "live", "p"), samples)])

    return append
