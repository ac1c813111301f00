"""What a clone takes from a store. At stock settings a cycle follows a submission at once."""

from itertools import accumulate

import pytest

from caraway.clone.cloning import clone_pool
from caraway.clone.replaying import replay
from caraway.condor.ads.ad import Expression
from caraway.condor.ads.long_form import write_long
from caraway.condor.config import read_config
from caraway.ingest.queue_groups import QueueGrouper
from caraway.model.records import LatestAd, Poll, Sample
from caraway.model.snapshots import QueueGroup, QueueSnapshot
from caraway.text.source import Source
from caraway.twin.spec import InitialAccount
from caraway.twin.workload import read_workload
from tests.caraway.clone.pools import T, cloned, facts, job, machine, starts, stored


def test_a_running_job_keeps_its_slot_and_an_idle_one_its_place():
    jobs = [job(1, -900, -800, 1100), job(2, -500, 9000), job(3, 10, 8000)]
    clone = cloned(stored(jobs), 0, 1000)
    assert "1 running and 1 idle at the start, and 1 submitted since" in facts(clone, "known")
    assert starts(clone) == [300, 400]


def test_a_claim_is_as_old_as_its_job():
    # Past CLAIM_WORKLIFE, so the next job waits for a cycle. They come at -20, 40 ... 340.
    jobs = [job(1, -2000, -2000, 2300), job(2, -500, 9000)]
    assert starts(cloned(stored(jobs), 0, 1000)) == [340]


def test_running_jobs_are_put_on_their_own_machines():
    def start_of_a_large_job(second_host):
        running = [
            job(1, -99, -90, 500, LastRemoteHost="slot1_1@a"),
            job(2, -99, -90, 500, LastRemoteHost=f"slot1_1@{second_host}"),
        ]
        machines = {0: [machine("a", 2), machine("b", 2)]}
        history = stored([*running, job(3, 5, 900, RequestCpus=2)], machines)
        return starts(cloned(history, 0, 1000))[0]

    assert start_of_a_large_job("a") == 5
    assert start_of_a_large_job("b") > 410


def test_a_job_that_had_been_evicted_is_load_but_no_first_start():
    evicted = job(1, -900, 50, JobStartDate=T - 800, JobCurrentStartDate=T + 50)
    clone = cloned(stored([evicted | {"RemoteWallClockTime": 300}, job(2, 60, 500)]), 0, 1000)
    assert len(clone.observed.jobs) == 1
    assert starts(clone) == [140]


def test_machines_come_and_go():
    one, both = [machine("a")], [machine("a"), machine("b", 4)]
    seen = {time: both if 3010 <= time < 6020 else one for time in range(0, 9000, 10)}
    # A short absence is a pool collector that has restarted.
    seen |= dict.fromkeys(range(4000, 4200, 10), one)
    clone = cloned(stored([job(1, 0, 8000, RequestCpus=4), job(2, 8900, 8900)], seen), 0, 9000)
    [late] = (shape for shape in clone.machines if shape.names == ("b",))
    assert (clone.start + late.arrives, clone.start + late.leaves) == (T + 3010, T + 6020)
    assert clone.observed.offered == 9000 + 4 * 3010
    assert 3010 <= starts(clone)[0] <= 3070


@pytest.mark.parametrize("days_before", [3, 174])
@pytest.mark.parametrize("new_at", [50, 500])
def test_old_slot_ads_give_way_to_nearer_ones(days_before, new_at):
    seen = {-days_before * 86400: [machine("gone", 128)], new_at: [machine("here")]}
    [shape] = cloned(stored([job(1, 0, 0)], seen)).machines
    assert (shape.names, shape.arrives) == (("here",), 0)


