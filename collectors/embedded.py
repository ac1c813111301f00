"""A simulated pool that keeps pace with the clock, to be sampled like a live one."""

import time
from collections.abc import Callable

from caraway.experiments.plan.pools import PlannedPool
from caraway.ingest.normaliser import Normaliser
from caraway.model.history import History
from caraway.model.kinds import AD_KINDS
from caraway.model.records import Batch, Poll
from caraway.twin.pool import Pool
from collectors.simulated_jobs import JobRecorder, SimulatedQueueReader

BACKFILL = 3600
# Twice what the first screen shows. An hour of its three pools would take three seconds.
SHORT_BACKFILL = 600
# Further behind than this, as after a night's suspend, the pool restarts instead of catching up.
MAX_LAG = 2 * BACKFILL
# Only the schedd changes by the second. The other daemons are read from the pool collector.
COLLECTOR_INTERVAL = 15
# A batch is cut short at either bound, to keep memory low and shutdown quick.
MAX_BATCH_POLLS = 720
MAX_BATCH_SECONDS = 2
# The pool may lead the clock by this much before the lead is looked into.
_SMALL_LEAD = 60


class EmbeddedPool:
    """Never writes a second that it has written before, unless the clock leaves its history."""

    def __init__(
        self,
        planned: PlannedPool,
        interval: int,
        history: History,
        monotonic: Callable[[], float] = time.monotonic,
        reader: SimulatedQueueReader | None = None,
        first_backfill: int = BACKFILL,
    ) -> None:
        self.info = planned.info
        self._spec = planned.spec
        self._interval = interval
        self._history = history
        self._monotonic = monotonic
        self._reader = reader or SimulatedQueueReader()
        self._first_backfill = first_backfill
        self._pool: Pool | None = None
        self._start = self._next = self._next_collector = 0
        # The time that the pool should have reached, and the monotonic reading when it was set.
        self._due = self._due_at = 0.0

    @property
    def behind(self) -> bool:
        return self._next <= self._due

    def sample(self, now: float) -> Batch:
        """The samples that are due, or the first of them if `behind` is still true."""
        began = self._monotonic()
        if self._pool is None or self._out_of_step(now):
            self._pool = self._restart(now)
        else:
            self._follow_clock(now, began)
        self._due_at = began
        batch = Batch(self.info)
        for _ in range(MAX_BATCH_POLLS):
            if not self.behind or self._monotonic() - began > MAX_BATCH_SECONDS:
                break
            self._poll(self._pool, batch)
        if batch.samples:
            batch.polls.append(Poll(self._next - self._interval, True, self._monotonic() - began))
        return batch

    def close(self) -> None:
        self._due = 0.0

    def _follow_clock(self, now: float, monotonic: float) -> None:
        # After the clock is set back, half speed keeps samples coming until the two meet again.
        self._due = max(now, self._due + (monotonic - self._due_at) / 2)

    def _out_of_step(self, now: float) -> bool:
        if self._due - now > _SMALL_LEAD + self._interval:
            return not self._already_sampled(now)
        return now - self._next > MAX_LAG

    def _already_sampled(self, now: float) -> bool:
        """Whether the time just ahead of the clock is history, as when it has been set back."""
        name, start = self.info.name, int(now)
        end = start + _SMALL_LEAD + self._interval
        return any(
            len(self._history.read(name, "schedd", schedd, ["DaemonStartTime"], start, end))
            for schedd in self._history.names(name, "schedd", start, end)
        )

    def _restart(self, now: float) -> Pool:
        self._start = self._next = self._next_collector = self._resume_time(now)
        self._due = max(now, self._start)
        self._normaliser = Normaliser.resume(self.info, self._history)
        self._jobs = JobRecorder(self._spec, self._reader)
        return Pool(self._spec, self._start, self._jobs.keeps_jobs)

    def _resume_time(self, now: float) -> int:
        span = self._history.span(self.info.name, "schedd")
        if span is None:
            return int(now) - self._first_backfill
        if span[1] > now and not self._already_sampled(now):
            # The newest samples were taken under a clock that was ahead.
            return int(now)
        return max(span[1] + 1, int(now) - BACKFILL)

    def _poll(self, pool: Pool, batch: Batch) -> None:
        moment = self._next
        pool.advance(moment - self._start)
        self._normaliser.add(batch, pool.poll("schedd", "direct"), moment, complete=("schedd",))
        if moment >= self._next_collector:
            self._next_collector = moment + COLLECTOR_INTERVAL
            for kind in AD_KINDS:
                if kind != "schedd":
                    self._normaliser.add(batch, pool.poll(kind), moment, complete=(kind,))
        self._next += self._interval
        if self.behind:
            self._jobs.add_past(batch, pool, moment)
        else:
            self._jobs.add_present(batch, pool, moment, self._interval)
