"""`caraway.open`: stored history as pandas frames."""

import logging
import os
import time
from collections.abc import Iterable
from typing import Self

import pandas as pd

from caraway.analysis.jobs.listing import JobListing
from caraway.analysis.jobs.usage import usage_report
from caraway.analysis.series.export import export_frame, export_notes
from caraway.api.arguments import Duration, File, Moment, Names, default_data, listed
from caraway.api.contents import list_pools
from caraway.api.job_selection import parse_job_query, parse_period
from caraway.api.selection import parse_query, parse_step
from caraway.api.thresholds import load_thresholds
from caraway.findings.judge import judge_pool
from caraway.store import Store

_FINDING_COLUMNS = ["id", "severity", "name", "summary", "evidence", "remedy"]

log = logging.getLogger("caraway")


class StoreReader:
    """An open folder or database. It only reads, so a server may be sampling into it."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def pools(self) -> pd.DataFrame:
        """What `caraway list` prints: each pool's origin, first and last sample, and kinds."""
        return list_pools(self._store)

    def samples(
        self,
        pool: Names,
        kind: str = "schedd",
        metrics: Names | None = None,
        *,
        name: Names | None = None,
        start: Moment | None = None,
        end: Moment | None = None,
        step: Duration | None = None,
        agg: str | None = None,
        window: Duration | None = None,
        quantum: Duration | None = None,
    ) -> pd.DataFrame:
        """What `caraway export` prints: `time`, `pool`, `kind`, `name` and a column per metric."""
        query = parse_query(
            pool,
            time.time(),
            kind=kind,
            name=name,
            metrics=metrics,
            start=start,
            end=end,
            window=window,
            quantum=quantum,
        )
        frame = export_frame(self._store, query, parse_step(step, agg))
        self._log(export_notes(self._store, query))
        return frame

    def findings(
        self, pool: str, *, thresholds: File | Iterable[File] | None = None
    ) -> pd.DataFrame:
        """What `caraway check --json` prints: a row for each finding, the worst first."""
        found = judge_pool(self._store, pool, time.time(), load_thresholds(listed(thresholds)))
        self._log()
        return pd.DataFrame([finding.as_json() for finding in found], columns=_FINDING_COLUMNS)

    def jobs(
        self,
        pool: str,
        constraint: str | None = None,
        attributes: Names | None = None,
        *,
        start: Moment | None = None,
        end: Moment | None = None,
    ) -> pd.DataFrame:
        """What `caraway jobs` prints: `time`, `pool`, `kind`, `name` and a column per attribute."""
        now = int(time.time())
        query = parse_job_query(
            pool, now, constraint=constraint, attributes=attributes, start=start, end=end
        )
        listing = JobListing(self._store, query, now)
        frame = listing.frame()
        self._log(listing.notes())
        return frame

    def usage(
        self,
        pool: str,
        by: str = "submitter",
        *,
        start: Moment | None = None,
        end: Moment | None = None,
        month: str | None = None,
    ) -> pd.DataFrame:
        """What `caraway usage` prints: each name's jobs, hours, efficiencies and median wait."""
        period = parse_period(time.time(), start=start, end=end, month=month)
        report = usage_report(self._store, str(pool), str(by), *period)
        self._log(report.notes)
        return report.frame()

    def close(self) -> None:
        """Let go of the store, as the end of a `with` block does."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<caraway.StoreReader of {self._store.description}>"

    def _log(self, notes: Iterable[str] = ()) -> None:
        """Passes on what a command would say on standard error."""
        for note in notes:
            log.warning("note: %s", note)
        for problem in self._store.problems():
            log.warning("warning: %s", problem)


def open(data: File | None = None) -> StoreReader:
    """Open a data folder or a postgresql:// address; by default, the one that the commands use."""
    if data is None:
        data = os.environ.get("CARAWAY_DATA") or default_data()
    return StoreReader(Store.open(str(data), create=False))
