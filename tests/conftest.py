import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from dashboard.cli.main import GC_THRESHOLD

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Hypothesis mixes in constants from whatever modules happen to be loaded, which would make a seeded
# test depend on the tests that ran before it.
providers._get_local_constants = lambda: providers._local_constants

gc.set_threshold(GC_THRESHOLD)


def pytest_collection_finish():
    """Modules and tests stay to the end, so collections need not go through them."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def recordings():
    return ROOT / "tests" / "recordings"


@pytest.fixture(scope="session")
def site_files():
    """Ads, configs and traces of real sites. They are other people's, so they live outside."""
    folder = Path(os.environ.get("SITE_FILES", ROOT.parent / "shared" / "real-files"))
    if not folder.is_dir():
        pytest.skip("no files from real sites: set SITE_FILES to their folder")
    return folder


@pytest.fixture(autouse=True)
def failing_checks_raise(monkeypatch):
    """A check that crashed would otherwise pass every test that expects it to stay quiet."""

    def raise_again(check, error):
        raise error

    monkeypatch.setattr("caraway.findings._failure", raise_again)
