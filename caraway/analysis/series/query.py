"""The one query behind every chart and its CSV."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from caraway.analysis.recent.caveats import caveats
from caraway.analysis.recent.inference import RING_ATTRIBUTES
from caraway.analysis.series.derived import SeriesReader, attributes_for, is_redrawable
from caraway.analysis.series.slices import total_slices
from caraway.errors import InputError
from caraway.limits import MAX_METRICS, MAX_QUERY_POOLS
from caraway.model.history import History
from caraway.model.kinds import KINDS, find_kind
from caraway.model.metrics import METRICS, Metric, canonical, describe
from caraway.model.recent_window import RecentWindow
from caraway.model.samples import Samples, join
from caraway.state.staleness import LONGEST_HOLD
from caraway.text.times import format_time

MAX_WINDOW = 31 * 86_400

TOTAL = "total"


@dataclass(frozen=True, slots=True)
class Query:
    """No names means every daemon, and no metrics means everything stored and the true rates."""

    pools: tuple[str, ...]
    kind: str = "schedd"
    names: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()
    start: int | None = None
    end: int | None = None
    window: int | None = None
    quantum: int | None = None
    total: bool = False

    def check(self) -> None:
        """Raises InputError for what is wrong whatever the history holds."""
        find_kind(self.kind)
        if self.start is not None and self.end is not None and self.start > self.end:
            raise InputError(
                f"the range starts at {format_time(self.start)}, after its end at "
                f"{format_time(self.end)}; give the earlier time first"
            )
        for what, count, limit in (
            ("pools", len(self.pools), MAX_QUERY_POOLS),
            ("metrics", len(self.metrics), MAX_METRICS),
        ):
            if count > limit:
                raise InputError(f"{count} {what} in one query; the limit is {limit}")
        ring_of(self.window, self.quantum)
        if self.total:
            self._check_total()

    def _check_total(self) -> None:
        if not KINDS[self.kind].additive:
            additive = (name for name, kind in KINDS.items() if kind.additive)
            raise InputError(
                f"a total of kind {self.kind!r} would count things twice; "
                f"totals are for {', '.join(additive)}"
            )
        for name in self.metrics:
            if not describe(self.kind, name).additive:
                raise InputError(f"{name} has no total; only counts and rates add up")


def ring_of(window: int | None, quantum: int | None) -> RecentWindow | None:
    if window is None and quantum is None:
        return None
    if window is None or quantum is None:
        raise InputError("re-windowing needs both a window and a quantum, such as 60 and 20")
    for what, value in (("window", window), ("quantum", quantum)):
        if not 1 <= value <= MAX_WINDOW or value != int(value):
            raise InputError(f"{what} {value}: give whole seconds from 1 to {MAX_WINDOW}")
    return RecentWindow(int(window), int(quantum))


def metric_names(history: History, pool: str, kind: str) -> list[str]:
    """The stored attributes and every metric that can be derived from them."""
    stored = set(history.attributes(pool, kind))
    derived = {metric.name for metric in derivable(kind, stored)}
    return sorted(stored | derived | {f"True{name}" for name in redrawable(kind, stored)})


def stored_inputs(kind: str, metrics: Iterable[str]) -> frozenset[str]:
    """The attributes that a run must keep for these metrics to be charted and measured."""
    return frozenset(attributes_for(kind, map(canonical, metrics), redrawn=True) | RING_ATTRIBUTES)


def spelled_as_stored(metrics: Iterable[str], stored: Iterable[str]) -> list[str]:
    """Attribute names ignore letter case, as they do in HTCondor."""
    known = set(stored)
    spelling = {name.lower(): name for name in known}
    names = (name.strip() for name in metrics)
    return list(
        dict.fromkeys(n if n in known else spelling.get(n.lower(), canonical(n)) for n in names)
    )


def readers(history: History, query: Query) -> list[SeriesReader]:
    query.check()
    ring = ring_of(query.window, query.quantum)
    return [SeriesReader(history, pool, query.kind, ring) for pool in dict.fromkeys(query.pools)]


def names_in(reader: SeriesReader, query: Query) -> list[str]:
    """The daemons of one pool that the query asks for."""
    if query.names:
        return list(dict.fromkeys(query.names))
    # A daemon whose last sample is just before the range still counts towards a total.
    start = query.start - LONGEST_HOLD if query.total and query.start else query.start
    return reader.history.names(reader.pool, query.kind, start, query.end)


def read_total(reader: SeriesReader, query: Query, metrics: Sequence[str]) -> Samples:
    return join(list(sliced_total(reader, query, metrics)), metrics)


def rewindow_notes(history: History, query: Query) -> list[str]:
    """What the reader of a re-windowed query should know about how far to trust it."""
    notes = []
    for reader in readers(history, query):
        if reader.ring is not None:
            metrics = spelled_as_stored(query.metrics, reader.stored)
            names = names_in(reader, query)
            times = {name: reader.read(name, (), query.start, query.end).times for name in names}
            notes += caveats(reader, reader.ring, metrics, times)
    return list(dict.fromkeys(notes))


def sliced_total(reader: SeriesReader, query: Query, metrics: Sequence[str]) -> Iterator[Samples]:
    span = span_in(reader, query)
    return total_slices(reader, names_in(reader, query), metrics, *span) if span else iter(())


def span_in(reader: SeriesReader, query: Query) -> tuple[int, int] | None:
    """The part of the query's range in which anything can have happened."""
    span = reader.history.span(reader.pool, query.kind)
    if span is None:
        return None
    first, last = span[0], span[1] + (LONGEST_HOLD if query.total else 0)
    return (
        first if query.start is None else max(first, query.start),
        last if query.end is None else min(last, query.end),
    )


def derivable(kind: str, stored: set[str]) -> list[Metric]:
    return [m for m in METRICS if m.formula and kind in m.kinds and m.inputs[0] in stored]


def redrawable(kind: str, stored: set[str]) -> list[str]:
    twins = (f"Recent{name}" for name in stored)
    return [name for name in twins if is_redrawable(describe(kind, name))]
