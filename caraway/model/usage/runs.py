"""Jobs' runs as arrays, cut at the edges of periods and summed into usage."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from caraway.model.jobs.record import JobRecord, JobRun
from caraway.model.usage.table import (
    DAY,
    NEVER,
    NO_USAGE,
    PERIODS,
    SCALE,
    UsageTable,
    join_usage,
)
from caraway.model.usage.tally import Integers, Tally

# A run past any of these is a faulty report. It counts as invalid, and as using nothing.
MAX_RUN_SECONDS = 3 * 366 * DAY
MAX_RUN_CORES = 10**7
MAX_RUN_MEMORY = 10**10

_PIECES_AT_A_TIME = 100_000
_UNKNOWN = -1


class _Run(NamedTuple):
    job: int
    start: int
    end: int
    # Only on a job's first run.
    wait: int
    # These two count when the run ends.
    failed: bool
    invalid: bool
    # From here on, Usage's figures for the whole run, which are spread evenly over it.
    core_seconds: float = 0
    goodput_core_seconds: float = 0
    gpu_seconds: float = 0
    cpu_seconds: float = 0
    measured_core_seconds: float = 0
    memory_used: float = 0
    memory_provisioned: float = 0


_SPREAD_FROM = _Run._fields.index("core_seconds")


class RunTable:
    """The runs on a slot that condor_history tells of: those of finished jobs, and epochs.

    A queue is seen only now and then, and a job's figures are not final until it has left.
    """

    def __init__(self, jobs: Sequence[JobRecord]) -> None:
        self._jobs = jobs
        self._machines: list[str] = []
        rows = []
        for place, job in enumerate(jobs):
            for run in job.counted_runs if job.finished or job.source == "epoch" else ():
                if run.over:
                    rows.append(_describe(place, job, run))
                    # An ad names only the last machine, even if earlier runs were elsewhere.
                    self._machines.append(run.machine or job.runs[-1].machine)
        columns = (
            np.fromiter(chain.from_iterable(rows), np.float64).reshape(-1, len(_Run._fields)).T
        )
        whole = columns[:_SPREAD_FROM].astype(np.int64)
        self._job, self._start, self._end, self._wait, self._failed, self._invalid = whole
        self._spread = columns[_SPREAD_FROM:] * SCALE

    def usage_by(
        self,
        by: str,
        start: int | None = None,
        end: int | None = None,
        *,
        only: int | None = None,
        period: int | None = None,
    ) -> UsageTable:
        """By a key of PERIODS, from `start` to just before `end`; or in the period at `only`."""
        if by == "machine":
            names = self._machines
        else:
            of_jobs = [job.id.schedd if by == "schedd" else getattr(job, by) for job in self._jobs]
            names = self._per_run(of_jobs)
        return self._usage(names, period or PERIODS[by], start, end, only)

    def usage_named(
        self, job_names: list[str], start: int | None, end: int | None, period: int
    ) -> UsageTable:
        """By a name that is given for each job."""
        return self._usage(self._per_run(job_names), period, start, end, None)

    def _per_run(self, job_names: list[str]) -> list[str]:
        return [job_names[job] for job in self._job.tolist()]

    def _usage(
        self,
        run_names: list[str],
        period: int,
        start: int | None,
        end: int | None,
        only: int | None,
    ) -> UsageTable:
        places = {name: place for place, name in enumerate(dict.fromkeys(run_names))}
        names, codes = list(places), np.array([places[name] for name in run_names], np.int64)
        low = self._start if start is None else np.maximum(self._start, start)
        high = self._end if end is None else np.minimum(self._end, end)
        instant = (self._start == self._end) & (low == self._start)
        runs = np.flatnonzero((high > low) | (instant & (end is None or low < end)))
        # A job's runs under one name lie together, oldest first.
        runs = runs[np.lexsort((codes[runs], self._job[runs]))]
        first, last = low // period * period, np.maximum(high - 1, low) // period * period

        before = np.full(len(codes), NEVER)
        follows = (np.diff(self._job[runs]) == 0) & (np.diff(codes[runs]) == 0)
        before[runs[1:][follows]] = last[runs[:-1][follows]]
        waited = (self._wait != _UNKNOWN) & (low == self._start)
        if only is not None:
            runs = runs[(first[runs] <= only) & (only <= last[runs])]
            before, waited = np.where(first < only, only - period, before), waited & (first == only)
            first = last = np.full(len(codes), only)

        began = runs[waited[runs]]
        keys = np.array([codes[began], first[began], self._wait[began]])
        parts = [UsageTable(NO_USAGE.sums, Tally(names, keys, np.ones((1, len(began)), np.int64)))]
        for run, step in _pieces(runs, (last - first)[runs] // period + 1):
            time = first[run] + step * period
            keys = np.array([codes[run], time, np.where(step, time - period, before[run])])
            ends = np.maximum(low[run], time), np.minimum(high[run], time + period)
            sums = Tally(names, keys, self._share(run, *ends)).summed()
            parts.append(UsageTable(sums, NO_USAGE.waits))
        return join_usage(parts).summed()

    def _share(self, run: Integers, low: Integers, high: Integers) -> Integers:
        """The figures of a part of each run. Rounded so, a run's parts add up to all of it."""
        start, spread = self._start[run], self._spread[:, run]
        length = np.maximum(self._end[run] - start, 1)
        spent = np.rint(spread * ((high - start) / length)) - np.rint(
            spread * ((low - start) / length)
        )
        ends = (high == self._end[run]) * SCALE
        counts = np.full(len(run), SCALE), self._failed[run] * ends, self._invalid[run] * ends
        return np.vstack([counts[0], spent.clip(max=2**62).astype(np.int64), *counts[1:]])


def _describe(place: int, job: JobRecord, run: JobRun) -> _Run:
    wait = job.wait if run is job.runs[0] else None
    wait = _UNKNOWN if wait is None else wait
    failed = run is job.runs[-1] and job.failed
    seconds, (cpus, memory, gpus) = run.seconds, run.resources
    if not 0 <= seconds <= MAX_RUN_SECONDS or max(cpus, gpus) > MAX_RUN_CORES:
        return _Run(place, run.end, run.end, wait, failed, invalid=True)
    cpu, used = run.valid_cpu_seconds, job.memory_used
    if not memory or used is None or max(memory, used) > MAX_RUN_MEMORY:
        memory = used = 0
    return _Run(
        place,
        run.start,
        run.end,
        wait,
        failed,
        cpu is None and run.cpu_seconds is not None,
        seconds * cpus,
        run.committed * cpus,
        seconds * gpus,
        cpu or 0,
        0 if cpu is None else seconds * cpus,
        seconds * used,
        seconds * memory,
    )


def _pieces(runs: Integers, counts: Integers) -> Iterator[tuple[Integers, Integers]]:
    """For each period of each run, the run and how many of its periods came before."""
    ends = counts.cumsum()
    for offset in range(0, int(counts.sum()), _PIECES_AT_A_TIME):
        pieces = np.arange(offset, min(offset + _PIECES_AT_A_TIME, ends[-1]))
        which = np.searchsorted(ends, pieces, side="right")
        yield runs[which], pieces - (ends - counts)[which]