def test_each_class_of_machine_keeps_its_policy_and_jobs_their_requirements():
    machines = [
        machine("a", Start=Expression("TARGET.Project == Sponsor"), Sponsor="x", HasData=True),
        machine("b", Start=Expression("TARGET.Project =!= undefined")),
    ]
    wants_data = Expression("TARGET.HasData && TARGET.Memory >= RequestMemory")
    jobs = [
        job(1, 0, 0, Project="x", Requirements=wants_data),
        job(2, 200, 200, Project="y", Requirements=wants_data),
        job(3, 400, 400, Project="y"),
        job(4, 600, 600),
    ]
    assert starts(cloned(stored(jobs, {0: machines}))) == [0, None, 400, None]


def test_a_requirement_on_an_attribute_that_was_not_sampled_is_taken_as_met():
    same = Expression("TARGET.Domain == MY.Domain")
    jobs = [job(1, 0, 0, Requirements=same), job(2, 200, 200, Requirements=same, Domain="far")]
    clone = cloned(stored(jobs, {0: [machine(Domain="near")]}))
    assert starts(clone) == [0, None]
    assert "unstored domain" in facts(clone, "assumed")


def test_disk_and_gpus_count_where_they_are_short():
    ample = machine(cpus=4, TotalSlotDisk=10**7, TotalSlotGPUs=1)
    for request in ({"RequestDisk": 6 * 10**6}, {"RequestGPUs": 1}):
        jobs = [job(1, 0, 0, proc=proc, **request) for proc in (0, 1)]
        assert starts(cloned(stored(jobs, {0: [ample]}))) == [0, 100]


def test_the_default_memory_request_is_not_what_the_job_later_used():
    request = Expression("ifThenElse(MemoryUsage =!= undefined, MemoryUsage, ImageSize / 1024)")
    sizes = {
        "ExecutableSize": 2048,
        "ImageSize": 9**7,
        "MemoryUsage": 900,
        "MemoryProvisioned": 512,
    }
    [submission] = cloned(stored([job(1, 0, 0, RequestMemory=request, **sizes)])).workload.listed
    assert (submission.memory, submission.memory_used) == (2, 900)


def test_a_rotated_history_is_cloned_only_from_its_first_job():
    whole = [job(n, 1000 * n, 20_000 + n) for n in range(1, 6)]
    assert cloned(stored(whole)).period[0] == T + 1000
    assert cloned(stored([whole[0], whole[4]])).period[0] == T + 20_101


def test_a_sampled_queue_adds_the_jobs_that_have_not_finished():
    groups = (
        QueueGroup("ann@site.org", "running", 1, ("2.0",), {"RequestCpus": 1}, since=T + 450),
        QueueGroup(
            "ann@site.org", "idle", 200, ("4.0", "4.199"), {"RequestCpus": 2}, since=T + 300
        ),
        QueueGroup("ann@site.org", "held", 5, ("5.0",), {}),
    )
    queue = QueueSnapshot("ap.site.org", T + 500, groups)
    clone = cloned(stored([job(1, 0, 0, 400), job(3, 200, 400, 50)], queues=[queue]))
    assert (clone.period, clone.drains) == ((T, T + 500), False)
    listed = clone.workload.listed
    # Cluster 2 came between clusters 1 and 3. Only one job has run for longer than it has.
    assert [(each.time + clone.start - T, each.runtime) for each in listed[:3]] == [
        (0.5, 400),
        (100.5, 400),
        (200.5, 50),
    ]
    assert [(each.cpus, each.time + clone.start - T) for each in listed[3:]] == [(2, 300.5)] * 200
    assert {each.runtime for each in listed[3:]} == {50, 400}


def test_a_simulated_pools_stored_config_is_used_unless_it_cannot_stand_alone():
    def worklife(lines, given=""):
        clone = cloned(stored([job(1, 0, 0)], config_lines=lines), config=given)
        return read_config(clone.sources).integer("CLAIM_WORKLIFE")

    assert worklife("CLAIM_WORKLIFE = 7") == 7
    assert worklife("CLAIM_WORKLIFE = 7", "CLAIM_WORKLIFE = 8") == 8
    assert worklife("CLAIM_WORKLIFE = 2 * $(ELSEWHERE)") == 1200


