"""Put a load that is drawn from a seed on real daemons, and keep what a clone needs.

python -m tests.real.recording FOLDER workflows --seed 1 --cores 4,4,2 --runs 3
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from random import Random

from tests.real.pool import RealPool, sleep_job

CONFIG = "NEGOTIATOR_INTERVAL = 20\nDAGMAN_USER_LOG_SCAN_INTERVAL = 2\n"


def workflows(pool, random):
    """Two DAGs, two factories and a batch that is held at first. Gives (second, action) pairs."""
    widths = [random.randint(8, 14), random.randint(1, 2), random.randint(8, 14), 1]
    _write_dag(pool, "layers", widths, random)
    _write_dag(pool, "flat", [random.randint(12, 18)], random)
    throttle = random.choice([{"MaxIdle": random.randint(2, 4)}, {"MaxJobs": random.randint(3, 6)}])

    def batch(lines, least, most):
        return f"arguments = {random.randint(20, 40)}\n{lines}\nqueue {random.randint(least, most)}"

    actions = [
        partial(pool.submit_dag, "layers.dag", user="ann"),
        partial(pool.submit_dag, "flat.dag", user="ben", **throttle),
        partial(pool.submit, batch(f"max_idle = {random.randint(2, 4)}", 14, 22), user="cy"),
        partial(pool.submit, batch(f"max_materialize = {random.randint(2, 4)}", 8, 14), user="di"),
        partial(pool.submit, batch("hold = true\nrequest_cpus = 2", 3, 5), user="ed"),
    ]
    times = sorted(random.sample(range(0, 90, 3), len(actions)))
    release = times[-1] + random.randint(60, 150), partial(pool.run, "condor_release", "ed")
    return [*zip(times, actions, strict=True), release]


def batches(pool, random, seconds=2700):
    """Four submitters' clusters at random, which keep the pool nearly full."""
    cores = sum(int(lines.split("=")[1]) for lines in pool.machines.values())
    habits = {"ann": (1, 30, 90), "ben": (1, 60, 180), "cy": (2, 40, 120), "di": (1, 20, 240)}
    actions, second = [], 0.0
    while second < seconds:
        user = random.choice(sorted(habits))
        cpus, shortest, longest = habits[user]
        lengths = [random.randint(shortest, longest) for _ in range(random.randint(2, 10))]
        text = f"request_cpus = {cpus}\nqueue arguments in ({', '.join(map(str, lengths))})"
        actions.append((second, partial(pool.submit, text, user=user)))
        second += random.expovariate(0.95 * cores / (cpus * sum(lengths)))
    return actions


LOADS = {"workflows": workflows, "batches": batches}


def record(folder, load, seed, cores):
    """Writes pool.conf, slots-before.ads and history.ads."""
    folder.mkdir(parents=True)
    machines = {f"node{n}": f"NUM_CPUS = {each}" for n, each in enumerate(cores, 1)}
    with RealPool(CONFIG, machines) as pool:
        actions = load(pool, Random(seed))
        (folder / "pool.conf").write_text(CONFIG)
        (folder / "slots-before.ads").write_text(pool.run("condor_status", "-l"))
        began = time.monotonic()
        for second, action in actions:
            time.sleep(max(began + second - time.monotonic(), 0))
            action()
        while pool.run("condor_q", "-allusers", "-af", "ClusterId").strip():
            time.sleep(15)
        (folder / "history.ads").write_text(pool.run("condor_history", "-l"))
    return folder


def record_runs(folder, load, seed, cores, runs):
    """Side by side, each in a pool and a numbered folder of its own."""
    with ThreadPoolExecutor(runs) as threads:
        started = []
        for run in range(1, runs + 1):
            started.append(threads.submit(record, folder / str(run), load, seed, cores))
            time.sleep(7)  # so that their daemons do not compete at the same moments
        return [each.result() for each in started]


def _write_dag(pool, name, widths, random):
    """Each node of a layer is a child of all of the layer before."""
    pool.write("node.sub", sleep_job("arguments = $(seconds)\nqueue"))
    layers = [[f"n{depth}_{n}" for n in range(width)] for depth, width in enumerate(widths)]
    lines = [
        f'JOB {node} node.sub\nVARS {node} seconds="{random.randint(15, 45)}"'
        for layer in layers
        for node in layer
    ]
    for parents, children in pairwise(layers):
        lines.append(f"PARENT {' '.join(parents)} CHILD {' '.join(children)}")
    pool.write(f"{name}.dag", "\n".join(lines) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("load", choices=LOADS)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cores", default="4,4,2", help="of each machine")
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    sizes = [int(each) for each in given.cores.split(",")]
    record_runs(given.folder, LOADS[given.load], given.seed, sizes, given.runs)
