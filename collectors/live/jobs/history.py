"""One schedd's finished jobs, from where the stored cursor says that reading stopped.

A history is read newest first, in the order of writing, which no attribute of a job gives. So a
cursor names the last two records. The older one ends the next read, and the newer one must be in
the reply: if it is not, the history has rotated past it. A store keeps a job once however often
it is given, so whatever goes wrong, the cure is to read again from the stored cursor.

An empty history has no record to name. The schedd's counters then say how many to expect.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from caraway.condor.ads.ad import Ad, figure
from caraway.condor.ads.values import parse_number
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.from_ad import is_job_ad, job_from_ad
from caraway.model.jobs.job import HistoryGap, Job
from collectors.live.jobs.questions import Ask, HistoryQuery, ScheddAddress
from collectors.live.query import KnobQuery, QueryError

MAX_RECENT_QUERY_SECONDS = 30.0
MAX_BACKLOG_QUERY_SECONDS = 900.0
# More new jobs than this are a backlog, which is listed first and then read in pages.
MAX_RECENT_JOBS = 1000
MAX_PAGE_JOBS = 10_000
MAX_BACKLOG_JOBS = 500_000
# How far back the first read of a schedd goes.
MAX_FIRST_JOBS = 50_000

_KEY_ATTRIBUTES = ("EnteredCurrentStatus", "ClusterId", "ProcId")
_COUNTERS = ("DaemonStartTime", "JobsSubmitted", "TotalJobAds")
_SCAN_LIMIT = "HISTORY_HELPER_MAX_HISTORY"


class RecordKey(NamedTuple):
    time: int
    cluster: int
    proc: int

    @classmethod
    def of(cls, ad: Ad) -> "RecordKey":
        job = JobAttributes(ad)
        return cls(*(job.whole(name.lower()) or 0 for name in _KEY_ATTRIBUTES))

    def compared(self, operator: str) -> str:
        """The constraint that a record's key is `==`, `>=` or `<=` this one."""
        time, cluster, proc = (f"({name} ?: 0)" for name in _KEY_ATTRIBUTES)
        text = f"{proc} {operator} {self.proc}"
        for term, value in (cluster, self.cluster), (time, self.time):
            text = f"{term} == {value} && ({text})"
            if operator != "==":
                text = f"{term} {operator[0]} {value} || {text}"
        return text


class Departures(NamedTuple):
    """A count that rises by one for each job that leaves the queue, until the schedd restarts."""

    started: int
    jobs: int

    @classmethod
    def of(cls, ad: Ad) -> "Departures":
        started, submitted, queued = (figure(ad, name) for name in _COUNTERS)
        if started is None or submitted is None or queued is None:
            return cls(0, 0)
        return cls(int(started), int(submitted - queued))

    def since(self, earlier: "Departures") -> int:
        """At least this many have left."""
        return self.jobs - (earlier.jobs if self.started == earlier.started else 0)


class HistoryCursor(NamedTuple):
    # When the history was read up to these records, of which the newest is first.
    time: int
    last: tuple[RecordKey, ...]
    # Counts the pages of a backlog, so that each can be seen to have been stored.
    pages: int = 0
    # If the history was found empty, the schedd's count at that time.
    empty_at: Departures | None = None

    @classmethod
    def parse(cls, text: str) -> "HistoryCursor":
        return msgspec.json.decode(text, type=cls)

    @property
    def text(self) -> str:
        return msgspec.json.encode(self).decode()

    @property
    def since(self) -> str | None:
        return self.last[1].compared("==") if len(self.last) > 1 else None

    def is_reached_by(self, keys: Sequence[RecordKey], limit: int) -> bool:
        """Whether a reply with these records holds all that were written after the cursor's."""
        return self.last[0] in keys if self.last else len(keys) < limit


class FinishedJobs(NamedTuple):
    """To be stored together."""

    jobs: list[Job]
    cursor: str
    gaps: list[HistoryGap]


class _Page(NamedTuple):
    first: RecordKey
    last: RecordKey
    size: int
    since: str | None


