"""Each way to wait that daemons can show, sampled from them."""

import json
import subprocess
import time
from contextlib import suppress

from tests.real.pool import QUICK, RealPool, sleep_job
from tests.serving import CARAWAY, Server, clean_environment, wait_until

CONFIG = """
NEGOTIATOR_SLOT_CONSTRAINT = Machine != "hidden.test"
NEGOTIATOR_JOB_CONSTRAINT = IsParked =!= true
MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER = 1
START_VANILLA_UNIVERSE = JOB.Project =!= "paused"
SYSTEM_ON_VACATE_COOL_DOWN = ifThenElse(Owner == "ivan", 3600, 0)
SITE_LIMIT = 1
DAGMAN_QUEUE_UPDATE_INTERVAL = 2
"""
MACHINES = {
    "main": "NUM_CPUS = 8",
    "small": "NUM_CPUS = 1",
    "hidden": "NUM_CPUS = 1",
    "drained": "NUM_CPUS = 1",
    "sick": "NUM_CPUS = 1\nIsHealthy = false\nSTARTD_ATTRS = IsHealthy\nSTART = IsHealthy",
    "picky": 'NUM_CPUS = 1\nSTART = TARGET.Project =?= "tides"',
}


def on(machine):
    return f'requirements = TARGET.Machine == "{machine}.test"\n'


# By submitter: the submit file, and the cause of the jobs that wait.
CASES = {
    "ivan": (on("main"), "cool-down"),
    "finn": (on("hidden"), "excluded"),
    "pat": ("+IsParked = true\n", "excluded"),
    "kim": (on("main") + "max_materialize = 1\nqueue 20", "throttle"),
    "ann": ("deferral_time = time() + 7200\n", "deferred"),
    "amy": (f"cron_hour = {(time.localtime().tm_hour + 6) % 24}\ncron_minute = 0\n", "deferred"),
    "jo": (
        on("main") + 'concurrency_limits_expr = strcat("si", "te")\nqueue 2',
        "concurrency-limit",
    ),
    "hugo": (on("small") + "queue 3", "busy"),
    "eve": ("universe = docker\ndocker_image = a/b\n", "requirements"),
    "paul": ('+Project = "paused"\n', "schedd-limit"),
    "gail": (on("drained"), "unavailable"),
    "sue": (on("sick"), "unavailable"),
    "mal": (on("picky"), "start"),
    "dan": ("universe = parallel\nmachine_count = 2\n", "requirements"),
    "max": ("request_cpus = 9\n", "too-large"),
    "flo": ('requirements = TARGET.IsGlidein\n+Managed = "External"\n', "elsewhere"),
    "hal": ("hold = true\n", "held"),
}


def why(server, pool, *options):
    arguments = [*CARAWAY, "why", "--data", server.data, "--pool", pool.address, "--json", *options]
    time.sleep(2)
    environment = clean_environment(**pool.environment())
    done = subprocess.run(arguments, env=environment, capture_output=True, text=True)
    return json.loads(done.stdout or "[]")


def causes(found):
    return sorted({(each["submitter"].partition("@")[0], each["cause"]) for each in found})


def test_each_wait_gets_its_true_cause():
    with RealPool(QUICK + CONFIG, MACHINES) as pool:
        pool.run("condor_drain", "-reason", "new disks", "drained.test")
        clusters = {}
        for user, (text, _) in CASES.items():
            queue = "" if "queue" in text else "queue"
            clusters[user] = pool.submit(f"arguments = 9000\n{text}{queue}", user=user)
        pool.write("node.sub", sleep_job(f"arguments = 9000\n{on('main')}queue"))
        for name in ("a.dag", "b.dag"):
            pool.write(name, "".join(f"JOB n{n} node.sub\n" for n in range(4)))
            pool.submit_dag(name, user="lee", MaxJobs=1)

        def running():
            time.sleep(1)
            return pool.run("condor_q", "-allusers", "-run", "-af", "Owner").split()

        started = {"ivan", "kim", "jo", "hugo", "lee"}
        wait_until(lambda: started <= set(running()), "the first jobs", 180)
        pool.run("condor_vacate_job", clusters["ivan"])
        wait_until(lambda: "ivan" not in running(), "the job to be vacated")
        expected = {(user, cause) for user, (_, cause) in CASES.items()}
        expected |= {("lee", "throttle"), ("lee", "schedd-limit")}
        options = "--pool", pool.address, "--jobs", "--interval", "3s"
        with Server(*options, env=pool.environment()) as server:
            # The first queue may be read before the daemons' configs are.
            with suppress(TimeoutError):
                wait_until(lambda: set(causes(why(server, pool))) == expected, "the causes", 90)
            found = why(server, pool)
            told = "\n".join(f"{e['submitter']}: {e['summary']} {e['remedy']}" for e in found)
            assert causes(found) == sorted(expected), told

            file = pool.write("new.sub", sleep_job("request_cpus = $(n)\nqueue n in (1, 9)"))
            printed = pool.write("new.txt", pool.run("condor_submit", file, "-dry-run", "-"))
            for given in (file, printed):
                found = why(server, pool, "--submit", given, "zoe")
                assert causes(found) == [("zoe", "next-cycle"), ("zoe", "too-large")]
