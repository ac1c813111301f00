"""The thresholds of the findings, as a table that an administrator can edit."""

import csv
import io
from difflib import get_close_matches
from itertools import dropwhile, pairwise
from operator import attrgetter

from caraway.errors import located
from caraway.findings import CHECKS
from caraway.findings.thresholds import SEVERITIES, Threshold, Thresholds
from caraway.text.source import Source
from caraway.text.tables import Table
from caraway.text.times import parse_duration

MAX_LEVEL = 10**9

DEFAULT_THRESHOLDS = Thresholds(
    tuple(row for check in CHECKS for row in check.default_thresholds())
)
_COLUMNS = ("signal", "kind", *SEVERITIES, "unit", "help")


def read_thresholds(source: Source, base: Thresholds = DEFAULT_THRESHOLDS) -> Thresholds:
    """The `base`, with the file's rows laid over it.

    An empty cell turns that severity off, and a column that is absent keeps its default.
    """
    table = Table(source.name, io.StringIO(source.text, newline=""), ("signal", "kind"))
    _check_columns(table)
    edited: dict[Threshold, Threshold] = {}
    for line, cells in table:
        row = {name.lower(): cell for name, cell in zip(table.columns, cells, strict=False)}
        signal, kind = (cells[table.index(column) or 0] for column in ("signal", "kind"))
        default = _base_row(table, line, base, signal, kind)
        threshold = _with_levels(table, line, default, row)
        if edited.setdefault(default, threshold) != threshold:
            raise table.error(
                line, f"a second row for {default.signal} of {default.kind}; keep one"
            )
    return Thresholds(tuple(edited.get(row, row) for row in base.rows))


def write_thresholds(thresholds: Thresholds) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_COLUMNS)
    writer.writerows(map(attrgetter(*_COLUMNS), thresholds.rows))
    return text.getvalue()


def _check_columns(table: Table) -> None:
    """Other columns are ignored, so a misspelt level would be too."""
    absent = [severity for severity in SEVERITIES if table.index(severity) is None]
    for column in table.columns:
        if meant := get_close_matches(column.lower(), absent, n=1, cutoff=0.7):
            raise table.error(1, f"unknown column {column[:60]!r}; did you mean {meant[0]}?")
    if len(absent) == len(SEVERITIES):
        raise table.error(1, f"no column of levels; add one of {', '.join(SEVERITIES)}")


def _base_row(table: Table, line: int, base: Thresholds, signal: str, kind: str) -> Threshold:
    rows = [row for row in base.rows if row.signal == signal.lower()]
    if not rows:
        signals = ", ".join(dict.fromkeys(row.signal for row in base.rows))
        raise table.error(line, f"unknown signal {signal[:60]!r}; use one of {signals}")
    for row in rows:
        if row.kind == kind.lower():
            return row
    kinds = ", ".join(row.kind for row in rows)
    raise table.error(line, f"{rows[0].signal} has no kind {kind[:60]!r}; use one of {kinds}")


def _with_levels(table: Table, line: int, default: Threshold, row: dict[str, str]) -> Threshold:
    info, warning, critical = (
        _level(table, line, default, severity, row[severity])
        if severity in row
        else default.levels.get(severity)
        for severity in SEVERITIES
    )
    threshold = default._replace(info=info, warning=warning, critical=critical)
    # A lower default that is left standing does no harm, but a higher one would override.
    binding = list(dropwhile(lambda severity: severity not in row, threshold.levels))
    if any(threshold.levels[low] > threshold.levels[high] for low, high in pairwise(binding)):
        levels = ", ".join(f"{name} {level:g}" for name, level in threshold.levels.items())
        raise table.error(line, f"{levels}: each level must be at least the one before")
    return threshold


def _level(table: Table, line: int, default: Threshold, column: str, cell: str) -> float | None:
    level = _number(table, line, default.unit, column, cell)
    is_ratio = default.unit == "ratio"
    if level is not None and not 0 <= level <= (1 if is_ratio else MAX_LEVEL):
        share = "a share from 0 to 1, or a percentage such as 90%"
        accepted = share if is_ratio else f"a number from 0 to {MAX_LEVEL}"
        raise table.error(line, f"{column} is {cell[:60]!r}; give {accepted}")
    return level


def _number(table: Table, line: int, unit: str, column: str, cell: str) -> float | None:
    if unit == "ratio" and cell.endswith("%") and (percent := cell[:-1].strip()):
        return (table.number(percent, line, column) or 0) / 100
    if unit == "s" and cell[-1:].isalpha():
        with located(f"{table.name}:{line}: {column}"):
            return parse_duration(cell)
    return table.number(cell, line, column)
