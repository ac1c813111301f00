"""What charts, CSV and findings read from: the store, or a what-if run held in memory."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from caraway.model.jobs.job import ALL_JOBS, HistoryGap, Job, JobFilter
from caraway.model.records import DaemonConfig, Event, LatestAd, Poll, PoolInfo, UserTimes
from caraway.model.samples import Samples, Values
from caraway.model.snapshots import MachineSnapshot, QueueSnapshot
from caraway.model.usage.table import UsageTable

if TYPE_CHECKING:
    from caraway.model.columns.jobs import JobTable
    from caraway.model.columns.runs import RunTable

SUMMARY_ROWS = 5
# The name of the summary that counts a series' samples. No metric has it.
ALL_SAMPLES = ""


class JobHistory(Protocol):
    """Jobs, their usage, and snapshots of queues and machines."""

    # Whether it has one user's jobs alone, of which there are no sums by machine.
    is_one_users: bool

    def jobs(
        self,
        pool: str,
        where: JobFilter = ALL_JOBS,
        *,
        newest_first: bool = False,
        offset: int = 0,
        limit: int | None = None,
        with_ads: bool = True,
        only: Collection[str] = (),
    ) -> Iterator[Job]:
        """Each job once, by `job_time` and then by number.

        It is quicker to leave the ads empty, or to ask for `only` some attributes, in lower case.
        """

    def job_tables(
        self,
        pool: str,
        where: JobFilter = ALL_JOBS,
        *,
        newest_first: bool = False,
        with_ads: bool = True,
    ) -> Iterator[list["JobTable"]]:
        """The same jobs by column, a stretch of time at once. Within that they are in no order."""

    def runs(
        self, pool: str, where: JobFilter = ALL_JOBS, *, with_ads: bool = False
    ) -> Iterator["RunTable"]:
        """The runs of those jobs, and of the ones that a sampled queue shows to have started."""

    def count_jobs(self, pool: str, where: JobFilter = ALL_JOBS) -> int: ...

    def job_span(self, pool: str) -> tuple[int, int] | None:
        """The first and last `job_time`."""

    def job_schedds(self, pool: str) -> list[str]:
        """Sorted names of the schedds of which jobs, a queue or a cursor are stored."""

    def usage(
        self,
        pool: str,
        by: str | Sequence[str],
        start: int | None = None,
        end: int | None = None,
        of: Mapping[str, str] = {},
    ) -> UsageTable:
        """By "machine" or by any of ACCOUNT_KEYS, from `start` to just before `end`.

        `of`, such as {"owner": "ann"}, narrows it by keys of the same sort. A name of several
        keys has SEPARATOR between them.
        """

    def usage_span(self, pool: str) -> tuple[int, int] | None:
        """A range that holds all usage: closely, except where single jobs have expired."""

    def jobs_expired_until(self, pool: str) -> int | None:
        """The time of the last job of which only the usage is left."""

    def started_times(self, pool: str) -> list[int]:
        """For each sampled schedd that had any, when the jobs that have started were last read."""

    def history_cursors(self, pool: str) -> dict[str, str]:
        """By schedd, how far its history has been read."""

    def history_gaps(self, pool: str) -> list[HistoryGap]: ...

    def queues(self, pool: str, at: int | None = None) -> list[QueueSnapshot]:
        """Each schedd's newest snapshot up to that time, however old, sorted by schedd."""

    def queue_times(self, pool: str, start: int | None = None, end: int | None = None) -> list[int]:
        """The sorted times at which any schedd's queue was stored."""

    def machines(
        self, pool: str, at: int | None = None, wanted: Callable[[str], bool] | None = None
    ) -> MachineSnapshot | None:
        """The newest snapshot up to that time, however old. `wanted` picks machines by name."""

    def machine_times(
        self, pool: str, start: int | None = None, end: int | None = None
    ) -> list[int]: ...


class History(JobHistory, Protocol):
    """Ranges include both ends, and None leaves an end open. Unknown pools read as empty."""

    def pools(self) -> list[PoolInfo]:
        """Every pool, in the order in which they were first stored."""

    def pool(self, name: str) -> PoolInfo | None: ...

    def name_spans(self, pool: str, kind: str) -> dict[str, tuple[int, int]]:
        """The times of the first and last sample of every name, sorted by name."""

    def names(
        self, pool: str, kind: str, start: int | None = None, end: int | None = None
    ) -> list[str]:
        """Sorted names whose samples, from first to last, overlap the range."""

    def attributes(self, pool: str, kind: str) -> list[str]:
        """Sorted names of the stored attributes."""

    def span(
        self, pool: str, kind: str | None = None, name: str | None = None
    ) -> tuple[int, int] | None:
        """The times of the first and last sample."""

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
        """A row per sample, and a column per attribute.

        A gap is NaN. With `lead_in` the last sample before `start` comes too, however old:
        a rate needs it. `hourly` is for attributes among PROFILED. Over an hour from both ends it
        may leave out all but each hour's last sample, and those around a restart or new detail.
        """

    def read_each(
        self,
        pool: str,
        kind: str,
        names: Sequence[str],
        attributes: Sequence[str],
        start: int | None = None,
        end: int | None = None,
    ) -> Iterator[tuple[str, Samples]]:
        """What `read` gives for each of the names that is stored. Many are quicker so."""

    def summaries(
        self, pool: str, kind: str, name: str, metrics: Sequence[str], start: int, end: int
    ) -> dict[str, Values]:
        """For each metric and for ALL_SAMPLES, a column for each hour of the range.

        Empty if no summaries are kept. `analysis.series.summaries` says what the rows are.
        """

    def events(self, pool: str, start: int | None = None, end: int | None = None) -> list[Event]:
        """Events in time order."""

    def configs(self, pool: str, end: int | None = None) -> list[DaemonConfig]:
        """Every config that a daemon has had up to that time, in time order."""

    def user_times(self, pool: str, name: str, at: int) -> UserTimes | None:
        """A schedd's newest up to that time."""

    def failures(self, pool: str, start: int | None = None, end: int | None = None) -> list[Poll]:
        """Failed polls in time order."""

    def last_poll(self, pool: str, end: int | None = None) -> Poll | None:
        """The newest poll, good or failed; with `end`, the newest up to that time."""

    def last_good_poll(self, pool: str, end: int) -> Poll | None:
        """The newest good poll up to that time."""

    def latest_ads(self, pool: str, kind: str, *, with_gone: bool = False) -> list[LatestAd]:
        """The newest whole ad of each name, sorted by name. Those gone since are left out."""
