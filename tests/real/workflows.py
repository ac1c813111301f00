"""Workflows that are stuck, each in its own way, for a pool of real daemons."""

from tests.real.pool import sleep_job
from tests.serving import wait_until

CONFIG = "DAGMAN_QUEUE_UPDATE_INTERVAL = 2\n"


def submit_stuck_workflows(pool):
    """The cluster of each, by its submitter."""
    pool.write("quick.sub", sleep_job("arguments = 1\nqueue"))
    pool.write("long.sub", sleep_job("arguments = 9000\nqueue"))
    pool.write("held.sub", sleep_job("arguments = 1\nhold = true\nqueue"))
    pool.write("fails.sub", sleep_job("executable = /bin/false\nqueue"))
    pool.write(
        "bob.dag",
        "JOB fetch quick.sub\nJOB align fails.sub\nJOB merge quick.sub\nJOB stage quick.sub\n"
        "JOB flaky flaky.sub\nRETRY flaky 2\nRETRY align 1\n"
        "SCRIPT PRE stage /bin/sleep 9000\nPARENT fetch CHILD align stage\n"
        "PARENT align stage CHILD merge\n",
    )
    pool.write("flaky.sub", sleep_job("arguments = $(RETRY:x)\nexecutable = flaky.sh\nqueue"))
    pool.write("flaky.sh", "#!/bin/sh\n[ -e tried ] || { touch tried; exit 7; }\n")
    pool.write("carol.dag", "JOB first held.sub\nJOB second quick.sub\nPARENT first CHILD second\n")
    pool.write("lee.dag", "".join(f"JOB n{n} long.sub\n" for n in range(4)))
    clusters = {
        "bob": pool.submit_dag("bob.dag", user="bob"),
        "carol": pool.submit_dag("carol.dag", user="carol"),
        "lee": pool.submit_dag("lee.dag", user="lee", MaxJobs=1),
        "dave": pool.submit("arguments = 1\nmax_materialize = 1\nqueue 500", user="dave"),
        "kim": pool.submit("arguments = 9000\nmax_materialize = 1\nqueue 20", user="kim"),
        "eve": pool.submit("arguments = 1\nhold = true\nbatch_name = scan\nqueue 3", user="eve"),
    }
    pool.submit("arguments = 1\nbatch_name = scan\nqueue 2", user="eve")
    wait_until(lambda: pool.ads("condor_history", clusters["dave"]), "a job of the factory", 120)
    pool.run("condor_hold", clusters["dave"], "-reason", "wrong input")
    return clusters
