"""`why` is asked at many moments of random simulated pools, which then show what happened."""

import random

import pytest

from caraway.condor.config import read_config
from caraway.ingest.machines import snapshot_of
from caraway.ingest.normaliser import Normaliser
from caraway.ingest.queue_groups import QueueGrouper
from caraway.model.records import Batch, Poll, PoolInfo
from caraway.state import PoolState
from caraway.store import Store
from caraway.text.source import Source
from caraway.why import why_idle
from caraway.why.matching.slots import slots_of
from tests.caraway.twin.pools import START, STATIC, make_pool, rows
from tests.caraway.why.pools import T, job, partitionable
from tests.caraway.why.scoring import Events, Score

SECONDS = 1500
USERS = ("a.ann", "a.abe", "b.bob", "eve", "fay")
COLUMNS = "cpus,memory,RequestGPUs,ConcurrencyLimits,Requirements,JobPrio"
POLICIES = (
    STATIC,
    "START = TotalGPUs == 0 || TARGET.RequestGPUs > 0\n",
    "GROUP_NAMES = a, b\nGROUP_QUOTA_a = 8\nGROUP_QUOTA_b = 5\n",
    "GROUP_ACCEPT_SURPLUS_a = true\n",
    "SIM_CEILING_eve = 6\n",
    "MAX_JOBS_RUNNING = 18\n",
    "SIM_SCHEDDS = 2\n",
    "CLAIM_WORKLIFE = 0\n",
    "PRIORITY_HALFLIFE = 600\n",
    "NEGOTIATOR_SLOT_CONSTRAINT = TotalCpus != 4\n",
)


def random_pool(chance):
    shapes = f"{chance.randint(1, 3)}x4x8192, {chance.randint(1, 3)}x8x16384, 1x8x32768x2"
    config = f"SIM_MACHINE_SHAPES = {shapes}\nLIC_LIMIT = 3\n"
    config += "".join(line for line in POLICIES if chance.random() < 0.3)
    waves = [chance.randrange(60, SECONDS - 300) for _ in range(4)]
    submissions = [
        (
            chance.choice(waves) + chance.randrange(15),
            chance.choice(USERS),
            chance.choice([1, 2, 5, 5, 12, 30]),
            chance.choice([60, 150, 600]),
            chance.choice([1, 1, 1, 1, 1, 2, 2, 4, 4, 16]),
            chance.choice([500, 2000, 2000, 7000]),
            chance.choice([""] * 7 + [1]),
            chance.choice([""] * 7 + ["lic"]),
            chance.choice([""] * 8 + ["TARGET.TotalCpus > 4"] * 2 + ["TARGET.HasMoss"]),
            chance.choice([0, 0, 5]),
        )
        for _ in range(chance.randint(8, 20))
    ]
    lines = (",".join(map(str, row)) for row in sorted(submissions, key=lambda row: row[0]))
    # A wave's first job sets off a cycle, and the rest wait for the next.
    moments = {wave + 15 for wave in waves}
    moments |= {chance.randrange(60, SECONDS - 200) for _ in range(4)}
    return config, rows(*lines, columns=COLUMNS), moments


def reading(pool, info, normaliser, now):
    batch = Batch(info, polls=[Poll(now, True, 0)], machines=[snapshot_of(now, pool.poll("slots"))])
    for kind in ("schedd", "negotiator", "submitter", "accounting", "slots"):
        normaliser.add(batch, pool.poll(kind), now, complete=(kind,))
    groupers = {ad["Name"]: QueueGrouper() for ad in pool.poll("schedd")}
    for ad in pool.queued_job_ads():
        groupers[ad["GlobalJobId"].partition("#")[0]].add_job(ad)
    batch.queues += [grouper.snapshot(name, now) for name, grouper in groupers.items()]
    return batch


