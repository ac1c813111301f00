"""Imports saved ads, jobs and CSV files: all of them, or nothing."""

import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from time import time as now
from typing import BinaryIO, NamedTuple

from caraway.condor.ads.ad import Ad
from caraway.condor.ads.reader import ad_form
from caraway.errors import InputError
from caraway.ingest.ad_fields import checked_name, kind_of
from caraway.limits import MAX_POOLS_PER_IMPORT
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.event_log import is_event_log
from caraway.model.jobs.from_ad import is_job_ad, job_from_ad
from caraway.model.jobs.job import Job
from caraway.model.jobs.reader import LocatedJob, read_jobs_and_ads
from caraway.model.kinds import KINDS, USER_KINDS, find_kind
from caraway.model.records import Batch, PoolInfo
from caraway.store import Store
from caraway.store.restricted import FROM_REAL_JOBS
from caraway.text.counts import count_of, first_few
from caraway.text.tables import MAX_TITLE_LINES, has_header
from collectors.files.csv_forms import AdRow, SampleRow, read_ad_rows, read_samples
from collectors.files.other_files import not_imported, refusal_of_other_file
from collectors.files.pool_import import PoolImport
from collectors.files.progress import metered
from collectors.files.queue_snapshots import is_group_ad
from collectors.files.spelling import Spelling

DEFAULT_POOL = "imported"
MAX_SKIPS_NAMED = 20

_WHOLE_ADS = "it may be cut off, or saved with too few attributes"
# Any of these marks a CSV of samples, even one that has lost a column.
_SAMPLE_HEADERS = (("time", "pool"), ("time", "kind"), ("name", "pool"))
_JOB_HEADERS = (("ClusterId", "ProcId"), ("GlobalJobId", "QDate"))
_AD_HEADERS = (("Name", "MyType"), ("Name", "LastHeardFrom"), ("Name",), ("time",))


class ImportReport(NamedTuple):
    pools: list[str]
    # Samples that were new or changed, and samples that the store already had.
    stored: int
    unchanged: int
    skipped: list[str]
    # The same of jobs.
    stored_jobs: int = 0
    unchanged_jobs: int = 0

    def summary(self) -> str:
        has_jobs = self.stored_jobs or self.unchanged_jobs
        has_samples = self.stored or self.unchanged or not has_jobs
        counts = [count_of(self.stored, "sample")] if has_samples else []
        counts += [count_of(self.stored_jobs, "job")] if has_jobs else []
        text = f"Stored {' and '.join(counts)} in {', '.join(self.pools)}"
        known = self.unchanged + self.unchanged_jobs
        text += f"; {known:,} already there." if known else "."
        return "\n".join([text, *self.skipped])


def import_files(
    store: Store,
    files: Sequence[tuple[str, BinaryIO]],
    pool: str | None,
    kind: str | None,
    time: int | None = None,
    progress: Callable[[float], None] | None = None,
    *,
    rename: bool = True,
) -> ImportReport:
    """Raises InputError, and stores nothing, if any of the files is at fault.

    `kind` is the kind of ads that state none; ads and rows of other kinds are skipped. `time`
    is for ads that carry none. Without `rename`, `pool` is only for files that name no pool.
    """
    if kind is not None:
        find_kind(kind)
    run = _Import(store, None if pool is None else checked_name(pool), kind, time, rename)
    stored = store.append(run.batches(metered(files, progress)))
    notes = [*stored.notes, *first_few(run.notes, MAX_SKIPS_NAMED)]
    samples = stored.new + stored.replaced, stored.unchanged
    jobs = stored.new_jobs + stored.changed_jobs, stored.known_jobs
    return ImportReport(list(run.pools), *samples, notes, *jobs)


