"""A row for each queued or finished job, as `caraway jobs` prints them, and jobs for a page."""

import heapq
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from caraway.analysis.jobs.attributes import as_text, check_attribute_name
from caraway.analysis.jobs.coverage import NO_JOB_RECORDS, expiry_notes, gap_notes
from caraway.analysis.jobs.evaluation import Constraint, Evaluator
from caraway.analysis.series.csv_writer import csv_header, csv_text_row
from caraway.analysis.series.lookup import find_pool
from caraway.condor.ads.ad import Expression, Value
from caraway.errors import InputError
from caraway.limits import MAX_JOB_COLUMNS, MAX_JOB_FRAME_CELLS
from caraway.model.columns.ads import AdColumns
from caraway.model.columns.jobs import JobTable
from caraway.model.history import History
from caraway.model.jobs.corrections import STATUS_CODES
from caraway.model.jobs.job import Job, JobFilter
from caraway.model.jobs.privacy import is_private
from caraway.model.jobs.record import JobRecord, jobs_to_come
from caraway.model.snapshots import QueueSnapshot, job_numbers
from caraway.model.usage.tally import Integers
from caraway.state import PoolState
from caraway.text.times import format_time

MAX_JOBS_PER_PAGE = 1000

DEFAULT_ATTRIBUTES = (
    *("Owner", "AccountingGroup", "JobStatus", "QDate", "JobStartDate", "CompletionDate"),
    *("RequestCpus", "RequestMemory", "RequestGPUs", "NumJobStarts", "RemoteWallClockTime"),
    *("CommittedTime", "MemoryUsage", "ExitCode", "HoldReasonCode", "LastRemoteHost"),
)

JOB_NAME = re.compile(r"([0-9]{1,10})(?:\.([0-9]{1,10}))?(?:/(.+))?")


class JobQuery(NamedTuple):
    pool: str
    # A ClassAd expression.
    constraint: str = ""
    attributes: tuple[str, ...] = ()
    start: int | None = None
    end: int | None = None


class JobRow(NamedTuple):
    time: int
    name: str
    values: list[Any]


# A job's time, cluster, proc, schedd and values.
_Entry = tuple[int, int, int, str, list[Any]]
_Form = Callable[[Value], Any]


