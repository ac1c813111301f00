"""Sends a report, and each month's to those who have asked for it."""

import hashlib
import logging
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from caraway.alerts.alerts_file import ReportReceiver
from caraway.alerts.notices import as_text
from caraway.alerts.receivers import Attachment, Receiver
from caraway.analysis.usage.billing import Billing
from caraway.analysis.usage.year_before import months_before
from caraway.errors import CarawayError
from caraway.model.records import PoolInfo
from caraway.model.usage.table import HOUR
from caraway.reports.figures import Figures, Subject, read_figures
from caraway.reports.page import file_name, report_html, report_lines
from caraway.reports.wording import Wording
from caraway.store import Store
from caraway.store.timeline import record_action

# For the month's last jobs to be read, and after a start for those that ended meanwhile.
SETTLING_SECONDS, CATCHING_UP_SECONDS = HOUR, 600
CHECK_SECONDS, RETRY_SECONDS = 10, 600

_SENT = "reports-sent/"
_MOST_REMEMBERED = 10_000

log = logging.getLogger(__name__)


def send_report(receiver: Receiver, figures: Figures) -> None:
    """Its gist, with the page attached where the service takes files. Raises DeliveryError."""
    page = Attachment(file_name(figures), "text/html", report_html(figures))
    lines = report_lines(figures)
    if receiver.takes_files:
        lines += ["", "The whole report is attached. It opens in a browser, and prints from there."]
    title = as_text(Wording(figures).title)
    receiver.send("info", title, "\n".join(map(as_text, lines)), page)


class MonthlyReports:
    """For the one process that samples. The store remembers what each receiver has taken."""

    def __init__(self, store: Store, clock: Callable[[], float] = time.time) -> None:
        self._store, self._clock = store, clock
        self._started: float | None = None
        # Taken, but perhaps not yet in a store that could not be written.
        self._taken: set[str] = set()
        self._tried: dict[str, float] = {}

    def send_due(self, receivers: Sequence[ReportReceiver], billing: Billing) -> None:
        now = self._clock()
        self._started = min(self._started or now, now)
        today = datetime.fromtimestamp(now - SETTLING_SECONDS, UTC)
        end = int(datetime(today.year, today.month, 1, tzinfo=UTC).timestamp())
        for pool in self._store.pools() if receivers else ():
            if pool.origin == "live" and now - self._started < CATCHING_UP_SECONDS:
                continue
            for each in (each for each in receivers if each.receiver.follows(pool)):
                subject = Subject(pool.name, months_before(end, 1), end, each.by, each.user)
                self._send_once(each.receiver, pool, subject, billing)

    def _send_once(
        self, receiver: Receiver, pool: PoolInfo, subject: Subject, billing: Billing
    ) -> None:
        store, now = self._store, self._clock()
        what = repr([receiver.digest, *subject[:-1]])
        key = _SENT + hashlib.sha256(what.encode()).hexdigest()[:32]
        is_resting = key in self._tried and abs(now - self._tried[key]) < RETRY_SECONDS
        if is_resting or store.get(key) is not None:
            return
        self._tried[key] = now
        month = f"{datetime.fromtimestamp(subject.start, UTC):%Y-%m}"
        try:
            if key not in self._taken:
                spans = [*filter(None, (store.usage_span(pool.name), store.span(pool.name)))]
                # The rest of the month may yet be imported.
                if not any(last >= subject.end for _, last in spans):
                    return
                figures = read_figures(store, subject, now, billing)
                if not figures.by_submitter.rows:
                    return
                send_report(receiver, figures)
                self._taken.add(key)
            store.put(key, b"sent", (_SENT, _MOST_REMEMBERED))
            detail = f"sent the report of {month} to {receiver.name}"
            record_action(store, "the alerts file", "report", detail, now, pool.name)
        except CarawayError as error:
            message = "%s (%s): the report of %s for %s: %s; trying again"
            log.warning(message, receiver.name, receiver.place, month, pool.name, error)
