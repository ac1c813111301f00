import pytest

from caraway.store import Store
from tests.receivers import Webhook


@pytest.fixture
def store(tmp_path):
    with Store.open(str(tmp_path / "data")) as store:
        yield store


@pytest.fixture
def webhook():
    with Webhook() as webhook:
        yield webhook
