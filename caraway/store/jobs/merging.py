"""Adding jobs to those that are stored, so that each is there once."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from caraway.condor.ads.ad import Ad
from caraway.model.columns.jobs import JobTable, Provenance
from caraway.model.jobs.job import Job
from caraway.model.jobs.record import JobRecord
from caraway.model.representable import to_msgpack
from caraway.model.usage.table import DAY
from caraway.model.usage.tally import Integers
from caraway.store.jobs.block_writer import BlockWriter
from caraway.store.jobs.blocks import Block, identities
from caraway.store.jobs.sources import Report, Reports, add_reports, record_of, runs_of

_REPORTS = msgspec.msgpack.Decoder(Reports)


class JobMerger:
    def __init__(self, writer: BlockWriter, counts: Counter[str]) -> None:
        """`counts` is by the fields of Stored."""
        self.writer, self._counts = writer, counts
        # By damaged block, how many jobs of its time have come since.
        self._replacements: Counter[int] = Counter()

    def add(self, tables: Sequence[JobTable]) -> None:
        """As a rule a job is new. Only the others are taken out of their columns."""
        blocks = self.writer.blocks
        offered = self._without_expired(JobTable.join(tables))
        stored: dict[Block, JobTable] = {}
        for block in blocks.sharing_clusters([offered]):
            if jobs := blocks.read(block):
                stored[block] = jobs.take(np.isin(jobs.numbers, offered.numbers))
            else:
                offered = self._in_place_of(block, offered)
        numbers = _contested([offered, *stored.values()])
        is_contested = np.isin(offered.numbers, numbers)
        self._counts["new_jobs"] += int(np.count_nonzero(~is_contested))
        added = [offered.take(~is_contested)]
        if is_contested.any():
            touched = [b for b, jobs in stored.items() if np.isin(jobs.numbers, numbers).any()]
            added += self._merge(offered.take(is_contested), touched)
        self.writer.add(added)

    def _merge(self, offered: JobTable, blocks: list[Block]) -> list[JobTable]:
        """Takes the jobs that change out of their blocks, and returns them as they now are."""
        stored = {b: jobs for b in blocks if (jobs := self.writer.blocks.read(b, with_ads=True))}
        tables = [offered, *(t.take(np.isin(t.numbers, offered.numbers)) for t in stored.values())]
        new: defaultdict[int, list[Report]] = defaultdict(list)
        old: defaultdict[int, list[Reports]] = defaultdict(list)
        for place, jobs in enumerate(tables):
            for number, reports in _reports(place, jobs):
                if place:
                    old[number].append(reports)
                else:
                    new[number] += reports
        changed: dict[int, list[Reports]] = {}
        for number, given in new.items():
            merged = add_reports(old[number], given)
            self._count([*map(record_of, old[number])], [*map(record_of, merged)])
            if set(merged) != set(old[number]):
                changed[number] = merged
        if not changed:
            return []
        for block, jobs in stored.items():
            if (gone := np.isin(jobs.numbers, list(changed))).any():
                self.writer.remove(block, jobs, gone)
        each = [reports for merged in changed.values() for reports in merged]
        return [table_of(each, _ads(tables, [reports[0].ad for reports in each]))]

    def _without_expired(self, offered: JobTable) -> JobTable:
        expired = self.writer.expired
        # An event log may be in another zone.
        if expired.until is None or not (is_old := offered.times <= expired.until + DAY).any():
            return offered
        old = offered.take(is_old)
        is_old[is_old] = list(map(expired.includes, old.numbers.tolist(), old.job_records()))
        self._counts["known_jobs"] += int(np.count_nonzero(is_old))
        return offered.take(~is_old)

    def _in_place_of(self, damaged: Block, offered: JobTable) -> JobTable:
        """Jobs of a damaged block's time may be its own. It goes once as many have come again."""
        inside = (offered.times >= damaged.first_time) & (offered.times <= damaged.last_time)
        if not inside.any():
            return offered
        if not self.writer.write_off(damaged):
            self._counts["known_jobs"] += int(np.count_nonzero(inside))
            return offered.take(~inside)
        self._replacements[damaged.id] += int(np.count_nonzero(inside))
        if self._replacements[damaged.id] >= damaged.jobs:
            self.writer.blocks.delete(damaged)
        return offered

    def _count(self, before: list[JobRecord], after: list[JobRecord]) -> None:
        different = sum(job not in before for job in after)
        new = max(len(after) - len(before), 0)
        self._counts["new_jobs"] += new
        self._counts["changed_jobs"] += different - new
        self._counts["known_jobs"] += not different


def table_of(jobs: Sequence[Reports], ads: Sequence[Ad]) -> JobTable:
    """Of each job's reports, and the ad of the first of them."""
    provenance = [
        Provenance(
            reports[0].attribute_count,
            any(report.record.source == "event-log" for report in reports),
            to_msgpack([report[:2] for report in reports]) if len(reports) > 1 else None,
        )
        for reports in jobs
    ]
    return JobTable.of(list(map(Job, map(record_of, jobs), ads, map(runs_of, jobs))), provenance)


def _contested(tables: Sequence[JobTable]) -> Integers:
    """The numbers under which two of these may be one job. A log's dates may be hours out."""
    numbers = np.concatenate([jobs.numbers for jobs in tables])
    logged = np.concatenate([jobs.records.numpy("logged") for jobs in tables])
    hashes = np.concatenate([identities(jobs) for jobs in tables])
    found: Integers = numbers[_is_repeated(hashes) | (logged & _is_repeated(numbers))]
    return found


def _is_repeated(values: Integers) -> NDArray[np.bool_]:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.greater(counts[places], 1)


def _reports(place: int, jobs: JobTable) -> Iterator[tuple[int, Reports]]:
    found = zip(jobs.numbers.tolist(), jobs.job_records(), jobs.provenance(), strict=True)
    for row, (number, record, (count, _, sources)) in enumerate(found):
        first, *others = _REPORTS.decode(sources) if sources else (Report(record, count),)
        # Any ad is better than a damaged one.
        first = Report(first.record, count if jobs.has_ads else -1, (place, row))
        yield number, (first, *others)


def _ads(tables: Sequence[JobTable], places: Sequence[tuple[int, int] | None]) -> list[Ad]:
    rows = defaultdict(list)
    for place, row in filter(None, places):
        rows[place].append(row)
    found = {place: iter(tables[place].ads.take(np.array(rows[place])).ads()) for place in rows}
    return [next(found[place[0]]) if place else {} for place in places]
