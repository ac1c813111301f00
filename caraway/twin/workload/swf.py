"""Traces in the Standard Workload Format: 18 numbers a job, with -1 for one that is unknown."""

import io
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from caraway.errors import InputError, located
from caraway.text.source import Source
from caraway.twin.workload import fields
from caraway.twin.workload.listing import Listing
from caraway.twin.workload.model import Replay, Submission

_FIELDS = 18
_ROW = re.compile(r"\s*+(?:-?[0-9][0-9.,]*+[\s;]++){11}")
# The format gives KiB for each processor. A trace that passes 4 TiB there means bytes a job.
_MOST_KIB_PER_PROCESSOR = 2**32
# A job that was swapped out has a row for each part: 2 goes on, 3 completes and 4 fails.
_PART_STATUSES = ("2", "3", "4")


class _Row(NamedTuple):
    line: int
    job: str
    is_part: bool
    submitted: float
    runtime: float
    processors: float
    memory: float
    user: str


def is_swf_row(line: str) -> bool:
    return _ROW.match(line) is not None


def read_swf(source: Source) -> Replay:
    listing = Listing(source.name)
    in_bytes = False
    parts: dict[str, list[_Row]] = defaultdict(list)
    for row in _rows(source):
        in_bytes = in_bytes or row.memory > _MOST_KIB_PER_PROCESSOR
        if row.is_part:
            parts[row.job].append(row)
    if parts:
        listing.notes.append(f"{source.name}: rows of status 2 to 4 are read as parts of one job")
    if in_bytes:
        listing.notes.append(
            f"{source.name}: requested memory is too large to be KiB a processor, "
            "so it is read as bytes a job"
        )
    for row in _whole_jobs(source, parts):
        if row.submitted < 0:
            listing.drop(row.line, "with no submit time")
        elif row.runtime < 0:
            listing.drop(row.line, "with no run time")
        elif row.processors <= 0:
            listing.drop(row.line, "with no processor count")
        else:
            listing.add(_submission(row, in_bytes, f"{source.name}:{row.line}"))
    return listing.replay()


def _whole_jobs(source: Source, parts: dict[str, list[_Row]]) -> Iterator[_Row]:
    """A job's parts are added up, unless the trace also has a row for the whole of it."""
    for row in _rows(source):
        if not row.is_part:
            parts.pop(row.job, None)
            yield row
    for rows in parts.values():
        timed = [row.runtime for row in rows if row.runtime >= 0]
        yield rows[0]._replace(runtime=sum(timed) if timed else -1)


def _submission(row: _Row, in_bytes: bool, origin: str) -> Submission:
    memory = row.memory / 2**20 if in_bytes else row.memory * row.processors / 1024
    with located(origin):
        return Submission(
            time=fields.seconds("the submit time", row.submitted),
            submitter=fields.submitter(row.user),
            runtime=fields.seconds("the run time", row.runtime),
            cpus=fields.whole("the processor count", row.processors, 1, fields.MAX_CPUS),
            memory=fields.memory(memory) if memory > 0 else None,
            origin=origin,
        )


def _rows(source: Source) -> Iterator[_Row]:
    started = False
    for line, text in enumerate(io.StringIO(source.text, newline=None), start=1):
        started = started or is_swf_row(text)
        if started and text.strip() and not text.lstrip().startswith((";", "#")):
            yield _row(source.name, line, text.replace(";", " ").split(maxsplit=_FIELDS))


def _row(name: str, line: int, words: list[str]) -> _Row:
    if len(words) < _FIELDS:
        raise InputError(f"{name}:{line}: {len(words)} fields, where a trace has {_FIELDS}")

    def field(number: int) -> float:
        word = words[number - 1]
        try:
            value = float(word.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f"{name}:{line}: field {number} is {word[:60]!r}; give a number or -1")
        return value

    allocated, user = field(5), words[11]
    return _Row(
        line,
        job=words[0],
        is_part=words[10] in _PART_STATUSES,
        submitted=field(2),
        runtime=field(4),
        processors=allocated if allocated > 0 else field(8),
        memory=field(10),
        user="unknown" if user == "-1" else f"user{user}" if user.isdigit() else user,
    )