class _Import:
    def __init__(
        self, store: Store, pool: str | None, kind: str | None, time: int | None, rename: bool
    ) -> None:
        self.pools: dict[str, PoolImport] = {}
        self._store = store
        self._pool, self._kind, self._time = pool, kind, time
        self._new_name = pool if rename else None
        self._stored_pools = {info.name: info for info in store.pools()}
        self._sampled = {name for name in self._stored_pools if store.last_poll(name)}
        self._spelling = Spelling(
            name
            for each in self._stored_pools
            for of in KINDS
            for name in store.attributes(each, of)
        )
        self._hidden: set[str] = set()
        self.notes: list[str] = []
        # The rest is of the file that is being read.
        self._other_types: Counter[str] = Counter()
        self._used = self._line = 0
        self._first_pool: str | None = None
        # Since its last job: whether any ad had a MyType, and the line and kind of one with none.
        self._is_typed = False
        self._untyped: tuple[int, str | None] | None = None

    def batches(self, files: Iterable[tuple[str, io.BufferedReader]]) -> Iterator[Batch]:
        for name, file in files:
            head = file.peek()
            try:
                yield from self._read(name, file)
            except InputError as error:
                raise (not self._used and refusal_of_other_file(name, head)) or error from None
        for pool in self.pools.values():
            yield pool.take_last_batch()

    def _read(self, name: str, file: io.BufferedReader) -> Iterator[Batch]:
        header = None if is_event_log(file.peek()) else _table_header(file.peek())
        self._other_types.clear()
        self._used, self._first_pool = 0, None
        self._is_typed, self._untyped = False, None
        for row in self._rows(name, file, header):
            self._line = row.line
            try:
                if isinstance(row, SampleRow):
                    pool = self._add_sample(row)
                else:
                    pool = self._add_ad(row) if isinstance(row, AdRow) else self._add_job(name, row)
            except InputError as error:
                raise InputError(f"{name}:{self._line}: {error}", option=error.option) from None
            self._used += pool is not None
            if pool and pool.is_full:
                yield pool.take_batch()
        others = ", ".join(f"{n:,} {what}" for what, n in self._other_types.most_common(10))
        if not self._used:
            raise _nothing_to_store(name, others)
        if others:
            self.notes.append(f"{name}: skipped other kinds: {others}")
        for pool in self.pools.values():
            pool.end_file(may_be_snapshot=header is None)
            yield pool.take_batch()

    def _rows(
        self, name: str, file: io.BufferedReader, header: tuple[str, ...] | None
    ) -> Iterator[SampleRow | AdRow | LocatedJob]:
        if header is None:
            saved, respell = self._time or int(now()), self._spelling.respell
            return (
                each if isinstance(each, LocatedJob) else AdRow(each.line, respell(each.ad), None)
                for each in read_jobs_and_ads(name, file, self.notes, saved, seen=self._time)
            )
        if header in _SAMPLE_HEADERS:
            return read_samples(name, file, self._spelling, self.notes)
        rows = read_ad_rows(
            name, file, ["Name"] if header == ("time",) else header, self._spelling, self.notes
        )
        if header in _JOB_HEADERS:
            return self._as_jobs(name, rows)
        if self._pool is None:
            raise InputError(f"{name}: a CSV of polled ads names no pool; give one", option="pool")
        return rows

    def _as_jobs(self, name: str, rows: Iterable[AdRow]) -> Iterator[LocatedJob]:
        for line, ad, _ in rows:
            if not is_job_ad(attributes := JobAttributes(ad)):
                raise InputError(f"{name}:{line}: this job has no QDate; {_WHOLE_ADS}")
            yield LocatedJob(job_from_ad(attributes, self._time), line, ad)

    def _add_job(self, name: str, job: LocatedJob) -> PoolImport | None:
        """Like `_add_ad` and `_add_sample`, gives the pool that took it, unless it is skipped."""
        record, line, ad = job
        self._is_typed, self._untyped = False, None
        if self._kind is not None:
            self._skip("Job")
            return None
        if record.id.proc < 0 and record.role != "factory":
            raise InputError(f"this job has no ClusterId and ProcId; {_WHOLE_ADS}")
        pool = self._open(self._pool or DEFAULT_POOL)
        if record.role == "factory":
            factory = f"cluster {record.id.cluster} has {record.to_come:,} jobs to come"
            self.notes.append(f"{name}:{line}: {factory}, and is no job itself")
        pool.add_job(Job(record, ad))
        return pool

    def _add_ad(self, row: AdRow) -> PoolImport | None:
        line, ad, time = row
        wanted = self._kind
        if wanted and not KINDS[wanted].my_types:
            wanted = KINDS[wanted].publisher
        if self._kind is None and "MyType" not in ad and is_group_ad(ad):
            pool = self._open(self._pool or DEFAULT_POOL)
            pool.add_job_group(ad, self._time)
            return pool
        if self._kind is None and _is_undated_job(ad):
            raise InputError(f"this job has no QDate; {_WHOLE_ADS}")
        if "MyType" in ad:
            self._is_typed = True
        elif _is_config(ad):
            advice = "give it as the config of a check or a what-if"
            raise InputError(f"this looks like a config file; {advice}")
        else:
            guess = (self._untyped[1] if self._untyped else wanted) or _guess_kind(ad)
            if not (guess or "Name" in ad):
                raise not_imported("this has no MyType or Name, and is no job")
            self._untyped = line, guess
            ad["MyType"] = KINDS[guess or "schedd"].my_types[0]
        if self._is_typed and self._untyped:
            self._line = self._untyped[0]
            raise InputError("this ad has no MyType; it may be cut off")
        kind = kind_of(ad)
        if kind is None or wanted not in (None, kind):
            self._skip(str(ad["MyType"]))
            return None
        pool = self._open(self._pool or DEFAULT_POOL)
        pool.add_ad(kind, ad, time or self._time)
        return pool

    def _add_sample(self, row: SampleRow) -> PoolImport | None:
        _, written, sample = row
        if self._kind not in (None, sample.kind):
            self._skip(sample.kind)
            return None
        first = self._first_pool = self._first_pool or written
        if self._new_name is not None and written != first:
            message = f"one pool name would merge {first} and {written}; give none to keep both"
            raise InputError(message, option="pool")
        pool = self._open(self._new_name or written, written.startswith("sim:"))
        if sample.kind in USER_KINDS and pool.info.name.startswith("sim:"):
            self._hide_from_guests(pool.info.name)
        pool.add_sample(sample)
        return pool

    def _hide_from_guests(self, pool: str) -> None:
        """A replay of real jobs can have the name of a pool that is served to everybody."""
        if pool not in self._hidden:
            self._hidden.add(pool)
            self._store.put(FROM_REAL_JOBS + pool, b"")

    def _open(self, name: str, labelled_simulated: bool = False) -> PoolImport:
        """The pool that takes an ad or row, unless that would mix simulated data with real."""
        if name not in self.pools:
            if len(self.pools) >= MAX_POOLS_PER_IMPORT:
                raise InputError(f"more than the limit of {MAX_POOLS_PER_IMPORT} pools")
            self.pools[name] = PoolImport(self._describe(name, labelled_simulated), self._store)
        origin = self._stored_pools.get(name, self.pools[name].info).origin
        if labelled_simulated and origin != "simulated":
            raise InputError(
                f"these samples are simulated and {name} is not; name another pool", option="pool"
            )
        if not labelled_simulated and origin == "simulated" and name in self._sampled:
            raise InputError(
                f"{name} is a simulated pool and this data is not; name another pool", option="pool"
            )
        return self.pools[name]

    def _describe(self, name: str, labelled_simulated: bool) -> PoolInfo:
        """The store keeps a sampled pool so, and does not take what is imported for its present."""
        stored = self._stored_pools.get(name)
        if stored is None:
            simulated = labelled_simulated or name.startswith("sim:")
            return PoolInfo(name, "simulated" if simulated else "imported", name)
        if stored.origin == "live" or name in self._sampled:
            return stored._replace(origin="imported")
        return stored

    def _skip(self, what: str) -> None:
        known = what in self._other_types or len(self._other_types) < MAX_SKIPS_NAMED
        self._other_types[
            what if known and what.isidentifier() and len(what) < 40 else "other"
        ] += 1


