"""A clone of a sampled pool, held against what its daemons say of themselves."""

import time

import caraway
from caraway.clone.backtest import backtest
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


def test_a_fixed_period_keeps_its_figures_through_a_restart_and_more_samples(tmp_path):
    with RealPool() as pool:
        options = "--pool", pool.address, "--jobs", "--interval", "10s"

        def readings():
            with Store.open(str(tmp_path), create=False) as store:
                return store.queue_times(pool.address)

        def figures(end):
            with Store.open(str(tmp_path), create=False) as store:
                return backtest(clone_pool(store, pool.address, None, end), 3).as_json()

        def wait_for_a_reading():
            before = len(readings())
            wait_until(lambda: time.sleep(3) or len(readings()) > before, "a queue", 300)

        with Server(*options, data=tmp_path, env=pool.environment()):
            pool.submit("arguments = 35\nmax_idle = 2\nqueue 14")
            pool.submit("arguments = 50\nqueue 8", user="bob")
            submitted = time.time()
            while max(readings(), default=0) < submitted + 60:
                wait_for_a_reading()
            end = readings()[-1]
            first = figures(end)
        with Server(*options, data=tmp_path, env=pool.environment()):
            wait_for_a_reading()
            wait_for_a_reading()
        assert first["observed"]["jobs"] > 10
        assert figures(end) == first
