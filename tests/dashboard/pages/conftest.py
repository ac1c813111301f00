import pytest

from caraway.experiments.workers.run_queue import RunQueue
from caraway.store import Store
from collectors.files.importer import import_files
from dashboard.context.console import Console, Role
from tests.collectors.sampling import Clock
from tests.dashboard.pages.reading import Site

NOW = 1_798_300_000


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