class HistoryReader:
    def __init__(self, name: str) -> None:
        self._name = name
        self._pages: deque[_Page] = deque()
        # While there are pages: the cursor last given out, and the one that ends the backlog.
        self._given = self._goal = HistoryCursor(0, ())

    @property
    def behind(self) -> bool:
        return bool(self._pages)

    def read(
        self, ask: Ask, schedd_ad: Ad, names: tuple[str, ...], stored: str | None, now: int
    ) -> FinishedJobs:
        """The new jobs with these attributes, or some of them if `behind` is true afterwards."""
        schedd, left = ScheddAddress.of(schedd_ad), Departures.of(schedd_ad)
        cursor = HistoryCursor.parse(stored) if stored else HistoryCursor(now, ())
        if cursor != self._given:
            self._pages.clear()
        # A schedd that hangs is found out by this short query, before it can hold up a long one.
        limit = 1 if self._pages else MAX_RECENT_JOBS
        recent = ask(HistoryQuery(schedd, names, limit, cursor.since), MAX_RECENT_QUERY_SECONDS)
        if self._pages:
            return self._read_page(ask, schedd, names)
        keys = list(map(RecordKey.of, recent))
        if cursor.is_reached_by(keys, limit):
            new = [ad for ad, key in zip(recent, keys, strict=True) if key not in cursor.last]
            last = tuple(dict.fromkeys((*keys[:2], *cursor.last)))[:2]
            after = HistoryCursor(now, last, empty_at=None if last else left)
            gaps = self._shortfall(ask, schedd, cursor, keys, left)
            return FinishedJobs(_jobs(new), after.text, gaps)
        # A short reply may have been cut by a rotation under the reader, or by a repeated record.
        since = cursor.since if len(keys) == limit else None
        gaps = self._plan_pages(ask, schedd, cursor, since, left, now)
        return FinishedJobs([], self._next_cursor(), gaps)

    def _plan_pages(
        self,
        ask: Ask,
        schedd: ScheddAddress,
        cursor: HistoryCursor,
        since: str | None,
        left: Departures,
        now: int,
    ) -> list[HistoryGap]:
        limit = MAX_BACKLOG_JOBS if cursor.last or cursor.empty_at else MAX_FIRST_JOBS
        listing = HistoryQuery(schedd, _KEY_ATTRIBUTES, limit, since)
        keys = list(map(RecordKey.of, ask(listing, MAX_BACKLOG_QUERY_SECONDS)))
        places = {key: place for place, key in enumerate(keys)}
        reached = cursor.is_reached_by(keys, limit)
        count = places[cursor.last[0]] if reached and cursor.last else len(keys)
        unread = sorted(set(keys[:count]))
        for offset in range(0, len(unread), MAX_PAGE_JOBS):
            page = unread[offset : offset + MAX_PAGE_JOBS]
            beyond = max(places[key] for key in page) + 1
            end = keys[beyond].compared("==") if beyond < len(keys) else since
            self._pages.append(_Page(page[0], page[-1], len(page), end))
        self._given, self._goal = cursor, HistoryCursor(now, tuple(places)[:2])
        if reached or (not cursor.last and unread[0].time <= cursor.time):
            return self._shortfall(ask, schedd, cursor, keys, left)
        oldest = min((key.time for key in keys if key.time >= cursor.time), default=now)
        gap = HistoryGap(self._name, cursor.time, oldest)
        if len(keys) == limit:
            return [gap._replace(cause="limit")]
        return [_with_cause(gap, ask, schedd, len(keys))]

    def _shortfall(
        self,
        ask: Ask,
        schedd: ScheddAddress,
        cursor: HistoryCursor,
        keys: Sequence[RecordKey],
        left: Departures,
    ) -> list[HistoryGap]:
        """A gap, if a history that was empty now holds fewer jobs than have left the queue."""
        if not (cursor.empty_at and 0 < len(keys) < left.since(cursor.empty_at)):
            return []
        gap = HistoryGap(self._name, cursor.time, max(cursor.time, min(keys).time))
        gap = _with_cause(gap, ask, schedd, len(keys))
        # The counters also count submissions that were given up half way.
        return [gap if gap.cause == "limit" else gap._replace(cause="count")]

    def _read_page(self, ask: Ask, schedd: ScheddAddress, names: tuple[str, ...]) -> FinishedJobs:
        page = self._pages[0]
        within = f"({page.first.compared('>=')}) && ({page.last.compared('<=')})"
        query = HistoryQuery(schedd, names, MAX_BACKLOG_JOBS, page.since, within)
        ads = ask(query, MAX_BACKLOG_QUERY_SECONDS)
        self._pages.popleft()
        gaps = []
        if len(ads) < page.size:
            # Since they were listed, newer jobs have pushed some out of the files or out of reach.
            oldest = min(map(RecordKey.of, ads), default=page.last)
            gap = _with_cause(HistoryGap(self._name, page.first.time, oldest.time), ask, schedd)
            gaps.append(gap)
        return FinishedJobs(_jobs(ads), self._next_cursor(), gaps)

    def _next_cursor(self) -> str:
        self._given = self._given._replace(pages=self._given.pages + 1)
        return (self._given if self._pages else self._goal).text


def _with_cause(
    gap: HistoryGap, ask: Ask, schedd: ScheddAddress, records: int | None = None
) -> HistoryGap:
    """`records` is how many a query gave before it ended by itself, where that is known."""
    try:
        [knobs] = ask(KnobQuery(schedd.address, "schedd", _is_scan_limit), MAX_RECENT_QUERY_SECONDS)
    except QueryError:
        return gap
    limit = parse_number(str(next(iter(knobs.values()), "")))
    if limit and (records or 0) >= limit:
        return gap._replace(cause="limit")
    if limit and (records is not None or limit > 2 * MAX_BACKLOG_JOBS):
        return gap._replace(cause="rotation")
    return gap


def _is_scan_limit(knob: str) -> bool:
    return knob.upper() == _SCAN_LIMIT


def _jobs(ads: Sequence[Ad]) -> list[Job]:
    read = ((JobAttributes(ad), ad) for ad in reversed(ads))
    return [Job(job_from_ad(job), ad) for job, ad in read if is_job_ad(job)]
