import io
import logging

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


@pytest.fixture
def server_log(caplog):
    """What reaches the root logger. pytest's own handler also listens where that does not."""
    caplog.set_level(logging.DEBUG)
    handler = logging.StreamHandler(io.StringIO())
    logging.root.addHandler(handler)
    yield handler.stream
    logging.root.removeHandler(handler)
