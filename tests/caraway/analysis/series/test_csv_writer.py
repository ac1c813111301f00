import csv
import io
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from caraway.analysis.series.csv_writer import csv_header, csv_rows, escape_cell, unescape_cell
from caraway.store.series.table import SampleTable
from tests.caraway.store.records import T0


def _written(rows, names="submit", pool="campus"):
    values = np.array(rows, np.float64).T
    columns = tuple(f"M{n}" for n in range(len(values)))
    frame = SampleTable(T0 + np.arange(len(rows)), columns, values).samples().frame()
    return b"".join(csv_rows(pool, "schedd", names, frame)).decode()


def _parsed(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def test_the_form():
    rows = [[5, 0.0003622775929498223, math.nan], [9417791875190, -1, -2.0], [-10.5, 0, 100.0]]
    assert csv_header(["A", "B", "C"]).decode() + _written(rows) == (
        "time,pool,kind,name,A,B,C\n"
        "2026-01-01T00:00:00Z,campus,schedd,submit,5,0.0003622775929498223,\n"
        "2026-01-01T00:00:01Z,campus,schedd,submit,9417791875190,-1,-2\n"
        "2026-01-01T00:00:02Z,campus,schedd,submit,-10.5,0,100\n"
    )


def test_no_metrics_and_a_lone_gap():
    assert _written([[]]) == "2026-01-01T00:00:00Z,campus,schedd,submit\n"
    assert _written([[math.nan]]) == "2026-01-01T00:00:00Z,campus,schedd,submit,\n"


NUMBERS = st.floats() | st.integers(-3, 3).map(float) | st.integers(0, 2**64).map(float)


@given(st.lists(st.tuples(NUMBERS, NUMBERS, NUMBERS), min_size=1))
def test_every_number_reads_back_exactly(rows):
    found = [[float(c) if c else None for c in row[4:]] for row in _parsed(_written(rows))]
    assert found == [[value if math.isfinite(value) else None for value in row] for row in rows]


def test_each_row_keeps_its_name_through_a_long_frame():
    names = [f"user{n % 7}" for n in range(40_000)]
    rows = _parsed(_written([[n] for n in range(40_000)], names))
    assert [row[3:] for row in rows] == [[name, str(n)] for n, name in enumerate(names)]
    assert rows[-1][0] == "2026-01-01T11:06:39Z"


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\rx", " =1", "'=1"])
def test_a_formula_is_neutralised_in_every_text_cell(text):
    [row] = _parsed(_written([[-1]], text, text))
    assert row[1:] == ["'" + text, "schedd", "'" + text, "-1"]
    assert _parsed(csv_header([text]).decode())[0][4] == "'" + text


@given(st.text("'=-@ a%b,;\"\n\r\té", min_size=1))
def test_any_name_reads_back(name):
    [row] = _parsed(_written([[0.5]], name))
    assert unescape_cell(row[3]) == name


@pytest.mark.parametrize("text", ["alice@example.org", "'quoted'", "a=b", ""])
def test_plain_text_is_left_alone(text):
    assert escape_cell(text) == unescape_cell(text) == text
