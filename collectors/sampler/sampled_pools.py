"""From what was asked for to what the sampler is given."""

from collections.abc import Sequence
from functools import partial

from caraway.analysis.jobs.attributes import check_attribute_name
from caraway.errors import InputError
from caraway.experiments.plan.pools import PlannedPool, plan_pools
from caraway.experiments.request.options import PoolOptions, is_clone, scenario_of
from caraway.limits import MAX_JOB_ATTRIBUTES, MAX_LIVE_POOLS, MAX_RUN_JOBS
from caraway.model.history import History
from caraway.model.jobs.privacy import is_private
from caraway.model.records import PoolInfo
from caraway.twin.pool import Pool
from caraway.twin.workload.reader import is_job_history
from collectors.embedded import BACKFILL, EmbeddedPool
from collectors.live.addresses import split_collectors
from collectors.live.configs import ConfigPoll
from collectors.live.jobs.lookup import LiveQueueReader
from collectors.live.jobs.poll import JobPoll
from collectors.live.query import require_bindings
from collectors.live.source import LivePool
from collectors.sampler.feed import SampledPool
from collectors.simulated_jobs import SimulatedQueueReader

LIVE_INTERVAL = 15
SIMULATED_INTERVAL = 1
MAX_SIMULATED_RETENTION = 7 * 86_400


def plan_embedded(options: PoolOptions) -> list[PlannedPool]:
    """Each pool is built once here, so that a bad setting stops the command, not the sampler."""
    planned = plan_pools(options)
    jobs = sum(pool.spec.workload.jobs_within(BACKFILL) for pool in planned)
    if jobs > MAX_RUN_JOBS:
        raise InputError(
            f"the workload makes about {jobs:,} jobs an hour, and the limit is {MAX_RUN_JOBS:,}"
        )
    return [pool._replace(notes=[*pool.notes, *Pool(pool.spec, 0).notes]) for pool in planned]


def replays_real_jobs(options: PoolOptions) -> bool:
    """Whether the pools are a saved clone or a history's replay, and so name real users."""
    scenario = scenario_of(options)
    workloads = options.workloads or [scenario.excerpt(scenario.workload)]
    return is_clone(options, scenario) or any(map(is_job_history, workloads))


def simulated_pools(
    planned: Sequence[PlannedPool],
    interval: int | None,
    retention: float,
    history: History,
    first_backfill: int = BACKFILL,
) -> list[SampledPool]:
    """A pool that is new to `history` begins `first_backfill` seconds ago."""
    every = interval or SIMULATED_INTERVAL
    keep = min(retention, MAX_SIMULATED_RETENTION)
    pools = []
    for pool in planned:
        reader = SimulatedQueueReader()
        source = partial(
            EmbeddedPool, pool, every, history, reader=reader, first_backfill=first_backfill
        )
        pools.append(SampledPool(pool.info, every, keep, source, reader))
    return pools


def site_job_attributes(jobs: bool, lists: Sequence[str]) -> tuple[str, ...] | None:
    """The names in lists such as `A,B`, or None if no jobs are to be read."""
    option = "job-attributes"
    names = tuple(" ".join(lists).replace(",", " ").split())
    if names and not jobs:
        raise InputError("job attributes were named, but no jobs are read", option="jobs")
    if len(names) > MAX_JOB_ATTRIBUTES:
        raise InputError(f"{len(names)} names; the limit is {MAX_JOB_ATTRIBUTES}", option=option)
    for name in names:
        if is_private(check_attribute_name(name, option)):
            cause = "is named like a command, an environment, a path or a secret"
            raise InputError(f"{name:.60} {cause}, and those are never read", option=option)
    return names if jobs else None


def live_pools(
    hosts: Sequence[str],
    via: str,
    interval: int | None,
    retention: float,
    history: History,
    job_attributes: Sequence[str] | None = None,
) -> list[SampledPool]:
    """Queues and histories are read unless `job_attributes` is None."""
    if len(hosts) > MAX_LIVE_POOLS:
        raise InputError(f"{len(hosts)} pools were given, and the limit is {MAX_LIVE_POOLS}")
    if hosts:
        require_bindings()

    def source(name: str) -> LivePool:
        jobs = None if job_attributes is None else JobPoll(name, history, job_attributes)
        return LivePool(name, via, history, jobs=jobs, configs=ConfigPoll(name, history))

    pools = []
    for name in dict.fromkeys(hosts):
        split_collectors(name)
        reader = None if job_attributes is None else LiveQueueReader(name, history, job_attributes)
        info, every = PoolInfo(name, "live", name), interval or LIVE_INTERVAL
        pools.append(SampledPool(info, every, retention, partial(source, name), reader))
    return pools
