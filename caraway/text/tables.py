"""Delimited text as spreadsheets and people save it, read row by row."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from caraway.errors import InputError
from caraway.limits import MAX_COLUMNS
from caraway.text.times import date_order, parse_moment

MAX_TITLE_LINES = 50
# Rows looked at in advance, to learn how the file writes its numbers and dates.
_LOOKAHEAD_LINES = 500
_SEPARATORS = ",;\t|"

_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_SPACING = re.compile(r"(?<=[0-9])[ '\u2019\u00a0\u202f](?=[0-9]{3}(?![0-9]))")
# The ways of writing a number, by decimal mark. The other mark may group thousands.
_SPELLINGS = {
    point: re.compile(
        rf"[-+]?(?=[{point}]?[0-9])(?:[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+|[0-9]*)"
        rf"(?:[{point}][0-9]*)?(?:[eE][-+]?[0-9]{{1,3}})?"
    )
    for point, group in (".,", ",.")
}
_MAX_NUMBER_LENGTH = 400
# Fed to the reader after the last line. An unclosed quote swallows it, and so shows itself.
_END = "\0end\0"


class _Header(NamedTuple):
    line: int
    separator: str
    columns: list[str]


class Table:
    """The rows below the first line that holds every `required` column, in any case and order.

    Iterating gives each row's line number and its trimmed cells, one for each column. Empty
    rows, comment lines and repeats of the header are skipped.
    """

    def __init__(self, name: str, lines: Iterable[str], required: Sequence[str]) -> None:
        self.name = name
        rest = iter(lines)
        top = list(islice(rest, MAX_TITLE_LINES + _LOOKAHEAD_LINES))
        header = _find_header(top, required)
        if header is None:
            raise InputError(f"{name}: {_missing(top, required)}")
        self._header = header
        self.columns = header.columns
        self._keys = [_key(column) for column in self.columns]
        self._check_columns()
        ahead = top[header.line :]
        self._lines = chain(ahead, rest, [_END])
        cells = [cell for line in ahead for cell in _cells(line, header.separator)]
        self._decimal_mark = _decimal_mark(cells, header.separator)
        orders = {date_order(cell) for cell in cells if len(cell) < 40} - {None}
        self._day_first = orders.pop() if len(orders) == 1 else None

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        width = len(self.columns)
        for line, row in self._rows():
            cells = [cell.strip() for cell in row]
            if not any(cells) or self._is_comment_or_header(cells):
                continue
            if self._header.separator == " " and sum(map(bool, cells)) != width:
                raise self.error(
                    line,
                    f"{sum(map(bool, cells))} words under {width} columns: a value is empty or "
                    "holds a space; separate the columns with tabs, as -af:ht does",
                )
            if any(cells[width:]):
                raise self.error(
                    line,
                    f"{len(cells)} cells under {width} columns; "
                    f"put quotes around a value that holds {self._header.separator!r}",
                )
            yield line, cells if len(cells) == width else (cells + [""] * width)[:width]

    def index(self, column: str) -> int | None:
        return self._keys.index(_key(column)) if _key(column) in self._keys else None

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.name}:{line}: {message}")

    def number(self, cell: str, line: int, column: str) -> int | float | None:
        """None for an empty cell."""
        value = self.number_or_text(cell, line, column)
        if isinstance(value, str):
            raise self.error(line, f"{column} is {cell[:60]!r}, which is not a number")
        return value

    def number_or_text(self, cell: str, line: int, column: str) -> int | float | str | None:
        if not cell:
            return None
        if len(cell) > _MAX_NUMBER_LENGTH:
            return cell
        if _NUMBER.fullmatch(cell) and (self._decimal_mark == "." or "." not in cell):
            value = _value(cell)
            return value if math.isfinite(value) else cell
        readings = _readings(cell)
        if self._decimal_mark in readings:
            return readings[self._decimal_mark]
        if len(set(readings.values())) > 1:
            low, high = sorted(readings.values(), key=abs)
            raise self.error(
                line,
                f"{column} is {cell!r}, which may be {low} or {high}; write it with no "
                "thousands separator, or with more or fewer than three decimals",
            )
        return next(iter(readings.values()), cell)

    def moment(self, cell: str, line: int, column: str) -> float:
        """Epoch seconds, from a date in any spelling or from a number."""
        value = self.number_or_text(cell, line, column)
        try:
            return parse_moment(
                cell if isinstance(value, str | None) else str(value), self._day_first
            )
        except InputError as error:
            raise self.error(line, f"{column}: {error}") from None

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(self._lines, delimiter=self._header.separator, skipinitialspace=True)
        line = self._header.line + 1
        try:
            for row in reader:
                if row == [_END]:
                    return
                if row and row[-1].endswith(_END):
                    raise self.error(line, "a quote is never closed")
                yield line, row
                line = self._header.line + reader.line_num + 1
        except csv.Error as error:
            raise self.error(line, f"{error}; look for a quote that is never closed") from None

    def _is_comment_or_header(self, cells: list[str]) -> bool:
        if cells[0].startswith("#") and not any(cells[1:]):
            return True
        return _key(cells[0]) == self._keys[0] and list(map(_key, cells)) == self._keys

    def _check_columns(self) -> None:
        if len(self.columns) > MAX_COLUMNS:
            raise self.error(self._header.line, f"over the limit of {MAX_COLUMNS:,} columns")
        for key, count in Counter(filter(None, self._keys)).items():
            if count > 1:
                raise self.error(
                    self._header.line, f"{count} columns are named {key[:60]!r}; keep one"
                )


def has_header(text: str, required: Sequence[str]) -> bool:
    """Whether a file that starts with `text` is a table with these columns."""
    return _find_header(text.splitlines()[:MAX_TITLE_LINES], required) is not None


def _key(column: str) -> str:
    return "".join(column.strip("\ufeff# ").lower().split())


def _cells(line: str, separator: str) -> list[str]:
    try:
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip() for cell in row]


def _candidates(lines: list[str], required: Sequence[str]) -> Iterator[_Header]:
    """Spaces part columns only as a last resort, and one word in a title makes no header."""
    top = list(enumerate(lines[:MAX_TITLE_LINES], start=1))
    for number, line in top:
        for separator in _SEPARATORS:
            yield _Header(number, separator, _cells(line, separator))
    for number, line in top if len(required) > 1 else ():
        if all(word.isidentifier() for word in line.split()):
            yield _Header(number, " ", line.split())


def _find_header(lines: list[str], required: Sequence[str]) -> _Header | None:
    wanted = set(map(_key, required))
    matches = (
        found for found in _candidates(lines, required) if wanted <= set(map(_key, found.columns))
    )
    return next(matches, None)


def _missing(lines: list[str], required: Sequence[str]) -> str:
    absences = (
        [column for column in required if _key(column) not in map(_key, found.columns)]
        for found in _candidates(lines, required)
    )
    absent = min(absences, key=len, default=list(required))
    none_found = len(absent) == len(required) > 1
    problem = "no header row" if none_found else f"no column {absent[0]!r}"
    return f"{problem}; the header must name {', '.join(required)}"


def _value(text: str) -> int | float:
    return int(text) if len(text) < 20 and text.lstrip("+-").isdigit() else float(text)


def _readings(cell: str) -> dict[str, int | float]:
    """The cell's value under each decimal mark that makes it a number."""
    text = _SPACING.sub("", cell).replace("−", "-")
    readings = {
        point: _value(text.replace(group, "").replace(point, "."))
        for point, group in (".,", ",.")
        if _SPELLINGS[point].fullmatch(text)
    }
    return {point: value for point, value in readings.items() if math.isfinite(value)}


def _decimal_mark(cells: list[str], separator: str) -> str | None:
    """The mark that the cells show. With no sign of one, only a comma-separated file has one."""
    marked = (cell for cell in cells if ("." in cell or "," in cell) and len(cell) < 40)
    marks = {mark for readings in map(_readings, marked) if len(readings) == 1 for mark in readings}
    if len(marks) == 1:
        return marks.pop()
    return "." if separator == "," else None