def cycle(time, period, duration=0, **more):
    return Sample("cycle", "cm", T + time, {"Period": period, "Duration": duration, **more})


def test_the_cycles_show_their_interval_their_delay_and_their_cost():
    fetching = {"Phase1Duration": 2, "Phase2Duration": 0, "TotalSlots": 1000}
    quiet = [cycle(time, 150, 2, **fetching) for time in range(-30, 1000, 150)]
    asked = [cycle(time, 42, 2, **fetching) for time in range(912, 1200, 42)]
    jobs = [job(n, time, time) for n, time in enumerate(range(880, 1200, 42), 1)]
    history = stored(jobs, samples=quiet + asked)
    clone = cloned(history, 0, 1200)
    config = read_config(clone.sources)
    assert config.integer("NEGOTIATOR_INTERVAL") == 150
    assert config.integer("NEGOTIATOR_CYCLE_DELAY") == 40
    assert config.real("SIM_CYCLE_COST_SLOT") == 0.002
    assert clone.start == T - 30
    given = cloned(history, 0, 1200, "NEGOTIATOR_INTERVAL = 90")
    assert read_config(given.sources).integer("NEGOTIATOR_INTERVAL") == 90
    assert "NEGOTIATOR_INTERVAL" not in facts(given, "inferred")


def test_the_longest_gap_that_recurs_is_the_schedds_interval():
    def interval(gaps, jobs_each=0):
        times = enumerate(accumulate(gaps))
        ads = [
            Sample(
                "schedd", "ap", T + t, {"UpdateSequenceNumber": n, "JobsSubmitted": n * jobs_each}
            )
            for n, t in times
        ]
        clone = cloned(stored([job(1, 0, 0)], samples=ads), 0, 900)
        return read_config(clone.sources).integer("SCHEDD_INTERVAL")

    assert interval([5, 45, 45, 12, 46, 45, 7, 45, 45]) == 45
    assert interval([5, 45, 9, 12, 20, 5, 7, 33, 5]) == 300
    assert interval([12] * 9, jobs_each=1) == 300


def test_the_starters_own_timings_give_the_overhead_and_the_time_of_a_claim():
    def timed(n):
        setup = 40 if n % 10 == 0 else n % 2  # one in ten moves files
        durations = {"ActivationSetupDuration": setup, "ActivationExecutionDuration": 97}
        return job(n, 200 * n, 200 * n, **durations)

    clone = clone_pool(stored(map(timed, range(1, 31))), "p")
    config = read_config(clone.sources)
    assert config.real("SIM_JOB_OVERHEAD") == 3
    assert config.real("SIM_CLAIM_SECONDS") == pytest.approx(15 / 27, abs=0.01)
    assert {each.runtime for each in clone.workload.listed} == {97}


def test_a_small_pools_slow_cycles_are_not_charged_to_its_few_slots():
    slow = {"Phase1Duration": 2, "Phase2Duration": 0, "TotalSlots": 4, "ActiveSubmitterCount": 2}
    cycles = [cycle(time, 60, 2, **slow) for time in range(0, 600, 60)]
    config = read_config(cloned(stored([job(1, 0, 0)], samples=cycles), 0, 600).sources)
    slot, turn = (config.real(f"SIM_CYCLE_COST_{what}") for what in ("SLOT", "SUBMITTER"))
    assert 4 * slot + 2 * turn == pytest.approx(2, rel=0.01)
    assert 1000 * slot < 5


