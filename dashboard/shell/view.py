"""What a viewer is asking for. All of it but the browser's own settings comes from the URL."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, tzinfo
from functools import cached_property
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from werkzeug.datastructures import MultiDict

from caraway.analysis.series.query import Query
from caraway.errors import InputError
from caraway.experiments.runs import Run
from caraway.findings import Finding
from caraway.ingest.ad_fields import MAX_TIME
from caraway.model.history import History
from caraway.model.records import AD_LIFETIME, PoolInfo
from caraway.text.times import format_time, parse_time
from dashboard.shell.console import Console
from dashboard.shell.run_links import finished_run, run_params
from dashboard.shell.zone import Zone, named_zone

Changes = Mapping[str, str | Sequence[str] | None]

WHOLE_RANGE = "all"
# Room on either side of a lone snapshot, which would otherwise have an axis of no width.
SNAPSHOT_MARGIN = 300


class Viewer(NamedTuple):
    zone: str = "UTC"
    dark: bool = False
    wall: bool = False


def read_params(search: str) -> MultiDict[str, str]:
    return MultiDict(parse_qsl(search.removeprefix("?")))


def encode_params(params: MultiDict[str, str], changes: Changes) -> str:
    changed = params.copy()
    for name, value in changes.items():
        changed.setlist(name, [value] if isinstance(value, str) else list(value or ()))
    pairs = [(name, value) for name, value in changed.items(multi=True) if value]
    return urlencode(pairs, safe=":,")


@dataclass
class View:
    console: Console
    path: str
    params: MultiDict[str, str]
    viewer: Viewer
    now: float
    findings: Callable[[PoolInfo], list[Finding]]
    # Whether the samples come from the run that the URL describes rather than from the store.
    shows_run: bool = False

    def href(self, changes: Changes) -> str:
        """This view's address with some parameters changed. None removes one."""
        return self._address(self.path, self.params, changes)

    def link(self, path: str, params: Changes | None = None) -> str:
        """The address of another view, with none of this one's parameters."""
        return self._address(path, MultiDict(), params or {})

    def _address(self, path: str, params: MultiDict[str, str], changes: Changes) -> str:
        query = encode_params(params, changes)
        return self.console.url_prefix + path + (f"?{query}" if query else "")

    def visit(self, path: str, pool: str, changes: Changes | None = None) -> str:
        """The address of another page, showing one pool of the same samples and range."""
        kept = {name: self.params.getlist(name) for name in ("from", "to", "utc")}
        run = {"run": "1", **run_params(self.params)} if self.shows_run else {}
        return self.link(path, {"pool": pool, **kept, **run, **(changes or {})})

    @cached_property
    def run(self) -> Run:
        return finished_run(self.console, self.params)

    @property
    def history(self) -> History:
        return self.run.history if self.shows_run else self.console.store

    @cached_property
    def pools(self) -> list[PoolInfo]:
        """Real pools first: they are what an administrator came for."""
        order, sampled = ("live", "imported", "simulated"), self.console.health().pools
        pools = self.history.pools()
        return sorted(pools, key=lambda pool: (order.index(pool.origin), pool.name not in sampled))

    @cached_property
    def named_pools(self) -> list[PoolInfo]:
        known = {pool.name: pool for pool in self.pools}
        for name in self.params.getlist("pool"):
            if name not in known:
                raise InputError(f"no pool named {name!r}; the pools are {', '.join(known)}")
        return [known[name] for name in self.params.getlist("pool")]

    @property
    def pool(self) -> PoolInfo:
        if not self.pools:
            raise NoPoolsError
        return (self.named_pools or self.pools)[0]

    @cached_property
    def span(self) -> tuple[int, int] | None:
        """The first and last sample of the pools on view."""
        pools = self.named_pools or (self.pools if self.shows_run else self.pools[:1])
        spans = [span for pool in pools if (span := self.history.span(pool.name))]
        return (min(s[0] for s in spans), max(s[1] for s in spans)) if spans else None

    @cached_property
    def range_from(self) -> str:
        """The `from` parameter, or a range in which this pool has something to show."""
        if "from" in self.params:
            return self.params["from"]
        stopped = self.span is not None and self.now - self.span[1] > AD_LIFETIME
        if self.shows_run or stopped or "to" in self.params:
            return WHOLE_RANGE
        origin = self.pool.origin if self.pools else "live"
        return {"simulated": "now-5m", "live": "now-1h", "imported": WHOLE_RANGE}[origin]

    @cached_property
    def range(self) -> tuple[int, int]:
        if self.range_from == WHOLE_RANGE:
            start, end = self.span or (int(self.now), int(self.now))
            if start == end:
                start, end = start - SNAPSHOT_MARGIN, end + SNAPSHOT_MARGIN
        else:
            start, end = parse_time(self.range_from, self.now), int(self.now)
        if "to" in self.params:
            end = parse_time(self.params["to"], self.now)
        if end > MAX_TIME:
            raise InputError(f"the range ends at {format_time(end)}; give a time before 2200")
        if start >= end:
            raise InputError(
                f"the range from {format_time(start)} to {format_time(end)} is empty or reversed;"
                " 'from' must come before 'to'"
            )
        return start, end

    @property
    def paused(self) -> bool:
        """A run has no live updates to pause, and its progress must go on showing."""
        return "paused" in self.params and not self.shows_run

    @property
    def tzinfo(self) -> tzinfo:
        # A run's clock is not anybody's: it reads best as time since midnight.
        utc = self.shows_run or "utc" in self.params
        return UTC if utc else named_zone(self.viewer.zone)

    @cached_property
    def zone(self) -> Zone:
        return Zone.at(self.tzinfo, self.range[1])

    def moment(self, time: float) -> str:
        """A time outside any chart, by the offset that held then."""
        zone = Zone.at(self.tzinfo, int(time))
        return f"{zone.text(time)} {zone.label.partition(' ')[0]}"

    def query(
        self, kind: str, metrics: Sequence[str], names: Sequence[str] = (), *, total: bool = False
    ) -> Query:
        """A query of this view's pool and range."""
        start, end = self.range
        return Query((self.pool.name,), kind, tuple(names), tuple(metrics), start, end, total=total)

    def chosen_name(self, kind: str) -> str | None:
        """The daemon named in the URL, else the pool's first."""
        names = self.history.names(self.pool.name, kind)
        name = self.params.get("name", names[0] if names else None)
        if name is not None and name not in names:
            raise InputError(
                f"{self.pool.label} has no {kind} named {name!r}; choose one from the list"
            )
        return name


class NoPoolsError(InputError):
    def __init__(self) -> None:
        super().__init__(
            "There are no samples yet. Import saved ads on Overview,"
            " or start Caraway with --pool HOST to sample a pool."
        )


def whole_number(name: str, text: str, low: int, high: int) -> int:
    text = text.strip()
    if not (text.isdecimal() and len(text) < 20 and low <= int(text) <= high):
        raise InputError(f"{name} is {text!r}; give a whole number from {low} to {high}")
    return int(text)
