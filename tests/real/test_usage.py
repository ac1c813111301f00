"""Usage of a real pool, held against HTCondor's own figures."""

from tests.real.test_sampling import rows
from tests.serving import Server, wait_until


def test_running_jobs_count_and_are_not_counted_again_when_they_end(pool):
    pool.submit("arguments = 600\nqueue 2")
    running = "condor_q", "-allusers", "-constraint", "time() - JobCurrentStartDate > 3"
    wait_until(lambda: len(pool.ads(*running)) == 2, "the jobs to run", 180)
    options = "--pool", pool.address, "--jobs", "--interval", "2s"
    with Server(*options, env=pool.environment()) as server:

        def usage():
            found = rows(server, "usage", "--pool", pool.address)
            return [(row["jobs"], round(float(row["core_hours"]) * 3600)) for row in found]

        wait_until(lambda: [jobs for jobs, _ in usage()] == ["2"], "the queue to be read", 180)
        [(_, so_far)] = usage()
        pool.run("condor_rm", "-all")
        wait_until(lambda: len(pool.ads("condor_history")) == 2, "the jobs to leave")
        total = sum(ad["RemoteWallClockTime"] for ad in pool.ads("condor_history"))
        assert 6 < so_far <= total
        wait_until(lambda: usage() == [("2", total)], "the history to be read", 180)
