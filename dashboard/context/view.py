"""What a viewer is asking for. All of it but the browser's own settings comes from the URL."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import cached_property
from typing import NamedTuple
from urllib.parse import parse_qsl, quote_plus, urlencode

from werkzeug.datastructures import MultiDict

from caraway.analysis.pool.display_names import with_display_names
from caraway.analysis.series.query import Query
from caraway.boards.library import BoardLibrary
from caraway.errors import ForbiddenError, InputError
from caraway.experiments.run import Run
from caraway.findings import Finding
from caraway.ingest.ad_fields import MAX_TIME
from caraway.model.history import History
from caraway.model.records import PoolInfo, TimelineEntry
from caraway.overview.survey import Survey
from caraway.state.staleness import is_fresh
from caraway.text.times import format_time, parse_range
from dashboard.context.console import Console, Role
from dashboard.context.drawn_chart import DrawnChart
from dashboard.context.run_links import run_params
from dashboard.context.zone import Zone, moment_text, named_zone

Changes = Mapping[str, str | Sequence[str] | None]

HOW_TO_SIGN_IN = (
    "To sign in, open the link that “caraway serve” printed as it started. It is this address with"
    " ?token= and the text of the file “token” in Caraway's data folder."
)
WHOLE_RANGE = "all"
# Room on either side of a lone snapshot, which would otherwise have an axis of no width.
SNAPSHOT_MARGIN = 300
# The default range of a pool that is being sampled: its name in an address, and its length.
DEFAULT_RANGES = {"simulated": ("now-5m", 300), "live": ("now-1h", 3600)}


class Earlier(NamedTuple):
    """A time before the range, which charts overlay."""

    words: str = ""
    seconds: int = 0


EARLIER = {"1d": Earlier("day before", 86_400), "7d": Earlier("week before", 7 * 86_400)}


class Viewer(NamedTuple):
    zone: str = "UTC"
    dark: bool = False
    wall: bool = False
    # Who is signed in, if the page depends on that. It never comes from the browser.
    user: str = ""


class Shared(NamedTuple):
    """What outlives a request, and is the same for every viewer."""

    survey: Survey
    boards: BoardLibrary
    # Draws a view's page for its charts alone. None while its run is under way.
    charts_of: Callable[["View"], list[DrawnChart] | None]


def read_params(search: str) -> MultiDict[str, str]:
    return MultiDict(parse_qsl(search.removeprefix("?")))


def covering(spans: Iterable[tuple[int, int] | None]) -> tuple[int, int] | None:
    known = list(filter(None, spans))
    return (min(span[0] for span in known), max(span[1] for span in known)) if known else None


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
    # Those about jobs and machines are as they were last judged, or lacking.
    findings: Callable[[PoolInfo], list[Finding]]
    shared: Shared
    # Whether the samples come from the run that the URL describes rather than from the store.
    shows_run: bool = False
    # The shell sets this before it draws a page's controls and body.
    finished_run: Run | None = None
    # A page may set this, in the form of DEFAULT_RANGES, in place of the pool's own.
    default_range: tuple[str, int] | None = None
    # What the address asks for and the page cannot show. They stand above the body.
    warnings: list[str] = field(default_factory=list)
    # By pool and range, what its charts may be marked with.
    changes: dict[tuple[str, int, int], list[TimelineEntry]] = field(default_factory=dict)
    # The charts drawn so far, in order.
    charts: list[DrawnChart] = field(default_factory=list)
    # The time for which the page answers, and in words. It stands once, above the body.
    as_of: tuple[int, str] | None = None
    # The colour that each name has on this page.
    colours: dict[str, str] = field(default_factory=dict)
    # A board's own `from` and `to`, for when the address has neither.
    saved_range: tuple[str, str] = ("", "")
    # Whether part of the page is still being worked out, so that the browser should ask again soon.
    is_unfinished: bool = False

    def require_administrator(self, consequence: str) -> None:
        if self.console.role.sees_totals_only:
            raise ForbiddenError(f"you are not an administrator, so {consequence}")
        if self.console.read_only:
            is_guest = self.console.role == Role.GUEST
            cause = "you are a guest" if is_guest else "this console is public"
            raise InputError(f"{cause}, so {consequence}. {HOW_TO_SIGN_IN}")

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def chosen(self, param: str, options: Iterable[str], limit: int | None = None) -> list[str]:
        """The first `limit` values of a repeated parameter that are among `options`.

        The others are left out with a warning, since an address outlives the data that it names.
        """
        offered = list(options)
        spellings = {option.lower(): option for option in offered} | {o: o for o in offered}
        found: list[str] = []
        for value in self.params.getlist(param):
            option = spellings.get(value) or spellings.get(value.lower())
            if option is None:
                self.warn(f"There is no {param} named {value!r:.80} here, so it is left out.")
            elif option not in found:
                found.append(option)
        if limit is not None and len(found) > limit:
            self.warn(f"{len(found)} {param}s are chosen; the limit is {limit}.")
        return found[:limit]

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

    def download(self, path: str, params: Changes) -> str:
        """The address of a file about this view's pool and range."""
        start, end = map(format_time, self.range)
        return self.link(path, {"pool": self.pool.name, "from": start, "to": end, **params})

    def visits(self, path: str, pool: str, param: str) -> Callable[[str], str]:
        """As `visit`, for each value of one parameter. A table may link thousands."""
        page = self.visit(path, pool, {param: None})
        return lambda value: f"{page}&{param}={quote_plus(value, safe=':,')}" if value else page

    @property
    def run(self) -> Run:
        if self.finished_run is None:
            raise InputError("this address names no finished run")
        return self.finished_run

    @property
    def history(self) -> History:
        return self.run.history if self.shows_run else self.console.store

    @cached_property
    def pools(self) -> list[PoolInfo]:
        """Real pools first: they are what an administrator came for."""
        order, sampled = ("live", "imported", "simulated"), self.console.health().pools
        pools = self.history.pools()
        if not self.shows_run:
            pools = with_display_names(self.console.store, pools)
        return sorted(pools, key=lambda pool: (order.index(pool.origin), pool.name not in sampled))

    @cached_property
    def named_pools(self) -> list[PoolInfo]:
        known = {pool.name: pool for pool in self.pools}
        for name in self.params.getlist("pool"):
            if name not in known and not self.shows_run and self.console.hidden().pools:
                raise InputError(f"a guest sees no pool named {name!r}.")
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
        """The first and last sample of the pools on view, or job of one that has no samples."""
        pools = self.named_pools or (self.pools if self.shows_run else self.pools[:1])
        return covering(self.history.span(p.name) or self.job_span(p) for p in pools)

    def job_span(self, pool: PoolInfo) -> tuple[int, int] | None:
        """From the first start to the last end, with any job that never ran."""
        return covering([self.history.usage_span(pool.name), self.history.job_span(pool.name)])

    @property
    def default_start(self) -> str:
        """The `from` of a range in which the pools on view have something to show."""
        if self.shows_run or self.span is None or self.pool.origin not in DEFAULT_RANGES:
            return WHOLE_RANGE
        start, seconds = self.default_range or DEFAULT_RANGES[self.pool.origin]
        is_new = self.now - self.span[0] < seconds
        is_catching_up = self.now - self.span[1] >= seconds
        return start if self._is_sampled and not (is_new or is_catching_up) else WHOLE_RANGE

    @property
    def _is_sampled(self) -> bool:
        if self.shows_run or self.span is None or self.pool.origin == "imported":
            return False
        return is_fresh(self.span[1], self.now)

    @property
    def range_params(self) -> tuple[str, str]:
        asked = self.params.get("from", ""), self.params.get("to", "")
        return asked if any(asked) else self.saved_range

    @cached_property
    def range(self) -> tuple[int, int]:
        return self.read_range(*self.range_params, UTC)

    def read_range(self, start: str, end: str, zone: tzinfo) -> tuple[int, int]:
        """The times of a range as typed in `zone`. An error's option is "from" or "to"."""
        now = int(self.now)
        start = start or (WHOLE_RANGE if end else self.default_start)
        is_whole = start.lower() == WHOLE_RANGE
        first, last = parse_range(None if is_whole else start, end, now, zone)
        oldest, newest = self._whole_range() if is_whole else (now, now)
        first, last = oldest if first is None else first, newest if last is None else last
        for option, text, time in (("from", start, first), ("to", end, last)):
            if time > MAX_TIME:
                raise InputError(
                    f"{text!r} is too far ahead; give a time before 2200", option=option
                )
        if first >= last:
            raise InputError(
                f"the range from {self.moment(first)} to {self.moment(last)} is empty or"
                " reversed; From must come before To",
                option="to" if end else "from",
            )
        return first, last

    def _whole_range(self) -> tuple[int, int]:
        now = int(self.now)
        start, end = self.span or (now, now)
        # Up to the present, so that samples which have just stopped coming show as a gap.
        end = max(end, now) if self._is_sampled else end
        return (start, end) if start < end else (start - SNAPSHOT_MARGIN, end + SNAPSHOT_MARGIN)

    @property
    def paused(self) -> bool:
        """A run has no live updates to pause, and its progress must go on showing."""
        return "paused" in self.params and not self.shows_run

    @property
    def earlier(self) -> Earlier:
        return EARLIER.get(self.params.get("earlier", ""), Earlier())

    @property
    def is_kiosk(self) -> bool:
        return self.params.get("kiosk", "0") != "0"

    @property
    def tzinfo(self) -> tzinfo:
        # A run's clock is not anybody's: it reads best as time since midnight.
        utc = self.shows_run or "utc" in self.params
        return UTC if utc else named_zone(self.viewer.zone)

    @cached_property
    def zone(self) -> Zone:
        return Zone.over(self.tzinfo, *self.range)

    def moment(self, time: float) -> str:
        """A time outside any chart, by the offset that held then."""
        return moment_text(time, self.tzinfo)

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
            " or start Caraway with the address of a pool to sample."
        )


def whole_number(name: str, text: str, low: int, high: int) -> int:
    text = text.strip()
    if not (text.isdecimal() and len(text) < 20 and low <= int(text) <= high):
        raise InputError(f"{name} is {text!r}; give a whole number from {low} to {high}")
    return int(text)
