import pytest

from caraway.store import Store
from tests.caraway.reports import campus


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    with Store.open(str(tmp_path_factory.mktemp("campus"))) as store:
        campus.fill(store)
        yield store


@pytest.fixture
def store(tmp_path):
    with Store.open(str(tmp_path / "data")) as opened:
        yield opened


@pytest.fixture
def accounts(tmp_path):
    path = tmp_path / "accounts.csv"
    path.write_text(campus.ACCOUNTS)
    return path
