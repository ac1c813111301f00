"""Runs a sampler in the background with APScheduler, whatever the wall clock does."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial

from apscheduler.events import EVENT_JOB_ERROR, EVENT_JOB_MAX_INSTANCES, JobEvent
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from collectors.sampler.health import HEARTBEAT_SECONDS
from collectors.sampler.repeating import Task, repeating
from collectors.sampler.sampler import Sampler

JUDGE_SECONDS = 10
# It has work only where a judgement left some.
JUDGE_JOBS_SECONDS = 1
DELIVER_SECONDS = 1
SEAL_SECONDS = 10
RETENTION_SECONDS = 60
SUMMARISE_SECONDS = 60

log = logging.getLogger(__name__)


class Every(BaseTrigger):  # type: ignore[misc]
    """Fires on multiples of `seconds`.

    APScheduler's interval trigger lists every run that a jump of the clock has skipped, which
    takes minutes when the jump is years.
    """

    def __init__(self, seconds: int) -> None:
        self.seconds = seconds

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        # The first run is at once. A second hard on its heels would count as an overrun.
        earliest = now.timestamp() + self.seconds / 2
        return datetime.fromtimestamp((earliest // self.seconds + 1) * self.seconds, UTC)


def pull_jobs_forward(scheduler: BackgroundScheduler, now: datetime) -> None:
    """After the clock is set back, jobs would sleep until it had made up the step."""
    for job in scheduler.get_jobs():
        if job.next_run_time > now + timedelta(seconds=2 * job.trigger.seconds):
            job.modify(next_run_time=now)
    # Its wait is measured on a clock that stands still during a suspend.
    scheduler.wakeup()


@contextmanager
def sampling(sampler: Sampler) -> Iterator[None]:
    """Sample, or stand by, until the block ends."""
    scheduler = _build_scheduler(sampler)
    # A signal may arrive at any point of starting, and only what has started is stopped.
    with ExitStack() as stack:
        stack.callback(sampler.close)
        sampler.heartbeat()
        scheduler.start(paused=True)
        stack.callback(_shut_down, scheduler, sampler)
        scheduler.resume()
        stack.enter_context(repeating(*_threads_work(scheduler, sampler)))
        yield


def _threads_work(scheduler: BackgroundScheduler, sampler: Sampler) -> Iterator[Task]:
    """What repeats outside the scheduler, whose threads an exit waits for, and how often."""
    yield lambda: pull_jobs_forward(scheduler, datetime.now(UTC)), HEARTBEAT_SECONDS
    live = [[pool.info.name] for pool in sampler.pools if not pool.simulated]
    simulated = [pool.info.name for pool in sampler.pools if pool.simulated]
    for names in filter(None, [*live, simulated]):
        yield partial(_judge, sampler, sampler.judge, names), JUDGE_SECONDS
        yield partial(_judge, sampler, sampler.judge_jobs, names), JUDGE_JOBS_SECONDS


def _judge(sampler: Sampler, judge: Callable[[str], None], pools: Sequence[str]) -> None:
    for pool in pools:
        try:
            judge(pool)
        except Exception as error:
            _note_error(sampler, f"judging {pool}", error)


def _shut_down(scheduler: BackgroundScheduler, sampler: Sampler) -> None:
    scheduler.pause()
    # With no heartbeat left to run, the sampler cannot take over again while it is stopping.
    scheduler.remove_executor("heartbeat")
    sampler.stop_sampling()
    scheduler.shutdown()


def _build_scheduler(sampler: Sampler) -> BackgroundScheduler:
    live = [pool for pool in sampler.pools if not pool.simulated]
    # Its warnings about overruns and errors are counted and logged below instead.
    logging.getLogger("apscheduler").setLevel(logging.CRITICAL)
    scheduler = BackgroundScheduler(
        timezone="UTC",
        job_defaults={"coalesce": True, "max_instances": 1, "misfire_grace_time": None},
        executors={
            "heartbeat": ThreadPoolExecutor(1),
            "default": ThreadPoolExecutor(1),
            # Simulated pools only compute, so more threads would just crowd out the pages.
            "simulated": ThreadPoolExecutor(1),
            # A thread each, so that a slow pool never delays another.
            "live": ThreadPoolExecutor(max(len(live), 1)),
            "notices": ThreadPoolExecutor(1),
        },
    )

    def add(job: Callable[..., None], seconds: int, executor: str, *pool: str) -> None:
        name = f"{executor} {' '.join(pool) or job.__name__}"
        first = datetime.now(UTC)
        scheduler.add_job(
            job, Every(seconds), pool, id=name, executor=executor, next_run_time=first
        )

    add(sampler.heartbeat, HEARTBEAT_SECONDS, "heartbeat")
    add(sampler.deliver, DELIVER_SECONDS, "notices")
    add(sampler.seal, SEAL_SECONDS, "default")
    add(sampler.enforce_retention, RETENTION_SECONDS, "default")
    add(sampler.summarise, SUMMARISE_SECONDS, "default")
    for pool in sampler.pools:
        add(sampler.poll, pool.interval, "simulated" if pool.simulated else "live", pool.info.name)
    scheduler.add_listener(
        lambda event: _note_event(sampler, event), EVENT_JOB_ERROR | EVENT_JOB_MAX_INSTANCES
    )
    return scheduler


def _note_event(sampler: Sampler, event: JobEvent) -> None:
    if event.code == EVENT_JOB_ERROR:
        _note_error(sampler, event.job_id, event.exception)
    # A simulated pool that overruns makes up its samples, so only a live one misses any.
    elif event.job_id.startswith("live "):
        sampler.note_missed()


def _note_error(sampler: Sampler, work: str, error: Exception) -> None:
    message = f"{work}: {error!r}"
    if message != sampler.health().last_error:
        log.error("%s", message, exc_info=error)
    sampler.note_error(message)
