"""A board as TOML text, and what is checked when it is read."""

import re
import time
from collections.abc import Collection

import msgspec
from msgspec.structs import replace

from caraway.analysis.series.lookup import find_metric, unknown
from caraway.analysis.series.query import Query
from caraway.boards.board import MAX_METRICS_IN_CHART, MAX_POOLS_IN_CHART, Board, Pin
from caraway.errors import InputError, about_option
from caraway.limits import MAX_BOARD_CHARACTERS
from caraway.model.history import History
from caraway.model.kinds import find_kind
from caraway.text.source import Source
from caraway.text.times import parse_range
from caraway.text.toml import in_table, locate, read_toml, write_toml

WHOLE_RANGE = "all"

_STRING_OR_COMMENT = re.compile(
    r'"""(?:\\.|[^\\])*?"""|"(?:\\.|[^"\\])*"' r"|'''.*?'''|'[^']*'|(#[^\r\n]*)", re.DOTALL
)


def read_board(source: Source, history: History, pages: Collection[str]) -> Board:
    """Errors name the line. A pool that is not stored is none: it may be sampled later."""
    if len(source.text) > MAX_BOARD_CHARACTERS:
        raise InputError(f"{source.name}: over the limit of {MAX_BOARD_CHARACTERS:,} characters")
    board = read_toml(source, Board, "a board")
    try:
        _check_range(board)
    except InputError as error:
        raise InputError(f"{locate(source, error.option or 'from')}: {error}") from None
    pins = []
    for place, pin in enumerate(board.pins):
        with in_table(source, "chart", place):
            pins.append(_of_page(pin, pages) if pin.page else _of_metrics(pin, history))
    return replace(board, pins=tuple(pins))


def write_board(board: Board, earlier_text: str = "") -> str:
    """The comments of `earlier_text` are kept, at the top, since its charts may have moved."""
    comments = filter(None, _STRING_OR_COMMENT.findall(earlier_text))
    return "".join(f"{each}\n" for each in comments) + write_toml(msgspec.to_builtins(board))


def _check_range(board: Board) -> None:
    start = None if board.start.lower() == WHOLE_RANGE else board.start
    now = time.time()
    first, last = parse_range(start, board.end, now)
    if first is not None and first >= (now if last is None else last):
        raise InputError("the range is empty or reversed; from must come before to")


def _of_page(pin: Pin, pages: Collection[str]) -> Pin:
    if pin.pools or pin.metrics:
        raise InputError("give either page, or pools and metrics", option="page")
    if not pin.title:
        raise InputError("title is missing; give the title that the chart has on that page")
    path = pin.page.partition("?")[0].strip("/")
    if path not in pages:
        with about_option("page"):
            raise unknown("page", path, list(pages))
    return pin


def _of_metrics(pin: Pin, history: History) -> Pin:
    for key, limit in (("pools", MAX_POOLS_IN_CHART), ("metrics", MAX_METRICS_IN_CHART)):
        if not 1 <= (count := len(getattr(pin, key))) <= limit:
            raise InputError(f"{count or 'no'} {key}; give from 1 to {limit}", option=key)
    if pin.labels and len(pin.labels) != len(pin.metrics):
        raise InputError("give one label for each metric, or none", option="labels")
    with about_option("kind"):
        kind = find_kind(pin.kind).name
    with about_option("metrics"):
        metrics = tuple(find_metric(kind, metric, history) for metric in pin.metrics)
    with about_option("total"):
        Query(pin.pools, kind, (), metrics, total=pin.total).check()
    return replace(pin, kind=kind, metrics=metrics)
