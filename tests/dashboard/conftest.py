from contextlib import closing

import pytest

from caraway.experiments.workers.run_queue import RunQueue
from caraway.store import Store
from tests.dashboard.consoles import Site


@pytest.fixture
def site(tmp_path):
    with Store.open(str(tmp_path / "data")) as store, closing(RunQueue()) as runs:
        yield Site(store, runs)