class JobListing:
    """The jobs that a query selects, in time order. A bad query is refused at once."""

    def __init__(self, history: History, query: JobQuery, now: int) -> None:
        find_pool(history, query.pool)
        self._history, self._query, self._now = history, query, now
        self._state = PoolState(history, query.pool).as_of_queues()
        self.attributes = query.attributes or DEFAULT_ATTRIBUTES
        if len(self.attributes) > MAX_JOB_COLUMNS:
            message = f"more than the limit of {MAX_JOB_COLUMNS} attributes"
            raise InputError(message, option="attributes")
        for name in self.attributes:
            check_attribute_name(name, "attributes")
        self._constraint = Constraint(query.constraint, now)
        self._evaluator = Evaluator("attributes")
        self._counts: Counter[str] = Counter()
        # One queued job of each cluster that has more to make.
        self._materializing: dict[tuple[str, int], JobRecord] = {}
        self._unknown = {name.lower(): name for name in query.attributes}

    def rows(self, form: _Form = lambda value: value) -> Iterator[JobRow]:
        """Each distinct value is put through `form` once."""
        several = has_several_schedds(self._history, self._query.pool)
        entries = heapq.merge(self._recorded(form), self._only_queued(form), key=itemgetter(0))
        for time, cluster, proc, schedd, values in entries:
            name = f"{cluster}.{proc}"
            yield JobRow(time, f"{name}/{schedd}" if several and schedd else name, values)

    def csv(self) -> Iterator[bytes]:
        yield csv_header(self.attributes)
        for time, name, values in self.rows(_cell):
            label = csv_text_row([format_time(time), self._query.pool, "job", name])
            yield b",".join([label[:-1], *values]) + b"\n"

    def frame(self, most_cells: int | None = None) -> pd.DataFrame:
        most = (most_cells or MAX_JOB_FRAME_CELLS) // len(self.attributes)
        rows = list(islice(self.rows(), most + 1))
        if len(rows) > most:
            raise InputError(f"more than the limit of {most:,} jobs; give a narrower range")
        cells = ([v.text if isinstance(v, Expression) else v for v in row.values] for row in rows)
        labels = {
            "time": pd.to_datetime([row.time for row in rows], unit="s", utc=True),
            "pool": self._query.pool,
            "kind": "job",
            "name": [row.name for row in rows],
        }
        values = pd.DataFrame(cells, columns=list(self.attributes))
        return pd.concat([pd.DataFrame(labels), values], axis=1)

    def notes(self) -> list[str]:
        """What a reader should know. They are complete once the rows have been read."""
        history, (pool, _, _, start, end), counts = self._history, self._query, self._counts
        to_come = max(counts["to come"], jobs_to_come(self._materializing.values()))
        sentences = {
            "jobs left out as the job router's source copies of others": counts["routed"],
            "jobs with no JobStatus, since they have left the queue": counts["left"],
            "queued jobs that their schedd counted but did not name": counts["unnamed"],
            "jobs that late materialization has yet to make": to_come,
        }
        notes = [f"{text}: {count:,}" for text, count in sentences.items() if count]
        if not history.job_schedds(pool) and history.job_span(pool) is None:
            notes.append(f"{pool} {NO_JOB_RECORDS}")
        elif not counts["listed"]:
            why = (
                "meets the constraint" if counts["seen"] else "ended or was last seen in the range"
            )
            notes.append(f"no job of {pool} {why}")
            notes += [
                _absent(name, "; if it is text, put it in double quotes")
                for name in sorted(self._constraint.missing if counts["seen"] else ())
                if name.lower() != "currenttime"
            ]
        else:
            notes += map(_absent, self._unknown.values())
        doubts = self._constraint.doubts
        notes += [f"the constraint could not be settled for some jobs: {d}" for d in doubts]
        return notes + expiry_notes(history, pool, start) + gap_notes(history, pool, start, end)

    def _select(self, ads: AdColumns, form: _Form) -> tuple[Integers, list[list[Any]]]:
        """The rows that meet the constraint, and the values of each."""
        rows = self._constraint.select(ads)
        self._counts.update(seen=ads.size, listed=len(rows))
        ads, now, columns = ads.take(rows), np.full(len(rows), self._now), []
        for name in self.attributes if len(rows) else ():
            places, values = self._evaluator.values(ads, name, now)
            columns.append(map([*map(form, values)].__getitem__, places.tolist()))
            if any(value is not None for value in values):
                self._unknown.pop(name.lower(), None)
        return rows, list(map(list, zip(*columns, strict=True)))

    def _recorded(self, form: _Form) -> Iterator[_Entry]:
        where = JobFilter(self._query.start, self._query.end)
        for tables in self._history.job_tables(self._query.pool, where):
            entries: list[_Entry] = []
            while tables:
                jobs = self._settled(tables.pop(0))
                is_routed = jobs.equals("role", "routed")
                self._counts["routed"] += int(is_routed.sum())
                jobs = jobs.take(~is_routed)
                rows, values = self._select(jobs.ads, form)
                if values:
                    own = jobs.take(rows).records.arrays(("time", "cluster", "proc", "schedd"))
                    entries += zip(*(column.to_pylist() for column in own), values, strict=True)
            yield from sorted(entries, key=itemgetter(0, 1, 2))

    def _settled(self, jobs: JobTable) -> JobTable:
        """A job that was last seen in the queue may have left it since."""
        if jobs.equals("finished", True).all():
            return jobs
        departed, records = self._state.departed_jobs, jobs.job_records()
        has_left = np.array([departed.has_left(record) for record in records])
        self._counts["left"] += int(has_left.sum())
        for record, left in zip(records, has_left, strict=True):
            if record.to_come and not left:
                self._materializing[record.id.schedd, record.id.cluster] = record
        if not has_left.any():
            return jobs
        settled = JobTable.of(list(map(departed.settled, jobs.take(has_left).jobs())))
        return JobTable.join([jobs.take(~has_left), settled])

    def _only_queued(self, form: _Form) -> Iterator[_Entry]:
        """A sampled schedd's queued jobs have no records, only a place in a group of like jobs."""
        _, _, _, start, end = self._query
        for queue in sorted(self._state.queues.queues, key=lambda queue: queue.time):
            if (start is None or queue.time >= start) and (end is None or queue.time <= end):
                yield from self._grouped(queue, form)

    def _grouped(self, queue: QueueSnapshot, form: _Form) -> Iterator[_Entry]:
        pool = self._query.pool
        recorded = {
            job.record.name
            for schedd in {"", queue.schedd}
            for where in (JobFilter(finished=False), JobFilter(queue.time, finished=True))
            for job in self._history.jobs(pool, where._replace(schedd=schedd), with_ads=False)
        }
        numbers, places = [], []
        for place, group in enumerate(queue.groups):
            self._counts["to come"] += group.to_come
            if recorded.isdisjoint(group.jobs):
                self._counts["unnamed"] += group.size - len(group.jobs)
            if group.status not in ("completed", "removed"):
                own = [job_numbers(name) for name in group.jobs if name not in recorded]
                numbers += own
                places += [place] * len(own)
        if numbers:
            shared = [{"JobStatus": STATUS_CODES.get(g.status)} | g.ad for g in queue.groups]
            clusters, procs = zip(*numbers, strict=True)
            ads = AdColumns.of(shared).take(np.array(places))
            ads = ads.with_numbers("ClusterId", clusters).with_numbers("ProcId", procs)
            rows, values = self._select(ads, form)
            for row, of_job in zip(rows.tolist(), values, strict=True):
                yield queue.time, clusters[row], procs[row], queue.schedd, of_job


def has_several_schedds(history: History, pool: str) -> bool:
    """Whether a job's name needs its schedd's."""
    return len(history.job_schedds(pool)) > 1 or len(history.names(pool, "schedd")) > 1


def find_jobs(history: History, pool: str, name: str) -> list[Job]:
    """The jobs called 12, 12.0 or 12.0/<schedd>, the newest first: numbers come round again."""
    parts = JOB_NAME.fullmatch(name.strip())
    if parts is None:
        raise InputError(f"{name!r:.60} is not the name of a job; give one such as 12.0")
    cluster, proc, schedd = parts.groups()
    where = JobFilter(cluster=int(cluster), proc=int(proc) if proc else None, schedd=schedd)
    jobs = history.jobs(pool, where, newest_first=True, limit=MAX_JOBS_PER_PAGE)
    state = PoolState(history, pool).as_of_queues()
    return [job if job.record.finished else state.departed_jobs.settled(job) for job in jobs]


def _absent(name: str, advice: str = "") -> str:
    if is_private(name):
        return f"{name} is never stored"
    return f"none of these jobs has {name}{advice}"


def _cell(value: Value) -> bytes:
    """A negative number is no formula, and gets no apostrophe."""
    text = as_text(value)
    is_text = isinstance(value, str | Expression) or text.startswith("real")
    return csv_text_row([text])[:-1] if is_text else text.encode()
