from contextlib import closing

import pytest

from collectors.run_pool import RunPool
from tests.dashboard.consoles import Site
from timeseries.store import Store


@pytest.fixture
def site(tmp_path):
    with Store.open(str(tmp_path / "data")) as store, closing(RunPool()) as runs:
        yield Site(store, runs)