def _table_header(head: bytes) -> tuple[str, ...] | None:
    """The columns that give away the table that starts so, or None for a file of ads."""
    lines = head.splitlines()[:MAX_TITLE_LINES]
    if any(ad_form(line) in ("json", "xml", "new") for line in lines):
        return None
    # A title such as sep=; looks like an attribute, and an attribute's list like a header.
    top = b"\n".join(line for line in lines if not ad_form(line)).decode("utf-8-sig", "replace")
    headers = (*_SAMPLE_HEADERS, *_JOB_HEADERS, *_AD_HEADERS)
    return next((columns for columns in headers if has_header(top, columns)), None)


def _is_undated_job(ad: Ad) -> bool:
    if "MyType" in ad:
        return str(ad["MyType"]).lower() == "job"
    return any(name.lower() in ("clusterid", "globaljobid", "jobstatus") for name in ad)


def _is_config(ad: Ad) -> bool:
    """Knobs are written in capitals, and an ad's attributes are not."""
    return "Name" not in ad and 2 * sum(name.isupper() for name in ad) > len(ad)


def _guess_kind(ad: Ad) -> str | None:
    """The kind with the most telltales. Daemons come first: a collector also counts idle jobs."""
    candidates = [kind for kind in KINDS.values() if ad.keys() & kind.telltales]
    candidates.sort(key=lambda kind: (not kind.is_daemon, -len(ad.keys() & kind.telltales)))
    return candidates[0].name if candidates else None


def _nothing_to_store(name: str, others: str) -> InputError:
    found = f"it has only {others}" if others else "it has no ads or rows"
    expected = f"jobs, or one of {', '.join(KINDS)}"
    return InputError(f"{name}: nothing to store: {found}; expected {expected}")
