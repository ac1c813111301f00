"""Caraway's CSV form: exact numbers, UTC times, an empty cell for a gap, and no live formulas."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np
import orjson
import pandas as pd

from caraway.model.samples import Values

# Small enough for the working arrays to stay in the processor's cache.
_CELLS_AT_A_TIME = 2**15

# Leading apostrophes count too, so that escaping can be undone without doubt.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]')


def escape_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unescape_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def csv_text_row(cells: Iterable[str]) -> bytes:
    """A line of text cells, escaped and quoted."""
    return b",".join(map(_text_cell, cells)) + b"\n"


def csv_header(metrics: Sequence[str]) -> bytes:
    return csv_text_row(["time", "pool", "kind", "name", *metrics])


def csv_rows(
    pool: str, kind: str, names: str | Sequence[str], frame: pd.DataFrame
) -> Iterator[bytes]:
    """A line for each row of `frame`, many at a time. `names` is one for all rows, or one each."""
    times, values = frame.index.to_numpy("datetime64[s]"), frame.to_numpy(np.float64)
    ending = b"," if len(frame.columns) else b""
    label = cache(lambda name: b"Z," + csv_text_row([pool, kind, name])[:-1] + ending)
    step = max(_CELLS_AT_A_TIME // (len(frame.columns) + 1), 1)
    for start in range(0, len(frame), step):
        rows = slice(start, start + step)
        count = len(times[rows])
        pieces = [b"\n"] * (4 * count)
        pieces[0::4] = times[rows].astype("S19").tolist()
        pieces[1::4] = [label(names)] * count if isinstance(names, str) else map(label, names[rows])
        pieces[2::4] = _as_json(np.ascontiguousarray(values[rows]))[2:-2].split(b"],[")
        yield b"".join(pieces)


def _text_cell(text: str) -> bytes:
    text = escape_cell(text)
    if _NEEDS_QUOTES.search(text):
        text = '"' + text.replace('"', '""') + '"'
    return text.encode(errors="replace")


def _as_json(values: Values) -> bytes:
    """Rows as nested JSON lists, but with `5` for 5.0 and nothing for a gap.

    Most cells are counts, and integers print several times faster than floats. So all cells are
    printed as integers, with -1 standing in for any other number and -2 for a gap.
    """
    with np.errstate(invalid="ignore"):
        counts = values.astype(np.int64)
    is_gap = ~np.isfinite(values)
    is_other = ~is_gap & ((counts != values) | (values < 0) | (values >= 2**63))
    counts[is_other] = -1
    counts[is_gap] = -2
    text = orjson.dumps(counts, option=orjson.OPT_SERIALIZE_NUMPY)
    if is_gap.any():
        text = text.replace(b"-2", b"")
    if is_other.any():
        others = orjson.dumps(values[is_other], option=orjson.OPT_SERIALIZE_NUMPY)[1:-1] + b","
        text = text.replace(b"-1", b"%b") % tuple(others.replace(b".0,", b",").split(b",")[:-1])
    return text
