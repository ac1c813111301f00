"""What is done to real daemons can be told afterwards from the timeline alone."""

import time

import pytest

from caraway.analysis.recent.sawtooth import measure
from caraway.store import Store
from caraway.timeline import timeline
from tests.real.pool import QUICK, RealPool
from tests.serving import Server, wait_until

WINDOW = 40
TEETH = f"STATISTICS_WINDOW_SECONDS = {WINDOW}\nSTATISTICS_WINDOW_QUANTUM = 20\nSCHEDD_INTERVAL = 2"
SAMPLING = "--interval", "2s", "--via", "direct"
MACHINES = {"kept": "NUM_CPUS = 2", "drained": "NUM_CPUS = 2", "stopped": "NUM_CPUS = 1"}


def test_a_new_quantum_a_drain_and_a_flood(tmp_path):
    with (
        RealPool(QUICK, MACHINES, {"ap": TEETH}) as pool,
        Server("--pool", pool.address, *SAMPLING, data=tmp_path, env=pool.environment()),
        Store.open(str(tmp_path)) as store,
    ):
        done = {}

        def do(event, action, *arguments, **named):
            done[event] = time.time()
            action(*arguments, **named)

        def seen():
            return {each.event: each for each in reversed(timeline(store, pool.address))}

        pool.submit("arguments = 900\nqueue")
        time.sleep(4 * WINDOW)
        with pool.config_file("ap").open("a") as config:
            config.write("STATISTICS_WINDOW_QUANTUM = 1\n")
        do("restart", pool.run, "condor_restart", "-fast", "-daemon", "schedd", host="ap")
        time.sleep(3 * WINDOW)
        do("drain", pool.run, "condor_drain", "drained.test")
        do("factor", pool.run, "condor_userprio", "-setfactor", "alice@test", 5000)
        do("flood", pool.submit, "requirements = false\nqueue 1500", user="eve")
        do("left", pool.stop_host, "stopped")

        def has_all():
            left = [e.name for e in timeline(store, pool.address) if e.event == "left"]
            return done.keys() <= seen().keys() and "stopped.test" in left

        wait_until(has_all, "every event", 120)
        events, restart = seen(), seen()["restart"].time
        before, after = (
            measure(store, pool.address, "ap.test", "RecentDCSelectWaittime", *ends)
            for ends in ((restart - 3600, restart - 1), (restart, restart + 3 * WINDOW))
        )
    print(*timeline_lines(events, done), before.summary, after.summary, sep="\n")
    assert events["knob"].detail == "STATISTICS_WINDOW_QUANTUM from 20 to 1"
    assert (events["drain"].name, events["drain"].detail[:3]) == ("drained.test", "by ")
    assert events["flood"].name == "eve@test/ap.test"
    assert events["flood"].detail.endswith("from 0 to 1,500")
    assert events["factor"].detail == "from 1,000 to 5,000"
    for event in "restart", "drain", "flood", "factor":
        assert -2 <= events[event].time - done[event] <= 30
    assert before.period == pytest.approx(20, abs=3)
    assert (after.drop or 0) < before.drop / 3


def timeline_lines(events, done):
    for event, entry in events.items():
        yield f"{entry}, {entry.time - done[event]:.0f} s after" if event in done else str(entry)
