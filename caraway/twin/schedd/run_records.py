"""What the start and the end of a run add to its job, its schedd's statistics and the ledger."""

from functools import partial

from caraway.twin.environment import Environment
from caraway.twin.schedd.claim import Claim
from caraway.twin.schedd.jobs import RUNNING, Job
from caraway.twin.schedd.rounding import Rounding
from caraway.twin.stats import job_stats as stat
from caraway.twin.stats.job_stats import JobStats


class RunRecords:
    def __init__(self, env: Environment, rounding: Rounding) -> None:
        self._clock, self._ledger = env.clock, env.ledger
        self._overhead = env.config.real("SIM_JOB_OVERHEAD")
        self._rounding = rounding
        self._rounds_committed = rounding.has_rule("CommittedTime")
        self._rounds_wall_clock = rounding.has_rule("RemoteWallClockTime")
        # The running jobs, by size bucket and by the second of their first start.
        self.sizes = [0] * stat.SIZE_BUCKETS
        self.start_dates: dict[int, int] = {}

    def start(self, claim: Claim, stats: JobStats, now: int) -> None:
        job = claim.job
        submitter, request = job.submitter, job.request
        submitter.idle -= 1
        submitter.idle_cpus -= request.cpus
        submitter.running += 1
        submitter.running_weight += claim.slot.weight
        if not job.runs:
            job.first_start = now
            totals = stats.totals
            totals[stat.STARTED] += 1
            totals[stat.TIME_TO_START] += now - job.queued
            self._ledger.started += 1
            self._ledger.add_wait(now - job.ready)
        job.runs += 1
        job.status = RUNNING
        job.slot = claim.slot
        job.current_start = job.entered_status = now
        self.sizes[request.raw_size] += 1
        self.start_dates[job.first_start] = self.start_dates.get(job.first_start, 0) + 1
        if job.manager:
            job.manager.notice(job)

    def end(self, claim: Claim, stats: JobStats, now: int, goodput: bool) -> None:
        job = claim.job
        submitter, request = job.submitter, job.request
        job.last_run = seconds = now - job.current_start
        setting_up = int(claim.began + self._overhead / 2) - int(claim.began)
        stats.add_run(
            seconds, setting_up if setting_up < seconds else seconds, request.size, goodput
        )
        submitter.running -= 1
        submitter.running_weight -= claim.slot.weight
        submitter.core_seconds += (self._clock.now - claim.began) * request.cpus
        self.sizes[request.raw_size] -= 1
        if (alike := self.start_dates.pop(job.first_start)) > 1:
            self.start_dates[job.first_start] = alike - 1
        if self._rounds_wall_clock:
            job.wall_clock, grown = self._add_rounded(
                "RemoteWallClockTime", job.wall_clock, seconds
            )
            self._ledger.wall_clock += grown
        else:
            job.wall_clock += seconds
            self._ledger.wall_clock += seconds

    def commit(self, job: Job) -> None:
        """The work of the run that has just ended is kept."""
        seconds = job.last_run
        if self._rounds_committed:
            job.committed, grown = self._add_rounded("CommittedTime", job.committed, seconds)
            self._ledger.committed += grown
        else:
            job.committed += seconds
            self._ledger.committed += seconds

    def checkpoint(self, job: Job, work: float) -> None:
        job.remaining -= work
        job.checkpoints += 1
        if self._rounding.has_rule("NumCkpts"):
            stored = partial(self._rounding.stored, "NumCkpts")
            growth = stored(job.checkpoints) - stored(job.checkpoints - 1)
            self._ledger.add_rounded("NumCkpts", growth, 1)
        self.commit(job)

    def lose(self, claim: Claim) -> None:
        self._ledger.lost_core_seconds += (self._clock.now - claim.began) * claim.job.request.cpus

    def _add_rounded(self, name: str, written: float, amount: float) -> tuple[float, float]:
        """A sum is read back rounded before it is added to, so its error compounds.

        Returns the value now written, and how much the job ad's value grew.
        """
        before = self._rounding.stored(name, written)
        growth = self._rounding.stored(name, before + amount) - before
        self._ledger.add_rounded(name, growth, amount)
        return before + amount, growth
