"""Many jobs: a column for each field of their records, and their ads."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from caraway.condor.ads.ad import Ad
from caraway.model.columns.ads import CORRECTED, AdColumns
from caraway.model.columns.columns import Columns, Rows, as_numpy, join_columns, to_array
from caraway.model.jobs.corrections import corrections
from caraway.model.jobs.job import Job, JobFilter, first_start, job_time, last_machine
from caraway.model.jobs.record import JobEvent, JobId, JobRecord, JobRun, Resources
from caraway.model.representable import representable
from caraway.model.usage.tally import Integers

_WHOLE, _REAL, _TEXT, _TRUTH = pa.int64(), pa.float64(), pa.string(), pa.bool_()
_RESOURCES = pa.struct(dict.fromkeys(Resources._fields, _REAL))
_RUN = pa.struct(
    {"start": _WHOLE, "end": _WHOLE, "resources": _RESOURCES, "machine": _TEXT}
    | {"committed": _WHOLE, "cpu_seconds": _REAL, "over": _TRUTH, "summed": _TRUTH}
    | {"gpus_busy": _REAL, "remote_pool": _TEXT, "nodes": pa.list_(_TEXT)}
)
_EVENT = pa.struct({"time": _WHOLE, "what": _TEXT, "reason": _TEXT})
_TUPLES: dict[object, Any] = {form._fields: form for form in (Resources, JobRun, JobEvent)}
_FIELDS = (*JobId._fields, *JobRecord._fields[1:])
# The type of each column that is not of whole numbers.
_FORMS = {
    **dict.fromkeys(("schedd", "source", "status", "submitter", "owner", "group"), _TEXT),
    **dict.fromkeys(("role", "machine"), _TEXT),
    **dict.fromkeys(("runs", "known_runs"), pa.list_(_RUN)),
    **dict.fromkeys(("finished", "failed", "logged"), _TRUTH),
    "requested": _RESOURCES,
    "memory_used": _REAL,
    "sources": pa.binary(),
    "events": pa.list_(_EVENT),
}
# The conditions of a JobFilter that a column must equal.
_EXACT = (
    *("cluster", "proc", "submitter", "owner", "machine"),
    *("schedd", "status", "failed", "finished"),
)
_PROCS = 2**32


class Provenance(NamedTuple):
    """What a store needs to merge a job with more news of it."""

    attribute_count: int
    # Whether an event log told of it.
    logged: bool
    # What each source said, packed. None if there was one.
    sources: bytes | None = None


class JobTable:
    def __init__(self, records: Columns, ads: AdColumns | None) -> None:
        self.records = records
        self.size = records.size
        # False if they were not asked for, or are damaged. Each ad is then empty.
        self.has_ads = ads is not None
        self._ads = ads

    @classmethod
    def of(cls, jobs: Sequence[Job], provenance: Sequence[Provenance] = ()) -> "JobTable":
        records = [job.record for job in jobs]
        provenance = provenance or [
            Provenance(len(job.ad), job.record.source == "event-log") for job in jobs
        ]
        ids, *others = zip(*records, strict=True)
        columns: dict[str, Sequence[Any]] = {
            **dict(zip(_FIELDS, [*zip(*ids, strict=True), *others], strict=True)),
            **dict(zip(Provenance._fields, zip(*provenance, strict=True), strict=True)),
            "time": list(map(job_time, records)),
            "started": list(map(first_start, records)),
            "machine": list(map(last_machine, records)),
            "finished": [record.finished for record in records],
            "failed": [record.failed for record in records],
            "known_runs": [None if j.known_runs in ((), j[0].runs) else j.known_runs for j in jobs],
        }
        arrays = {name: to_array(each, _FORMS.get(name, _WHOLE)) for name, each in columns.items()}
        return cls(Columns(pa.table(arrays)), AdColumns.of(list(map(_with_corrections, jobs))))

    @classmethod
    def join(cls, parts: Sequence["JobTable"]) -> "JobTable":
        if len(parts) == 1:
            return parts[0]
        records = join_columns(part.records for part in parts)
        return cls(records, AdColumns.join([part.ads for part in parts]))

    @property
    def ads(self) -> AdColumns:
        return self._ads or AdColumns.of([{}] * self.size)

    @property
    def times(self) -> Integers:
        return self.records.numpy("time")

    @property
    def numbers(self) -> Integers:
        """One number for the cluster and the proc, in their order."""
        numbers: Integers = self.records.numpy("cluster") * _PROCS + self.records.numpy("proc")
        return numbers

    def take(self, rows: Rows) -> "JobTable":
        return JobTable(self.records.take(rows), self._ads and self._ads.take(rows))

    def only(self, attributes: Collection[str]) -> "JobTable":
        return JobTable(self.records, self._ads and self._ads.only(attributes))

    def compact(self) -> "JobTable":
        """A copy that holds only its own rows, and no column of the ads that is empty in them."""
        ads = self.ads.columns.table()
        used = [0, *(n for n, column in enumerate(ads) if n and column.null_count < self.size)]
        return JobTable(Columns(self.records.table()), AdColumns(Columns(ads.select(used))))

    def remote_pools(self) -> set[tuple[str, str]]:
        """Each schedd with each pool that it flocked to."""
        runs = self.records["runs"]
        pools = runs.flatten().field("remote_pool")
        if pools.unique().to_pylist() in ([], [""]):
            return set()
        jobs = np.repeat(np.arange(self.size), as_numpy(runs.value_lengths()))
        schedds = self.records["schedd"].take(jobs).to_pylist()
        return {pair for pair in zip(schedds, pools.to_pylist(), strict=True) if pair[1]}

    def where(self, wanted: JobFilter) -> "JobTable":
        """The jobs that `wanted.passes`."""
        passes = np.ones(self.size, bool)
        if wanted.start is not None:
            passes &= self.times >= wanted.start
        bounds = {"time": wanted.end, "submitted": wanted.submitted_by}
        for name, latest in (bounds | {"started": wanted.started_by}).items():
            if latest is not None and passes.any():
                passes &= self.records.numpy(name) <= latest
        exact = wanted._asdict() | ({"proc": None} if wanted.cluster is None else {})
        for name in _EXACT:
            if (value := exact[name]) is not None and passes.any():
                passes &= self.equals(name, value)
        if wanted.domain is not None and passes.any():
            submitters = self.records["submitter"].cast(pa.string())
            ends = pc.ends_with(submitters, representable(f"@{wanted.domain}"), ignore_case=True)
            passes &= as_numpy(ends.fill_null(False))
        return self.take(passes)

    def equals(self, name: str, value: str | int) -> NDArray[np.bool_]:
        return as_numpy(pc.equal(self.records[name], representable(value)).fill_null(False))

    def job_records(self) -> list[JobRecord]:
        columns = list(map(_values, self.records.arrays(_FIELDS)))
        ids = map(JobId, *columns[: len(JobId._fields)])
        return list(map(JobRecord, ids, *columns[len(JobId._fields) :]))

    def provenance(self) -> list[Provenance]:
        return list(map(Provenance, *map(_values, self.records.arrays(Provenance._fields))))

    def jobs(self) -> list[Job]:
        records = self.job_records()
        ads = self.ads.ads() if self.has_ads else [{} for _ in records]
        found = zip(records, ads, _values(self.records["known_runs"]), strict=True)
        return [Job(record, ad, runs or record.runs) for record, ad, runs in found]


def _with_corrections(job: Job) -> Ad:
    found = corrections(job)
    return job.ad | {CORRECTED + name: value for name, value in found.items()} if found else job.ad


def _values(array: pa.Array) -> list[Any]:
    """With tuples for lists, and the model's own types for structs."""
    if pa.types.is_struct(array.type):
        return list(map(_TUPLES[tuple(array.type.names)], *map(_values, array.flatten())))
    if pa.types.is_list(array.type):
        members = tuple(_values(array.flatten()))
        ends = as_numpy(array.value_lengths().fill_null(0)).cumsum().tolist()
        return [members[start:end] for start, end in pairwise([0, *ends])]
    values: list[Any] = array.to_pylist()
    return values
