import pytest

from caraway.store import Store
from tests.caraway.store.polled_memory import PolledMemory
from tests.caraway.store.records import behind_the_store
from tests.postgres import postgres  # noqa: F401


@pytest.fixture(scope="session")
def one_database(postgres):  # noqa: F811
    return postgres.new_database()


def _location(request, database):
    if database == "sqlite":
        return str(request.getfixturevalue("tmp_path") / "data")
    # Emptying a database is much quicker than making one.
    url = request.getfixturevalue("one_database")
    with behind_the_store(url) as connection:
        connection.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return url


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request):
    return _location(request, request.param)


@pytest.fixture
def store(location):
    with Store.open(location) as opened:
        yield opened


@pytest.fixture(params=["memory", "sqlite", "postgresql"])
def history(request):
    if request.param == "memory":
        yield PolledMemory()
    else:
        with Store.open(_location(request, request.param)) as opened:
            yield opened
