"""Putting jobs into blocks and taking them out, with the daily usage kept in step."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from caraway.model.columns.jobs import JobTable
from caraway.model.jobs.job import ALL_JOBS
from caraway.model.usage.flocking import names_pool
from caraway.store.backends.database import upsert
from caraway.store.damage import DamageLog
from caraway.store.jobs.blocks import Block, JobBlocks, Stage
from caraway.store.jobs.daily_usage import DailyUsage
from caraway.store.jobs.expired import ExpiredJobs
from caraway.store.jobs.packing import indexed
from caraway.store.schema import kinds, series
from caraway.store.schema.jobs import guest_schedds

JOBS_IN_A_BLOCK = 16_384
# New jobs join a block that has up to this many, or up to twice as many as they are. So a pool
# has few small blocks, and a job is rewritten a few times on its way to a full one.
SMALL_BLOCK = 256


class BlockWriter:
    """Call `finish` after the last change."""

    def __init__(self, connection: Connection, pool_id: int, pool: str, damage: DamageLog) -> None:
        self.blocks = JobBlocks(connection, pool_id, pool, damage)
        self.expired = ExpiredJobs(connection, pool_id, pool, damage)
        self.usage = DailyUsage(self.blocks, self.expired.until)

    def add(self, tables: Sequence[JobTable]) -> None:
        """Jobs that are not stored yet."""
        self._follow_flocking(tables)
        stages: dict[Stage, bool] = {"finished": True, "queued": False}
        for stage, finished in stages.items():
            parts = [jobs.take(jobs.equals("finished", finished)) for jobs in tables]
            if parts := [jobs for jobs in parts if jobs.size]:
                self._add(stage, parts)
        if self.usage.is_due:
            self.usage.flush()

    def remove(self, block: Block, jobs: JobTable, gone: NDArray[np.bool_]) -> None:
        """`jobs` are the block's, with their ads."""
        if block.summed:
            self.usage.remove(jobs.take(gone))
        self._keep(block, jobs.take(~gone))

    def replace_started(self, schedd: str, jobs: JobTable | None) -> None:
        for block in self.blocks.all():
            if (block.stage, block.schedd) == ("started", indexed(schedd)):
                self.blocks.delete(block)
        if jobs:
            self._follow_flocking([jobs])
            self.blocks.put(Block(self.blocks.new_id(), "started", indexed(schedd)), jobs)

    def write_off(self, block: Block) -> bool:
        """Take a damaged block out of the usage, so that its jobs can come again. True if it is."""
        if block.summed and block.use_start is not None and block.use_end is not None:
            if not self.usage.can_rebuild(block.use_start):
                return False
            self.usage.flush()
            self.blocks.put_packed(block._replace(summed=False), {})
            self.usage.rebuild(block.use_start, block.use_end)
        return True

    def expire_some(self, cutoff: int) -> bool:
        """Erase a block's jobs from before `cutoff`, but for their usage. True if more are due."""
        due = [block for block in self.blocks.all() if block.first_time < cutoff]
        if not due:
            return False
        block = min(due, key=lambda block: block.first_time)
        jobs = None if block.stage == "started" else self.blocks.read(block, with_ads=True)
        if jobs is None:
            self.blocks.delete(block)
            return len(due) > 1
        is_old = jobs.times < cutoff
        # A job that has not finished brings all of its runs again when it does.
        if block.stage == "finished":
            old = jobs.take(is_old)
            self.usage.mend(int(old.times.max()))
            if not block.summed:
                self.usage.add(old)
                self.usage.flush()
            self.expired.add(old.numbers, old.times)
        self._keep(block, jobs.take(~is_old))
        return len(due) > 1

    def finish(self) -> None:
        self.usage.flush()

    def _keep(self, block: Block, jobs: JobTable) -> None:
        if jobs.size:
            self.blocks.put(block, jobs)
        else:
            self.blocks.delete(block)

    def _add(self, stage: Stage, parts: list[JobTable]) -> None:
        count = sum(jobs.size for jobs in parts)
        for block in sorted(self.blocks.all(), key=lambda block: block.jobs):
            is_small = block.jobs <= max(2 * count, SMALL_BLOCK) and block.jobs < JOBS_IN_A_BLOCK
            if is_small and block.stage == stage and not block.summed:
                stored = self.blocks.read(block, with_ads=True)
                if stored and stored.has_ads:
                    self.blocks.delete(block)
                    parts.insert(0, stored)
                    count += block.jobs
        jobs = JobTable.join(parts)
        order = np.lexsort((jobs.numbers, jobs.times))
        for offset in range(0, count, JOBS_IN_A_BLOCK):
            some = jobs.take(order[offset : offset + JOBS_IN_A_BLOCK]).compact()
            is_summed = stage == "finished" and some.size == JOBS_IN_A_BLOCK
            self.blocks.put(Block(self.blocks.new_id(), stage, summed=is_summed), some)
            if is_summed:
                self.usage.add(some)

    def _follow_flocking(self, tables: Sequence[JobTable]) -> None:
        """Once a schedd is seen to flock in, the jobs that it ran at home leave the usage."""
        blocks, connection = self.blocks, self.blocks.connection
        pairs = {pair for jobs in tables for pair in jobs.remote_pools()}
        if not pairs:
            return
        of_pool = kinds.c.pool_id == blocks.pool_id, kinds.c.name == "collector"
        named = select(series.c.name).where(series.c.kind_id == kinds.c.id, *of_pool)
        collectors = connection.scalars(named).all()
        rows = [
            {"pool_id": blocks.pool_id, "schedd": indexed(schedd), "remote_pool": indexed(name)}
            for schedd, name in pairs
            if name not in blocks.flocking.names or schedd not in blocks.flocking.guests
            if names_pool(name, blocks.pool, collectors)
        ]
        if not rows:
            return
        upsert(connection, guest_schedds, rows)
        before = blocks.flocking
        del blocks.flocking
        after = blocks.flocking
        for jobs in blocks.tables([block for block in blocks.all() if block.summed], ALL_JOBS):
            blocks.flocking = before
            self.usage.remove(jobs)
            blocks.flocking = after
            self.usage.add(jobs)
            self.usage.compact()