def test_accounting_ads_give_quotas_factors_priorities_and_the_half_life():
    def group(name, quota, policy):
        values = {"IsAccountingGroup": 1, "ConfigQuota": quota, "PriorityFactor": 1000}
        ad = {"Name": name, "SurplusPolicy": policy}
        return Sample("accounting", name, T, values), LatestAd("accounting", name, T, ad)

    def user(time):
        values = {"Priority": 50 * 8 * 0.5 ** (time / 3000), "PriorityFactor": 50, "Ceiling": 7}
        values |= {"LastUpdate": T + time, "WeightedAccumulatedUsage": 9000}
        return Sample("accounting", "a.ann@site.org", T + time, values)

    samples, ads = zip(group("a", 0.25, "byquota"), group("b", 12, "no"), strict=True)
    samples = [*samples, *map(user, range(0, 600, 60))]
    history = stored([job(1, 0, 0, AccountingGroup="a.ann")], samples=samples, ads=list(ads))
    clone = cloned(history, 0, 600)
    assert {
        *("GROUP_NAMES = a, b", "GROUP_QUOTA_DYNAMIC_a = 0.25", "GROUP_QUOTA_b = 12"),
        *("GROUP_ACCEPT_SURPLUS_a = true", "PRIORITY_HALFLIFE = 3000"),
    } <= set(clone.settings.text.splitlines())
    assert "SURPLUS_b" not in clone.settings.text
    assert clone.setfactors == (("a.ann@site.org", 50),)
    assert clone.accounts == (InitialAccount("a.ann@site.org", 8, 0, 7),)
    ads[1].ad["SurplusPolicy"] = "byquota"
    alike = cloned(stored([job(1, 0, 0)], samples=samples, ads=list(ads)), 0, 600).settings.text
    assert [line for line in alike.splitlines() if "SURPLUS" in line] == [
        "GROUP_ACCEPT_SURPLUS = true"
    ]
    assert "QUOTA" not in cloned(history, 0, 600, "GROUP_NAMES = a").settings.text


def test_without_them_priorities_come_from_earlier_jobs():
    # 10 cores for one half-life take a priority halfway to 10.
    jobs = [job(1, -86400, -86400, 86399, RequestCpus=10), job(2, 0, 0)]
    [account] = cloned(stored(jobs), 0, 100).accounts
    assert account.real_priority == pytest.approx(5, rel=0.01)


@pytest.mark.parametrize(("polls", "end"), [([], 900), ([Poll(T + 910, True, 0.1)], 500)])
def test_a_sampled_pools_period_ends_when_its_queue_was_last_read(polls, end):
    """Of the jobs that came after that, only those that have finished are known."""
    queue = QueueSnapshot("ap.site.org", T + 500, ())
    history = stored([job(1, 0, 0, 400), job(2, 600, 600, 300)], queues=[queue], polls=polls)
    assert cloned(history).period == cloned(history, end=900).period == (T, T + end)


def test_the_clusters_of_one_second_come_one_after_another():
    clone = cloned(stored([job(1, 0, 0), job(1, 0, 0, proc=1), job(2, 0, 0)]))
    assert [each.time + clone.start - T for each in clone.workload.listed] == [0.5, 0.5, 0.75]


def test_a_queued_cluster_has_the_date_that_its_schedd_gave():
    grouper = QueueGrouper()
    running = {"JobStatus": 2, "EnteredCurrentStatus": T + 400, "JobCount": 1, "JobIds": "2.0"}
    grouper.add_group(job(2, 190) | running)
    queue = grouper.snapshot("ap.site.org", T + 500)
    clone = cloned(stored([job(1, 0, 0, 400), job(3, 200, 400, 50)], queues=[queue]))
    assert [each.time + clone.start - T for each in clone.workload.listed] == [0.5, 190.5, 200.5]


_FOR_PROJECTS = {0: [machine(cpus=4, Start=Expression("!isUndefined(TARGET.ProjectName)"))]}


def _queue_of(*jobs):
    grouper = QueueGrouper()
    for ad in jobs:
        grouper.add_job(ad)
    return [grouper.snapshot("ap.site.org", T + 500)]


