"""From what was asked for to what the sampler is given."""

from collections.abc import Sequence
from functools import partial

from caraway.errors import InputError
from caraway.experiments.plan import PlannedPool, PoolOptions, plan_pools
from caraway.experiments.run_plan import MAX_JOBS
from caraway.model.history import History
from caraway.twin.pool import Pool
from collectors.embedded import BACKFILL, EmbeddedPool
from collectors.sampler.feed import SampledPool
from collectors.sources import find_source

LIVE_INTERVAL = 15
SIMULATED_INTERVAL = 1
MAX_SIMULATED_RETENTION = 7 * 86_400
MAX_LIVE_POOLS = 32


def plan_embedded(options: PoolOptions) -> list[PlannedPool]:
    """Each pool is built once here, so that a bad setting stops the command, not the sampler."""
    planned = plan_pools(options)
    jobs = sum(pool.spec.workload.jobs_within(BACKFILL) for pool in planned)
    if jobs > MAX_JOBS:
        raise InputError(
            f"the workload makes about {jobs:,} jobs an hour, and the limit is {MAX_JOBS:,}"
        )
    return [pool._replace(notes=[*pool.notes, *Pool(pool.spec, 0).notes]) for pool in planned]


def simulated_pools(
    planned: Sequence[PlannedPool], interval: int | None, retention: float, history: History
) -> list[SampledPool]:
    every = interval or SIMULATED_INTERVAL
    keep = min(retention, MAX_SIMULATED_RETENTION)
    return [
        SampledPool(pool.info, every, keep, partial(EmbeddedPool, pool, every, history))
        for pool in planned
    ]


def live_pools(
    hosts: Sequence[str], via: str, interval: int | None, retention: float, history: History
) -> list[SampledPool]:
    if len(hosts) > MAX_LIVE_POOLS:
        raise InputError(f"{len(hosts)} pools were given, and the limit is {MAX_LIVE_POOLS}")
    sources = {address: find_source(address) for address in hosts}
    return [
        SampledPool(
            source.describe(address),
            interval or LIVE_INTERVAL,
            retention,
            partial(source.open, address, via, history),
        )
        for address, source in sources.items()
    ]
