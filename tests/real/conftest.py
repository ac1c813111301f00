from pathlib import Path

import pytest

from tests.real.pool import RealPool, programs_folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    reason = "set HTCONDOR_BIN to a folder with HTCondor's daemons and tools"
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.real)
            item.add_marker(pytest.mark.skipif(programs_folder() is None, reason=reason))


@pytest.fixture(scope="module")
def pool():
    """Three unlike machines with 14 cores in all, and two schedds."""
    machines = {
        "small": "NUM_CPUS = 2\nMEMORY = 2048",
        "medium": "NUM_CPUS = 4\nMEMORY = 8192",
        "big": "NUM_CPUS = 8\nMEMORY = 32768",
    }
    with RealPool(machines=machines, schedds={"ap": "", "ap2": ""}) as running:
        yield running
