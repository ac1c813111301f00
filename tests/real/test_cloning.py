"""A clone of a sampled pool, held against what its daemons say of themselves."""

import caraway
from caraway.clone.cloning import clone_pool
from caraway.errors import InputError
from caraway.store import Store
from tests.real.pool import QUICK, RealPool
from tests.serving import Server, wait_until

UNSEEN = """
PRIORITY_HALFLIFE = 2 * 3600
NEGOTIATOR_CONSIDER_PREEMPTION = false
GROUP_NAMES = physics
GROUP_QUOTA_physics = 2
GROUP_ACCEPT_SURPLUS = true
MATLAB_LIMIT = 3
MAX_JOBS_RUNNING = 7
"""


def test_a_clone_needs_no_config_file():
    with RealPool(config=QUICK + UNSEEN) as pool:
        options = "--pool", pool.address, "--jobs", "--interval", "2s"
        with Server(*options, env=pool.environment()) as server:
            pool.submit("arguments = 2\nqueue 3")

            def cloned():
                with Store.open(server.data, create=False) as store:
                    try:
                        return clone_pool(store, pool.address)
                    except InputError:
                        return None

            wait_until(cloned, "a finished job to be read", 240)
            clone = cloned()
            config = clone.spec().config
            assert config.ignored == []
            assert config.integer("PRIORITY_HALFLIFE") == 7200
            assert not config.boolean("NEGOTIATOR_CONSIDER_PREEMPTION")
            knobs = "GROUP_QUOTA_physics", "MATLAB_LIMIT", "MAX_JOBS_RUNNING", "NEGOTIATOR_INTERVAL"
            assert [config.integer(knob) for knob in knobs] == [2, 3, 7, 5]
            where = {"from_pool": pool.address, "data": server.data}
            outcomes = caraway.compare(**where, add_machines=1, seeds=1, csv=False)
            assert outcomes["jobs_started"].min() > 0
