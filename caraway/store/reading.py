"""The reading half of the store: the History that charts, CSV and findings use."""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from cachetools import LRUCache
from sqlalchemy import (
    BigInteger,
    Executable,
    bindparam,
    desc,
    exists,
    false,
    func,
    select,
    true,
    union_all,
)

from caraway.condor.ads.ad import Ad
from caraway.model.history import ALL_SAMPLES
from caraway.model.records import DaemonConfig, Event, LatestAd, Poll, PoolInfo, UserTimes
from caraway.model.samples import Samples, Values
from caraway.store import schema
from caraway.store.backends.database import Database
from caraway.store.erasing import BEING_ERASED
from caraway.store.jobs.reading import StoredJobs
from caraway.store.packing import DamageError, unpack, unpack_ads
from caraway.store.polls import last_packed_poll
from caraway.store.schema import (
    EARLIEST_TIME,
    POOL_ID,
    between,
    events,
    kinds,
    polls,
    pools,
    series,
    user_times,
)
from caraway.store.series.attributes import parse_attributes
from caraway.store.series.identity import Group, Series
from caraway.store.series.merged import (
    FIND_SERIES,
    NAMED_SERIES,
    SERIES_IN_POOLS,
    open_series,
    read_samples,
)
from caraway.store.series.summaries import read_summaries
from caraway.store.series.table import overlay

# Enough for 50,000 submitters and their accounts. Unpacked, they take about eight times as much.
MAX_CACHED_AD_BYTES = 32 * 2**20
SERIES_AT_A_TIME = 100

# Statements are built once: building one costs more than running it.
_START, _END = bindparam("start", type_=BigInteger), bindparam("end", type_=BigInteger)
_IS_POOL = pools.c.name == bindparam("pool")
_IS_KEPT = pools.c.origin != BEING_ERASED
_IS_KIND = kinds.c.name == bindparam("kind")
_IS_NAME = series.c.name == bindparam("name")

_POOLS = select(*pools.c[PoolInfo._fields]).where(_IS_KEPT).order_by(pools.c.id)
_POOL = _POOLS.where(_IS_POOL)
_NAME_SPANS = (
    select(series.c.name, series.c.first_time, series.c.last_time)
    .select_from(SERIES_IN_POOLS)
    .where(_IS_POOL, _IS_KIND)
)
_NAMES = (
    select(series.c.name)
    .select_from(SERIES_IN_POOLS)
    .where(_IS_POOL, _IS_KIND, series.c.last_time >= _START, series.c.first_time <= _END)
)
_SOME_SERIES = FIND_SERIES.where(
    _IS_POOL, _IS_KIND, series.c.name.in_(bindparam("name", expanding=True))
)
_ATTRIBUTES = select(kinds.c.attributes).where(kinds.c.pool_id == POOL_ID, _IS_KIND)
_ENDS = func.min(series.c.first_time), func.max(series.c.last_time)
_POOL_SPANS = (
    select(pools.c.name, *_ENDS).select_from(SERIES_IN_POOLS).where(_IS_KEPT).group_by(pools.c.name)
)
_POOL_REVISIONS = _POOL_SPANS.with_only_columns(
    pools.c.name,
    func.max(series.c.last_time),
    func.count(),
    func.sum(series.c.last_time - series.c.first_time),
    func.max(pools.c.last_poll_time),
)
_SPAN = select(*_ENDS).select_from(SERIES_IN_POOLS).where(_IS_POOL)
# By whether a kind, and a name, is given.
_SPANS = {
    (False, False): _SPAN,
    (True, False): _SPAN.where(_IS_KIND),
    (False, True): _SPAN.where(_IS_NAME),
    (True, True): _SPAN.where(_IS_KIND, _IS_NAME),
}
_EVENTS = select(*events.c[Event._fields]).where(
    events.c.pool_id == POOL_ID, events.c.time.between(_START, _END)
)
_CONFIGS = (
    select(*schema.configs.c["kind", "name", "time", "data"])
    .where(schema.configs.c.pool_id == POOL_ID, schema.configs.c.time <= _END)
    .order_by(schema.configs.c.time)
)
_USER_TIMES = (
    select(*user_times.c["time", "base", "data"])
    .where(user_times.c.pool_id == POOL_ID, user_times.c.name == bindparam("name"))
    .where(user_times.c.time <= bindparam("at"))
    .order_by(user_times.c.time.desc())
    .limit(1)
)
_POLLS = select(*polls.c[Poll._fields]).where(polls.c.pool_id == POOL_ID)
_FAILURES = _POLLS.where(~polls.c.ok, polls.c.time.between(_START, _END)).order_by(polls.c.time)
_LAST_POLL = _POLLS.where(
    polls.c.ok.in_([false(), true()]),
    polls.c.time == select(pools.c.last_poll_time).where(_IS_POOL).scalar_subquery(),
)
# The newest of each outcome is one step along the table's key.
_LAST_FAILURE, _LAST_GOOD_POLL = (
    _POLLS.where(polls.c.ok == outcome, polls.c.time <= _END).order_by(polls.c.time.desc()).limit(1)
    for outcome in (false(), true())
)
_LAST_POLL_UNTIL = union_all(
    select(_LAST_FAILURE.subquery()), select(_LAST_GOOD_POLL.subquery())
).order_by(desc("time"))


