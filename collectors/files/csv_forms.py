"""The tables that can be imported: Caraway's own samples, polled ads, and jobs."""

import io
import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import BinaryIO, NamedTuple

from caraway.analysis.series.csv_writer import unescape_cell
from caraway.condor.ads.ad import Ad, Value
from caraway.condor.ads.lines import ATTRIBUTE_NAME
from caraway.errors import InputError
from caraway.ingest.ad_fields import CLOCKS, MAX_TIME, QUALIFIERS, as_time, checked_name
from caraway.limits import MAX_LINE_BYTES
from caraway.model.kinds import KINDS
from caraway.model.metrics import HISTOGRAMS, canonical, is_declared
from caraway.model.records import Sample
from caraway.text.source import NOT_TEXT
from caraway.text.tables import Table
from collectors.files.spelling import Spelling

_SAMPLE_COLUMNS = ("time", "pool", "kind", "name")

# These are text even where they look like numbers.
_NAMES_IN_JOBS = ("Owner", "User", "AcctGroup", "AcctGroupUser", "AccountingGroup", "ProjectName")
# A job's own, as QDate and EnteredCurrentStatus.
_DATE = re.compile(r"(?i)(Q|Job\w*|Completion)Date|EnteredCurrentStatus|ServerTime")
_MAX_REMEMBERED_CELLS = 50_000
_WORDS: dict[str, Value] = {
    **dict.fromkeys(("", "undefined", "nan", "null", "none", "n/a", "#n/a", "na", "-")),
    "true": True,
    "false": False,
}
_HISTOGRAM_NAMES = {prefix + each.name for each in HISTOGRAMS for prefix in ("", "Recent")}
# A spreadsheet counts days from 1900; these are the years 1982 to 2091.
_DAY_NUMBER = re.compile(r"[3-6][0-9]{4}([.,][0-9]+)?")
_EPOCH_SECONDS = re.compile(r"-?[0-9]{1,10}")
_ROUNDED = re.compile(r"[0-9][.,][0-9]{1,7}[eE]\+?[0-9]+")
_WHOLE_MINUTE = re.compile(r"(?<![0-9:+-])[0-9]{1,2}:[0-9]{2}(?![0-9:])")


class SampleRow(NamedTuple):
    line: int
    pool: str
    sample: Sample


class AdRow(NamedTuple):
    line: int
    ad: Ad
    # The time of the poll, where the ad has none of its own.
    time: int | None


def read_samples(
    name: str, file: BinaryIO, spelling: Spelling, notes: list[str]
) -> Iterator[SampleRow]:
    table = Table(name, _text_lines(name, file), _SAMPLE_COLUMNS)
    keys = [table.index(column) or 0 for column in _SAMPLE_COLUMNS]
    columns = _Columns(table, keys, spelling, notes)
    times = _Times(table)
    for line, cells in table:
        when, pool, kind, daemon = (cells[index] for index in keys)
        if kind.lower() not in KINDS:
            raise table.error(line, f"kind is {kind[:40]!r}; expected one of {', '.join(KINDS)}")
        pool, daemon = (_name(table, line, unescape_cell(cell)) for cell in (pool, daemon))
        values = columns.numbers(line, cells)
        time = times.read(line, when, (pool, kind, daemon), cells)
        yield SampleRow(line, pool, Sample(kind.lower(), daemon, time, values))


def read_ad_rows(
    name: str, file: BinaryIO, header: Sequence[str], spelling: Spelling, notes: list[str]
) -> Iterator[AdRow]:
    """`header` has columns that the table is known to have."""
    table = Table(name, _text_lines(name, file), header)
    polled = table.index("time")
    names = {
        attribute: index
        for attribute in ("Name", *QUALIFIERS, *_NAMES_IN_JOBS)
        if (index := table.index(attribute)) is not None
    }
    columns = _Columns(table, [polled, *names.values()], spelling, notes)
    times = _Times(table)
    for line, cells in table:
        ad = columns.values(line, cells) | {
            key: cells[index] for key, index in names.items() if cells[index] != "undefined"
        }
        time = None
        if polled is not None and not any(as_time(ad.get(clock)) for clock in CLOCKS):
            series = tuple(cells[index] for index in names.values())
            time = times.read(line, cells[polled], series, cells) if cells[polled] else None
        yield AdRow(line, ad, time)