@pytest.mark.parametrize("others_are", ["finished", "idle"])
def test_a_running_job_has_what_machines_read_of_its_submitters_other_jobs(others_are):
    """A queue keeps only the size of running jobs."""
    own = {"owner": "bo", "ProjectName": "p"}
    running = job(2, 200, JobStatus=2, EnteredCurrentStatus=T + 200, **own)
    other = job(3, 400, 400 if others_are == "finished" else None, 50, **own)
    finished = [job(1, 0, 0, ProjectName="q"), *[other] * (others_are == "finished")]
    clone = cloned(stored(finished, _FOR_PROJECTS, queues=_queue_of(running, other)))
    assert [each.attributes for each in clone.workload.listed] == [
        {"ProjectName": name} for name in "qpp"
    ]
    assert None not in starts(clone)
    assert "1 that were running" in facts(clone, "inferred")


def test_the_running_job_of_a_submitter_with_no_other_has_the_commonest():
    jobs = [job(n, 0, 0, owner=f"u{n}", ProjectName=name) for n, name in enumerate("pqq", 1)]
    queues = _queue_of(job(4, 200, JobStatus=2, EnteredCurrentStatus=T + 200))
    clone = cloned(stored(jobs, _FOR_PROJECTS, queues=queues))
    assert clone.workload.listed[-1].attributes == {"ProjectName": "q"}


def test_an_attribute_that_only_some_jobs_have_is_said_to_be_lacking_in_the_others():
    clone = cloned(stored([job(1, 0, 0, ProjectName="q"), job(2, 200, 200)], _FOR_PROJECTS))
    [note] = replay(clone.spec(), clone.start, clone.period).notes
    assert note.startswith("job 2.0: jobs like this can never run")
    assert "Neither these jobs nor the slot has ProjectName" in note
    assert note.endswith("only the attributes that were stored")


def test_a_run_is_as_long_as_its_execution_unless_its_overhead_stands_out():
    executions = {1: 100, 2: 99, 3: 70}
    jobs = [job(n, n, n, 100, ActivationExecutionDuration=s) for n, s in executions.items()]
    listed = cloned(stored(jobs), config="SIM_JOB_OVERHEAD = 0.5").workload.listed
    assert [each.runtime for each in listed] == [100, 99, 99.5]


_FOLLOWS_USAGE = "ifthenelse(MemoryUsage =!= undefined, MemoryUsage, (ImageSize + 1023) / 1024)"


@pytest.mark.parametrize(
    ("asked", "size"),
    [
        ({"RequestCpus": 2, "RequestMemory": 1500.5}, (2, 1501)),
        ({"RequestCpus": 0.5}, (1, 1024)),
        ({"RequestMemory": Expression(_FOLLOWS_USAGE), "MemoryUsage": 900}, (1, 2)),
    ],
)
def test_a_clone_and_a_replayed_history_submit_a_job_alike(asked, size):
    ad = job(1, 5, 10, ExecutableSize=2000, ImageSize=900_000) | asked
    [cloned_job] = cloned(stored([ad]), 0, 1000).workload.listed
    [replayed] = read_workload(Source("history", "".join(write_long([ad])))).listed
    assert (cloned_job.cpus, cloned_job.memory) == (replayed.cpus, replayed.memory) == size


def test_a_drained_machine_takes_no_job_until_it_is_back():
    drained = machine("node2", State="Drained", Draining=True)
    snapshots = {0: [machine(), drained], 2000: [machine(), machine("node2")]}
    jobs = [
        job(n + 1, time, time + 100 * proc, proc=proc)
        for n, time in enumerate((0, 3000))
        for proc in (0, 1)
    ]
    clone = cloned(stored(jobs, snapshots))
    first, second, third, fourth = starts(clone)
    assert (second - first, fourth - third) == (100, 0)
    assert "node2: left out" in facts(clone, "known")
