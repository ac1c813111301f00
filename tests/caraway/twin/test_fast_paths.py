"""A faster path gives what the plain one does."""

from random import Random
from unittest.mock import patch

import pytest

from caraway.condor.classad import evaluate
from caraway.condor.config import read_config
from caraway.text.source import Source
from caraway.twin.matching import Condition, JobExpression
from caraway.twin.negotiator.matchmaking import Matchmaker
from caraway.twin.negotiator.offers import Offers
from caraway.twin.pool import Pool
from caraway.twin.schedd.jobs import IdleQueue
from caraway.twin.spec import PoolSpec
from caraway.twin.startd.slot_ads import class_ad
from caraway.twin.workload import Replay, Submission, parse_pattern
from tests.caraway.twin.pools import START

# Binary fractions, so that a product of costs equals their sum to the last bit.
EXACT_COSTS = "".join(
    f"SIM_CYCLE_COST_{what} = {2**-power:.20f}\n"
    for what, power in {"SLOT": 12, "SUBMITTER": 7, "SCAN": 16, "REQUEST": 10}.items()
)
CONFIGS = [
    "",
    "NEGOTIATOR_USE_SLOT_WEIGHTS = false",
    "CLAIM_PARTITIONABLE_LEFTOVERS = false\nLICENCE_LIMIT = 2",
    "SIM_CYCLE_COST_REQUEST = 0.25\nNEGOTIATOR_MAX_TIME_PER_SUBMITTER = 4",
    "GROUP_NAMES = a, b\nGROUP_QUOTA_a = 5\nGROUP_QUOTA_b = 11\nGROUP_ACCEPT_SURPLUS = true",
]


def mixed_sizes(seed):
    random = Random(seed)
    extras = [{}, {}, {"JobPrio": 5}, {"ConcurrencyLimits": "licence"}]
    return [
        Submission(
            time,
            random.choice(["a.ann", "b.bob", "eve"]),
            random.randint(20, 200),
            random.randint(1, 3),
            random.choice([1, 1, 1, 2, 4]),
            random.randrange(3000, 16_000, 250),
            random.choice(extras),
        )
        for time in sorted(random.randrange(200) for _ in range(120))
    ]


def everything(config, seed):
    config = read_config([Source("c", f"SIM_MACHINE_SHAPES = 1x8, 2x4\n{EXACT_COSTS}{config}")])
    pool = Pool(PoolSpec(config, Replay(mixed_sizes(seed))), START, keep_jobs=True)
    seen = []
    for second in range(0, 600, 50):
        pool.advance(second)
        seen += [pool.poll(kind, "direct") for kind in ("negotiator", "schedd")]
        seen.append(list(pool.queued_job_ads(grouped=True)))
    return seen, list(pool.jobs())


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("config", CONFIGS)
def test_requests_too_large_for_any_offer_are_rejected_as_one_by_one(config, seed):
    in_bulk, counts = Matchmaker._reject_too_large, []

    def counted(matchmaker, *arguments):
        before = matchmaker.stats.rejections
        in_bulk(matchmaker, *arguments)
        counts.append(matchmaker.stats.rejections - before)

    with patch.object(Matchmaker, "_reject_too_large", counted):
        fast = everything(config, seed)
    with patch.object(Matchmaker, "_reject_too_large"):
        assert everything(config, seed) == fast
    assert any(counts)


@pytest.mark.parametrize("config", CONFIGS)
def test_knowing_the_smallest_idle_job_changes_no_search(config):
    fast = everything(config, 0)
    with patch("caraway.twin.schedd.jobs._size", return_value=(0, 0)):
        assert everything(config, 0) == fast


@pytest.mark.parametrize("config", CONFIGS)
def test_a_rejection_reaches_its_job_as_if_written_at_once(config):
    reject = IdleQueue.reject

    def at_once(queue, *arguments):
        reject(queue, *arguments)
        list(queue)

    late = everything(config, 0)
    with patch.object(IdleQueue, "reject", at_once):
        assert everything(config, 0) == late
    assert any("LastRejMatchTime" in ad for ads in late[0] for ad in ads)


@pytest.mark.parametrize("publish", ["", "DEFAULT:2", "SCHEDD:1Z", "SCHEDD:1!R DC:1"])
def test_an_attribute_is_the_same_when_few_are_wanted(publish):
    config = read_config([Source("c", f"STATISTICS_TO_PUBLISH = {publish}\nSIM_EVICT_AFTER = 9")])
    spec = PoolSpec(config, parse_pattern("steady rate=0.3 runtime=12s"))

    def last_ad(wanted):
        pool = Pool(spec, START, wanted=wanted)
        pool.advance(100)
        return pool.poll("schedd", "direct")[0]

    whole = last_ad(None)
    names = sorted(whole)
    for wanted in (frozenset(names[first::5]) for first in range(5)):
        narrow = last_ad(wanted)
        assert narrow.items() <= whole.items()
        assert wanted <= narrow.keys()


GLIDEINS = """
START = time() < 1000000000000 && (SlotID > 1 || TARGET.RequestMemory < 12000 || TotalCpus > 4)
NEGOTIATOR_POST_JOB_RANK = TotalSlotCpus + TotalLoadAvg
"""


def best_of_all(offers, request, turn):
    slots, ranking = offers._slots, offers._ranks.for_request(request)
    fitting = [kind for kind in offers._by_size if kind in slots.offers and request.fits(kind)]
    admitted = [kind for kind in fitting if turn.admits_unclaimed(slots.weight_of(kind))]
    turn.refused |= bool(fitting and not admitted)
    return max(reversed(admitted), key=ranking, default=None)


@pytest.mark.parametrize("config", CONFIGS)
def test_shared_lists_of_offers_give_the_best_of_all(config):
    fast = everything(GLIDEINS + config, 0)
    with patch.object(Offers, "_best_unclaimed", best_of_all):
        assert everything(GLIDEINS + config, 0) == fast


@pytest.mark.parametrize("start", ["TotalCpus > 4", "TotalSlotCpus > 2", "DynamicSlot || Cpus > 2"])
def test_a_remembered_value_is_that_of_the_slot_itself(start):
    def afresh(clause, kind):
        ads = class_ad(kind), clause._job
        return evaluate(clause.text, *(ads if clause.of_slot else ads[::-1]), START)

    def holds(condition, kind):
        return all(afresh(clause, kind) is True for clause in condition.fixed_clauses(kind))

    config = f"{GLIDEINS}START = {start} || TARGET.RequestMemory < 9000\n"
    fast = everything(config, 0)
    with patch.object(JobExpression, "value", afresh), patch.object(Condition, "holds", holds):
        assert everything(config, 0) == fast
