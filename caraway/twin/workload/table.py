"""A workload CSV: time, submitter, runtime, and perhaps count, cpus, memory and attributes."""

import io
import re

from caraway.condor.ads.ad import Value
from caraway.errors import InputError, located
from caraway.limits import MAX_JOBS_IN_ROW, MAX_WORKLOAD_ATTRIBUTES
from caraway.text.source import Source
from caraway.text.tables import Table
from caraway.text.times import parse_duration
from caraway.twin.workload import fields
from caraway.twin.workload.dag_rows import DagRows
from caraway.twin.workload.listing import Listing
from caraway.twin.workload.model import Replay, Submission

REQUIRED_COLUMNS = ("time", "submitter", "runtime")
# The job attribute and the submit command mean the same as our column, so they fill it too.
_SPELLINGS = {
    "time": ("time",),
    "submitter": ("submitter",),
    "runtime": ("runtime",),
    "count": ("count",),
    "cpus": ("cpus", "RequestCpus", "request_cpus"),
    "memory": ("memory", "RequestMemory", "request_memory"),
    "held": ("held",),
    "deferral": ("deferral",),
    "dag": ("dag", "DAGManJobId"),
    "max_idle": ("max_idle", "maxidle", "JobMaterializeMaxIdle"),
    "max_jobs": ("max_jobs", "maxjobs"),
    "max_materialize": ("max_materialize", "JobMaterializeLimit"),
}
# Beside a column for the DAG.
_OF_A_NODE = {"node": ("node", "DAGNodeName"), "parents": ("parents", "DAGParentNodeNames")}
# Columns named as in a submit file, which also give the job attribute that the command would.
_SUBMIT_COMMANDS = {
    "gpus": "RequestGPUs",
    "request_gpus": "RequestGPUs",
    "require_gpus": "RequireGPUs",
    "concurrency_limits": "ConcurrencyLimits",
}
# Three numbers with the same mark between them, or a month's name.
_DATE = re.compile(
    r"[0-9]([-/.])[0-9]+\1[0-9]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE
)


def read_table(source: Source) -> Replay:
    table = Table(source.name, io.StringIO(source.text, newline=""), REQUIRED_COLUMNS)
    listing = Listing(source.name)
    rows = _Rows(table, listing.notes)
    dags = DagRows()
    for line, cells in table:
        submission = rows.submission(line, cells)
        if submission.node:
            dags.add(submission)
        elif submission.count:
            listing.add(submission)
    for submission in dags.members():
        listing.add(submission)
    return listing.replay()


class _Rows:
    def __init__(self, table: Table, notes: list[str]) -> None:
        self._table = table
        self._dated: bool | None = None
        self._places: dict[str, int] = {}
        has_dags = any(table.index(name) is not None for name in _SPELLINGS["dag"])
        for field, spellings in (_SPELLINGS | (_OF_A_NODE if has_dags else {})).items():
            for place in map(table.index, spellings):
                if place is not None:
                    self._places.setdefault(field, place)
        self._attributes = self._attribute_columns(notes)

    def submission(self, line: int, cells: list[str]) -> Submission:
        row = {field: cells[place] for field, place in self._places.items()}
        origin = f"{self._table.name}:{line}"
        read = self._table.number_or_text
        count, cpus, memory = (
            read(row.get(field, ""), line, field) for field in ("count", "cpus", "memory")
        )
        time, runtime = self._time(row["time"], line), read(row["runtime"], line, "runtime")
        extras = {name: read(cells[place], line, name) for place, name in self._attributes}
        held, deferral = (read(row.get(name, ""), line, name) for name in ("held", "deferral"))
        throttles = {name: read(row.get(name, ""), line, name) or None for name in fields.THROTTLES}
        dag, node, parents = (row.get(name, "").strip() for name in ("dag", "node", "parents"))
        with located(f"{self._table.name}:{line}"):
            if parents and not dag:
                raise InputError(f"parents is {parents[:60]!r}, but the row names no dag")
            return Submission(
                time=time,
                submitter=fields.submitter(row["submitter"]),
                runtime=_seconds("runtime", runtime),
                count=1 if count is None else fields.whole("count", count, 0, MAX_JOBS_IN_ROW),
                cpus=1 if cpus is None else fields.whole("cpus", cpus, 1, fields.MAX_CPUS),
                memory=None if memory is None else fields.memory(memory),
                attributes=_attributes(extras),
                origin=origin,
                held=_seconds("held", held or 0),
                deferral=_seconds("deferral", deferral or 0),
                workflow=fields.workflow(dag, throttles, self._table.name if dag else origin),
                node=(node or f"line{line}") if dag else "",
                parents=tuple(re.findall(r"[^\s,;]+", parents)),
            )

    def _time(self, cell: str, line: int) -> float:
        dated = _DATE.search(cell[:80]) is not None
        if self._dated is None:
            self._dated = dated
        if dated != self._dated:
            raise self._table.error(
                line, f"time is {cell[:60]!r}; give dates in every row, or seconds in every row"
            )
        if dated:
            return self._table.moment(cell, line, "time")
        value = self._table.number_or_text(cell, line, "time")
        with located(f"{self._table.name}:{line}"):
            return _seconds("time", value)

    def _attribute_columns(self, notes: list[str]) -> list[tuple[int, str]]:
        columns = []
        for place, column in enumerate(self._table.columns):
            name = re.sub(r"(?i)^\+|^MY\.|\s", "", column)
            if place in self._places.values() or not column:
                continue
            if fields.ATTRIBUTE_NAME.fullmatch(name):
                columns.append((place, name))
            else:
                notes.append(
                    f"{self._table.name}: column {column[:60]!r} is left out, "
                    "since a job attribute's name holds only letters, digits and _"
                )
        for place, name in list(columns):
            attribute = _SUBMIT_COMMANDS.get(name.lower())
            if attribute and attribute.lower() not in (other.lower() for _, other in columns):
                columns.append((place, attribute))
        if len(columns) + len(notes) > MAX_WORKLOAD_ATTRIBUTES:
            raise InputError(
                f"{self._table.name}: over the limit of {MAX_WORKLOAD_ATTRIBUTES} attribute columns"
            )
        return columns


def _seconds(name: str, value: float | str | None) -> float:
    if value is None:
        raise InputError(f"{name} is empty; give seconds, or a duration such as 10m")
    if not isinstance(value, str):
        return fields.seconds(name, value)
    with located(name):
        return parse_duration(value)


def _attributes(cells: dict[str, float | str | None]) -> dict[str, Value]:
    return {name: fields.attribute(name, cell) for name, cell in cells.items() if cell is not None}
