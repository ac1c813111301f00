"""An outage of real daemons reaches a receiver, whatever is in the queue."""

import time

from caraway.state import PoolState
from caraway.store import Store
from collectors.sampler.schedule import JUDGE_SECONDS
from tests.caraway.alerts.watching import notify
from tests.real.pool import RealPool
from tests.receivers import Webhook
from tests.serving import Server, wait_until


def repeated(attribute, times):
    return f"strcat({','.join([f'MY.{attribute}'] * times)})"


# HTCondor stops at `false`. Whoever evaluates the rest splits 90 KB of text 3,600 times.
COSTLY_JOB = f"""
arguments = 1
+A = "1+1+1+1+1+"
+B = {repeated("A", 10)}
+C = {repeated("B", 10)}
+D = {repeated("C", 10)}
+E = {repeated("D", 9)}
+L = {{{",".join(f"[n={n}]" for n in range(60))}}}
requirements = false && countMatches(countMatches(size(split(E, "+")) > 0, L) > 0, L) > 0
queue
"""


def test_with_a_costly_job_queued_a_stopped_collector_is_told_within_a_minute(tmp_path):
    with RealPool() as pool, Webhook() as webhook:
        pool.submit(COSTLY_JOB, user="eve")
        (tmp_path / "alerts.toml").write_text(notify(webhook.url))
        options = "--pool", pool.address, "--jobs", "--alerts", str(tmp_path / "alerts.toml")
        with Server(*options, env=pool.environment()) as server:
            with Store.open(str(server.data)) as store:
                wait_until(lambda: PoolState(store, pool.address).queues.queues, "the queue", 120)
            # Two judgements, so that one has met the job.
            time.sleep(2 * JUDGE_SECONDS)
            stopped = time.monotonic()
            pool.stop_host("cm")
            wait_until(lambda: any("no-answer" in each for each in webhook.titles), "a notice", 120)
            told = time.monotonic()
            assert server.get("healthz").status == 200
        print(f"told after {told - stopped:.1f} s; stopped in {time.monotonic() - told:.1f} s")
    assert told - stopped < 60
    assert server.process.returncode == 0
