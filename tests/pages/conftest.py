import pytest

from collectors.files import import_files
from collectors.run_pool import RunPool
from dashboard.console import Console
from tests.collectors.sampling import Clock
from tests.pages.reading import Site
from timeseries.store import Store

NOW = 1_798_300_000


@pytest.fixture(scope="module")
def runs():
    pool = RunPool()
    yield pool
    pool.close()


@pytest.fixture
def store(tmp_path):
    with Store.open(str(tmp_path / "data")) as opened:
        yield opened


@pytest.fixture
def make_site(store, runs):
    return lambda **settings: Site(Console(store, runs, Clock(NOW), **settings))


@pytest.fixture
def site(make_site):
    return make_site()


@pytest.fixture
def load(store):
    def import_file(pool, path):
        with path.open("rb") as file:
            import_files(store, [(path.name, file)], pool, None)

    return import_file
