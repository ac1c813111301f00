from contextlib import closing

import pytest

from caraway.experiments.workers.run_queue import RunQueue
from caraway.store import Store
from tests.dashboard.consoles import Site


@pytest.fixture(autouse=True, scope="session")
def quick_apps():
    """Each new Dash app reads the source of the whole stack for a name, which it is also given."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dash.dash.get_caller_name", lambda: __name__, raising=False)
        yield


@pytest.fixture
def site(tmp_path):
    with Store.open(str(tmp_path / "data")) as store, closing(RunQueue()) as runs:
        yield Site(store, runs)