def score_pool(store, seed, score):
    config, workload, moments = random_pool(random.Random(seed))
    pool, info = make_pool(config, workload), PoolInfo(f"p{seed}", "simulated", "")
    normaliser, reports, cycles = Normaliser(info), [], set()
    known = read_config([Source("pool.conf", config)])
    for second in sorted({*range(5, SECONDS, 15), *moments}):
        pool.advance(second + 0.5)
        cycles |= {ad["LastNegotiationCycleTime0"] for ad in pool.poll("negotiator", "direct")}
        if second in moments:
            store.append([reading(pool, info, normaliser, START + second)])
            reports.append(why_idle(store, info.name, config=known))
    jobs = [ad for ad in pool.jobs() if ad.get("JobStartDate")]
    ends = sorted(ad["CompletionDate"] for ad in jobs if ad.get("CompletionDate"))
    for schedd in {each.schedd for report in reports for each in report.explanations}:
        own = (ad for ad in jobs if ad["GlobalJobId"].startswith(f"{schedd}#"))
        starts = {f"{ad['ClusterId']}.{ad['ProcId']}": ad["JobStartDate"] for ad in own}
        for report in reports:
            part = [each for each in report.explanations if each.schedd == schedd]
            score.add(
                report._replace(explanations=part), Events(starts, ends, sorted(cycles)), seed
            )


def test_what_is_said_of_a_job_is_what_then_happens(tmp_path):
    score = Score()
    with Store.open(str(tmp_path)) as store:
        for seed in range(40):
            score_pool(store, seed, score)
    assert min(score.told[kind] for kind in ("next-cycle", "busy", "never")) > 200
    assert score.share_wrong("next-cycle") <= 0.1, score.mistakes
    assert score.share_wrong("busy") <= 0.1, score.mistakes
    assert not score.wrong["never"], score.mistakes
    assert score.told["unknown"] < 0.02 * score.told.total()


def test_a_sampled_queue_is_explained_once_for_each_reading(tmp_path):
    pool = make_pool("SIM_MACHINE_SHAPES = 1x2x4096", rows("0,ann,5,100"))
    info, found = PoolInfo("p", "simulated", ""), []
    normaliser = Normaliser(info)
    with Store.open(str(tmp_path)) as store:
        for second in (60, 160):
            pool.advance(second)
            store.append([reading(pool, info, normaliser, START + second)])
            found += [why_idle(store, "p", name).explanations[0] for name in ("", "ann")]
    assert [each.group.size for each in found] == [3, 3, 1, 1]
    assert found[0] is found[1]


def test_slots_are_matched_once_for_all_the_queues_that_are_read_beside_them(tmp_path):
    info, found = PoolInfo("p", "live", ""), []
    with Store.open(str(tmp_path)) as store:
        for time, memory, machines in ((T, 1000, 2000), (T + 60, 3000, 0), (T + 120, 3000, 4000)):
            grouper = QueueGrouper()
            grouper.add_job(job("1.0", RequestMemory=memory))
            batch = Batch(info, polls=[Poll(time, True, 0)], queues=[grouper.snapshot("ap", time)])
            if machines:
                batch.machines.append(snapshot_of(time, partitionable("n", memory=machines)))
            store.append([batch])
            [told] = why_idle(store, "p").explanations
            found.append((told.cause, slots_of(PoolState(store, "p"))))
    assert [cause for cause, _ in found] == ["next-cycle", "too-large", "next-cycle"]
    assert found[0][1] is found[1][1] is not found[2][1]


@pytest.mark.parametrize(("jobs_before", "cause"), [(8, "next-cycle"), (0, "unknown")])
def test_room_that_came_free_since_the_last_reading_has_not_been_refused(
    tmp_path, jobs_before, cause
):
    grouper, info = QueueGrouper(), PoolInfo("p", "live", "")
    grouper.add_job(job("1.0", LastRejMatchReason="no match found", LastRejMatchTime=T - 10))
    machines = [
        snapshot_of(time, partitionable("n", jobs=[{}] * jobs, NumDynamicSlotsTime=T - 900))
        for time, jobs in ((T - 40, jobs_before), (T, 0))
    ]
    batch = Batch(
        info, polls=[Poll(T, True, 0)], machines=machines, queues=[grouper.snapshot("ap", T)]
    )
    with Store.open(str(tmp_path)) as store:
        store.append([batch])
        assert why_idle(store, "p").explanations[0].cause == cause