def _latest_ads_statement(with_gone: bool) -> Executable:
    ads, gone, back = schema.latest_ads, events.alias("gone"), events.alias("back")
    key = ("pool_id", "kind", "name")
    came_back = exists().where(
        *(back.c[part] == gone.c[part] for part in key),
        back.c.what == "appeared",
        back.c.time > gone.c.time,
    )
    has_gone = exists().where(
        *(gone.c[part] == ads.c[part] for part in key),
        gone.c.what == "gone",
        gone.c.time >= ads.c.time,
        ~came_back,
    )
    return select(ads.c.name, ads.c.time, ads.c.data).where(
        ads.c.pool_id == POOL_ID,
        ads.c.kind == bindparam("kind"),
        true() if with_gone else ~has_gone,
    )


_LATEST_ADS = {with_gone: _latest_ads_statement(with_gone) for with_gone in (False, True)}


class StoredHistory(StoredJobs):
    """See History for what each method returns."""

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        # A poll renews few of a large pool's ads. They are kept by their packed bytes.
        self._ads_by_kind: LRUCache[tuple[str, str], dict[bytes, Ad]] = LRUCache(
            MAX_CACHED_AD_BYTES, getsizeof=lambda ads: sum(map(len, ads), 1000)
        )
        self._ads_lock = threading.Lock()

    def problems(self) -> list[str]:
        """The damaged records that this process has met, a line for each."""
        return self._damage.problems()

    def pools(self) -> list[PoolInfo]:
        return [PoolInfo(*row) for row in self._rows(_POOLS)]

    def pool(self, name: str) -> PoolInfo | None:
        rows = self._rows(_POOL, pool=name)
        return PoolInfo(*rows[0]) if rows else None

    def pool_spans(self) -> dict[str, tuple[int, int]]:
        """The times of the first and last sample of every pool that has any."""
        return {pool: (first, last) for pool, first, last in self._rows(_POOL_SPANS)}

    def pool_revisions(self) -> dict[str, tuple[int, ...]]:
        """For each pool with samples, numbers that change when a series is added or grows.

        The first is the time of its newest sample.
        """
        rows = self._rows(_POOL_REVISIONS)
        return {pool: tuple(int(n or 0) for n in numbers) for pool, *numbers in rows}

    def name_spans(self, pool: str, kind: str) -> dict[str, tuple[int, int]]:
        rows = self._rows(_NAME_SPANS, pool=pool, kind=kind)
        return {name: (first, last) for name, first, last in sorted(rows)}

    def names(
        self, pool: str, kind: str, start: int | None = None, end: int | None = None
    ) -> list[str]:
        rows = self._rows(_NAMES, pool=pool, kind=kind, **between(start, end))
        return sorted(name for (name,) in rows)

    def attributes(self, pool: str, kind: str) -> list[str]:
        rows = self._rows(_ATTRIBUTES, pool=pool, kind=kind)
        return sorted(parse_attributes(rows[0].attributes).numbers) if rows else []

    def span(
        self, pool: str, kind: str | None = None, name: str | None = None
    ) -> tuple[int, int] | None:
        return self._span(_SPANS[kind is not None, name is not None], pool, kind=kind, name=name)

    def read(
        self,
        pool: str,
        kind: str,
        name: str,
        attributes: Sequence[str],
        start: int | None = None,
        end: int | None = None,
        *,
        lead_in: bool = False,
        hourly: bool = False,
    ) -> Samples:
        wanted = list(dict.fromkeys(attributes))
        with self._open(pool, kind, [name], wanted) as found:
            if name not in found:
                return overlay([], wanted).samples()
            return read_samples(found[name], wanted, start, end, lead_in, hourly)

    def read_each(
        self,
        pool: str,
        kind: str,
        names: Sequence[str],
        attributes: Sequence[str],
        start: int | None = None,
        end: int | None = None,
    ) -> Iterator[tuple[str, Samples]]:
        wanted = list(dict.fromkeys(attributes))
        for offset in range(0, len(names), SERIES_AT_A_TIME):
            with self._open(pool, kind, names[offset : offset + SERIES_AT_A_TIME], wanted) as found:
                for name, each in found.items():
                    yield name, read_samples(each, wanted, start, end)

    def summaries(
        self, pool: str, kind: str, name: str, metrics: Sequence[str], start: int, end: int
    ) -> dict[str, Values]:
        with self._open(pool, kind, [name], metrics) as found:
            if name not in found:
                return {}
            return read_summaries(found[name], kind, [ALL_SAMPLES, *metrics], start, end)

    def events(self, pool: str, start: int | None = None, end: int | None = None) -> list[Event]:
        found = (Event(*row) for row in self._rows(_EVENTS, pool=pool, **between(start, end)))
        return sorted(found, key=lambda event: (event.time, event))

    def configs(self, pool: str, end: int | None = None) -> list[DaemonConfig]:
        found = []
        for kind, name, time, data in self._rows(
            _CONFIGS, pool=pool, end=between(None, end)["end"]
        ):
            try:
                knobs = {knob: str(text) for knob, text in unpack_ads(data)[0].items()}
                found.append(DaemonConfig(kind, name, time, knobs))
            except DamageError:
                self._damage.note(f"the config of {kind} {name} in pool {pool}", time, time)
        return found

    def user_times(self, pool: str, name: str, at: int) -> UserTimes | None:
        for time, base, data in self._rows(_USER_TIMES, pool=pool, name=name, at=at):
            try:
                rows = json.loads(unpack(data))
                return UserTimes(
                    name, time, {(activity, user): s for activity, user, s in rows}, base
                )
            except DamageError:
                self._damage.note(f"the times by user of schedd {name} in pool {pool}", time, time)
        return None

    def failures(self, pool: str, start: int | None = None, end: int | None = None) -> list[Poll]:
        return [Poll(*row) for row in self._rows(_FAILURES, pool=pool, **between(start, end))]

    def last_poll(self, pool: str, end: int | None = None) -> Poll | None:
        if end is not None:
            return self._last_poll_until(_LAST_POLL_UNTIL, pool, end)
        rows = self._rows(_LAST_POLL, pool=pool)
        return Poll(*rows[0]) if rows else None

    def last_good_poll(self, pool: str, end: int) -> Poll | None:
        return self._last_poll_until(_LAST_GOOD_POLL, pool, end)

    def latest_ads(self, pool: str, kind: str, *, with_gone: bool = False) -> list[LatestAd]:
        with self._ads_lock:
            known, unpacked, found = self._ads_by_kind.get((pool, kind), {}), {}, []
        for name, time, data in self._rows(_LATEST_ADS[with_gone], pool=pool, kind=kind):
            try:
                ad = unpacked[data] = known.get(data) or unpack_ads(data)[0]
                found.append(LatestAd(kind, name, time, ad))
            except DamageError:
                self._damage.note(f"the latest ad of {kind} {name} in pool {pool}", time, time)
        # The cache refuses what is larger than itself.
        with self._ads_lock, suppress(ValueError):
            self._ads_by_kind[pool, kind] = unpacked
        return sorted(found)

    @contextmanager
    def _open(
        self, pool: str, kind: str, names: Sequence[str], attributes: Sequence[str]
    ) -> Iterator[dict[str, Series]]:
        """The one way to samples: by name, the series of which these attributes may be read."""
        shown = [name for name in names if self._shows(pool, kind, name, attributes)]
        statement, wanted = (NAMED_SERIES, shown[0]) if len(shown) == 1 else (_SOME_SERIES, shown)
        with self._database.reading() as connection:
            rows = connection.execute(statement, {"pool": pool, "kind": kind, "name": wanted}).all()
            group = Group([row.id for row in rows]) if len(rows) > 1 else None
            yield {row[3]: open_series(connection, row, self._damage, group) for row in rows}

    def _shows(self, pool: str, kind: str, name: str, attributes: Sequence[str] = ()) -> bool:
        return True

    def _last_poll_until(self, among_rows: Executable, pool: str, end: int) -> Poll | None:
        end = between(None, end)["end"]
        with self._database.reading() as connection:
            row = connection.execute(among_rows, {"pool": pool, "end": end}).first()
            found = Poll(*row) if row else None
            start = found.time + 1 if found else EARLIEST_TIME
            return last_packed_poll(connection, pool, start, end, self._damage) or found