def _text_lines(name: str, file: BinaryIO) -> Iterator[str]:
    with io.TextIOWrapper(file, encoding="utf-8-sig", newline="") as text:
        try:
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE_BYTES), ""), 1):
                if len(line) == MAX_LINE_BYTES:
                    raise InputError(
                        f"{name}:{number}: longer than the limit of {MAX_LINE_BYTES // 2**20} MiB"
                    )
                yield line
        except UnicodeDecodeError:
            raise InputError(f"{name}: {NOT_TEXT}") from None


def _name(table: Table, line: int, text: str) -> str:
    try:
        return checked_name(text)
    except InputError as error:
        raise table.error(line, str(error)) from None


def _joined(column: str) -> str:
    """A known attribute may have been retitled "Jobs Submitted" or jobs_submitted."""
    joined = re.sub(r"[ _-]", "", column)
    return joined if _is_numeric(canonical(joined)) else column


def _is_numeric(attribute: str) -> bool:
    declared = any(is_declared(kind, attribute) for kind in KINDS)
    return attribute in CLOCKS or (declared and attribute not in _HISTOGRAM_NAMES)


class _Columns:
    """The cells of a row that hold attributes."""

    def __init__(
        self, table: Table, others: Collection[int | None], spelling: Spelling, notes: list[str]
    ) -> None:
        self._table = table
        self._notes = notes
        self._attributes: dict[int, str] = {}
        for index, column in enumerate(map(_joined, table.columns)):
            if index not in others and ATTRIBUTE_NAME.fullmatch(column):
                self._attributes[index] = spelling.of(column)
            elif index not in others and column:
                notes.append(f"{table.name}: skipped the column {column[:40]!r}: no attribute name")
        self._numeric = set(filter(_is_numeric, self._attributes.values()))
        self._dates = {a for a in self._attributes.values() if a in CLOCKS or _DATE.fullmatch(a)}
        self._text: set[str] = set()
        self._known = dict(_WORDS)

    def values(self, line: int, cells: list[str]) -> Ad:
        values: Ad = {}
        known = self._known
        for index, attribute in self._attributes.items():
            cell = cells[index]
            value = known[cell] if cell in known else self._read(line, cell, attribute)
            if value is not None:
                values[attribute] = value
        return values

    def numbers(self, line: int, cells: list[str]) -> dict[str, float]:
        """A column of remarks is passed over, but a word among numbers is an error."""
        numbers = {}
        for attribute, value in self.values(line, cells).items():
            if attribute in self._text:
                continue
            if isinstance(value, int | float):
                numbers[attribute] = float(value)
            else:
                self._text.add(attribute)
                self._notes.append(f"{self._table.name}: skipped the text column {attribute}")
        self._numeric.update(numbers)
        return numbers

    def _read(self, line: int, cell: str, attribute: str) -> Value:
        if cell.lower() in _WORDS:
            return _WORDS[cell.lower()]
        if attribute in self._dates and not _EPOCH_SECONDS.fullmatch(cell):
            return _moment(self._table, line, cell, attribute)
        if attribute in self._numeric:
            value: Value = self._table.number(cell, line, attribute)
        else:
            value = self._table.number_or_text(cell, line, attribute)
        # Most cells repeat, and looking one up is far quicker than reading it.
        if isinstance(value, int | float) and len(self._known) < _MAX_REMEMBERED_CELLS:
            self._known[cell] = value
        return value


class _Times:
    """Reads a time column, and notices when a spreadsheet has dropped its seconds."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._last_rows: dict[tuple[str, ...], tuple[int, list[str]]] = {}

    def read(self, line: int, cell: str, series: tuple[str, ...], cells: list[str]) -> int:
        time = _moment(self._table, line, cell, "time")
        if time % 60 == 0 and _WHOLE_MINUTE.search(cell):
            last_time, last_cells = self._last_rows.get(series, (None, None))
            if time == last_time and cells != last_cells:
                raise self._table.error(
                    line,
                    f"two rows of {series[-1][:40]!r} have the time {cell!r}, which has lost its "
                    "seconds; format the column as yyyy-mm-dd hh:mm:ss and save it again",
                )
            self._last_rows[series] = time, cells
        return time


def _moment(table: Table, line: int, cell: str, column: str) -> int:
    if _DAY_NUMBER.fullmatch(cell) or _ROUNDED.fullmatch(cell):
        raise table.error(
            line,
            f"{column} is {cell!r}, a spreadsheet's day number or a rounded number; "
            "save the column as yyyy-mm-dd hh:mm:ss or as whole epoch seconds",
        )
    time = int(table.moment(cell, line, column))
    if time >= MAX_TIME:
        raise table.error(line, f"{column} is {cell!r}; expected a time before the year 2200")
    return time
