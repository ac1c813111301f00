"""What jobs used of a pool, by name and period."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import filterfalse
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caraway.model.jobs.user import is_in_domain
from caraway.model.usage.tally import NAME, TIME, Integers, Tally, join_tallies

HOUR, DAY = 3600, 86_400
# In the MiB-seconds that memory is summed in.
GIB_HOUR = 1024 * HOUR
# What a history sums usage by as jobs arrive, with the length of a period. Machines are many.
PERIODS = {"submitter": HOUR, "group": HOUR, "owner": HOUR, "schedd": HOUR, "machine": DAY}
# The keys that are summed together, so that usage can be by any of them and of any one of them.
ACCOUNT_KEYS = ("submitter", "group", "owner", "schedd")
# Between the parts of a name of several keys.
SEPARATOR = "\x1f"
# A part of a name that the sums were not kept by, as before format 3.
NOT_KEPT = "\x1e"

# The third key of the sums: the period in which the job ran before, or NEVER. A job counts in a
# range if that lies before the range, so it counts once however many periods it ran in.
BEFORE, NEVER = 2, -1
# The third key of the waits.
WAIT = 2
# Sums are kept in thousandths.
SCALE = 1000


class Usage(NamedTuple):
    """What the jobs of one name used within a range."""

    # Those that ran in the range.
    jobs: float = 0
    core_seconds: float = 0
    goodput_core_seconds: float = 0
    gpu_seconds: float = 0
    # CPU time, and the core time of the runs for which it is known.
    cpu_seconds: float = 0
    measured_core_seconds: float = 0
    # Peak and provisioned MiB, times the seconds of the runs for which both are known.
    memory_used: float = 0
    memory_provisioned: float = 0
    # Jobs that ended in the range with an error or a signal.
    failed: float = 0
    # Runs whose reported CPU time, length or size is impossible.
    invalid: float = 0
    # What was held and not used, run by run, so that another run's over-use does not hide it.
    unused_memory: float = 0
    idle_core_seconds: float = 0
    # Of runs that were going on when last seen, so far neither kept nor lost.
    running_core_seconds: float = 0
    # The time for which GPUs were busy, and the GPU time of the runs for which that is known.
    busy_gpu_seconds: float = 0
    measured_gpu_seconds: float = 0
    # Of every run of the jobs that failed, and the failed jobs for which it was not kept.
    failed_core_seconds: float = 0
    untimed_failures: float = 0
    # Of the jobs that first started in the range.
    median_wait: float | None = None

    @property
    def cpu_efficiency(self) -> float | None:
        return self.cpu_seconds / self.measured_core_seconds if self.measured_core_seconds else None

    @property
    def memory_efficiency(self) -> float | None:
        return self.memory_used / self.memory_provisioned if self.memory_provisioned else None

    @property
    def held_gib_hours(self) -> float | None:
        return self.memory_provisioned / GIB_HOUR or None

    @property
    def unused_gib_hours(self) -> float | None:
        return self.unused_memory / GIB_HOUR if self.memory_provisioned else None

    @property
    def idle_core_hours(self) -> float | None:
        return self.idle_core_seconds / HOUR if self.measured_core_seconds else None

    @property
    def lost_core_hours(self) -> float:
        return (self.core_seconds - self.goodput_core_seconds - self.running_core_seconds) / HOUR

    @property
    def gpu_efficiency(self) -> float | None:
        measured = self.measured_gpu_seconds
        return self.busy_gpu_seconds / measured if measured else None

    @property
    def failed_core_hours(self) -> float | None:
        return None if self.untimed_failures else self.failed_core_seconds / HOUR


FIGURES = Usage._fields[:-1]


def total_usage(parts: Iterable[Usage]) -> Usage:
    """Medians do not add up, so the total has no wait."""
    return Usage(*map(sum, zip(*(part[: len(FIGURES)] for part in parts), strict=True)))


def names_of(keys: Sequence[str], of: Mapping[str, str]) -> Callable[[str], bool]:
    """Tells the names, each of several `keys`, that have the parts in `of`."""
    wanted = [(keys.index(key), name_part(name)) for key, name in of.items() if key != "domain"]

    def is_wanted(name: str) -> bool:
        parts = name.split(SEPARATOR)
        if "domain" in of and not is_in_domain(parts[keys.index("submitter")], of["domain"]):
            return False
        return all(parts[at] == part for at, part in wanted)

    return is_wanted


class UsageTable(NamedTuple):
    """`sums` has a value for each of FIGURES, and `waits` counts the jobs that waited so long."""

    sums: Tally
    waits: Tally
    # By pool, the core-seconds that `regrouped` left out because they were used there.
    elsewhere: Mapping[str, float] = {}

    @property
    def size(self) -> int:
        return self.sums.size + self.waits.size

    def between(self, start: int, end: int) -> "UsageTable":
        """The periods that begin from `start` to just before `end`."""
        return UsageTable(self.sums.between(start, end), self.waits.between(start, end))

    def renamed(self, names: Mapping[str, str | None]) -> "UsageTable":
        """With other names for some. The entries of those that have None are left out."""
        return self._replace(sums=self.sums.renamed(names), waits=self.waits.renamed(names))

    def only(self, wanted: Callable[[str], bool]) -> "UsageTable":
        return self.renamed(
            dict.fromkeys(filterfalse(wanted, {*self.sums.names, *self.waits.names}))
        )

    def regrouped(
        self, keys: Sequence[str], by: Sequence[str], of: Mapping[str, str]
    ) -> "UsageTable":
        """This pool's usage by some of the `keys` that now name it, narrowed to those in `of`.

        That may also have the submitter's "domain".
        """
        names: dict[str, str | None] = dict.fromkeys([*self.sums.names, *self.waits.names])
        elsewhere: dict[str, float] = {}
        cores = self._values("core_seconds", np.int64(0))
        seconds = np.bincount(self.sums.keys[NAME], cores, len(self.sums.names)).tolist()
        used = dict(zip(self.sums.names, seconds, strict=True))
        places = [keys.index(key) for key in by]
        # Usage that was kept by each key apart is there once for each, and must count once.
        leading = next((keys.index(key) for key in of if key != "domain"), places[0])
        for name in filter(names_of(keys, of), names):
            *parts, other_pool = name.split(SEPARATOR)
            if parts[leading] == NOT_KEPT:
                continue
            if other_pool:
                elsewhere[other_pool] = elsewhere.get(other_pool, 0) + used.get(name, 0)
            else:
                names[name] = SEPARATOR.join([parts[at] for at in places]).replace(NOT_KEPT, "")
        return self.renamed(names)._replace(elsewhere=elsewhere)

    def negated(self) -> "UsageTable":
        return UsageTable(self.sums.negated(), self.waits.negated())

    def summed(self) -> "UsageTable":
        return UsageTable(self.sums.summed(), self.waits.summed())

    def totals(self) -> dict[str, Usage]:
        """By name, in order. A job that has no such name is under the empty one."""
        if not self.sums.size:
            return {}
        names, places = self.sums.names, self.sums.keys[NAME]
        start = self.sums.keys[TIME].min()
        columns = [np.bincount(places, self._values(f, start), len(names)) for f in FIGURES]
        waits = _medians(self.waits)
        rows = zip(names, np.column_stack(columns).tolist(), strict=True)
        return {name: Usage._make([*row, waits.get(name)]) for name, row in sorted(rows) if row[0]}

    def by_step(self, figures: Sequence[str], edges: Sequence[int]) -> NDArray[np.float64]:
        """By figure, place in `sums.names` and step. A period goes where it begins."""
        names, keys, steps = len(self.sums.names), self.sums.keys, len(edges) + 1
        # The first and the last take what lies outside the edges.
        step = np.searchsorted(edges, keys[TIME], side="right")
        cells, starts = keys[NAME] * steps + step, np.array([0, *edges])[step]
        sums = [np.bincount(cells, self._values(f, starts), names * steps) for f in figures]
        return np.array(sums, np.float64).reshape(len(figures), names, steps)[:, :, 1:-1]

    def _values(self, figure: str, start: Integers | np.int64) -> NDArray[np.float64]:
        values: NDArray[np.float64] = self.sums.values[FIGURES.index(figure)] / SCALE
        return values * (self.sums.keys[BEFORE] < start) if figure == "jobs" else values


NO_USAGE = UsageTable(
    Tally([], np.empty((3, 0), np.int64), np.empty((len(FIGURES), 0), np.int64)),
    Tally([], np.empty((3, 0), np.int64), np.empty((1, 0), np.int64)),
)


def join_usage(tables: Sequence[UsageTable]) -> UsageTable:
    """The entries of all the tables. Sum the result if any of them is negated."""
    sums, waits, _ = zip(NO_USAGE, *tables, strict=True)
    return UsageTable(join_tallies(sums), join_tallies(waits))


def name_part(text: str) -> str:
    return text.replace(SEPARATOR, "?").replace(NOT_KEPT, "?")


def widened(start: int, end: int, period: int, expired_until: int | None) -> tuple[int, int]:
    """A period can be cut only by its single jobs. Where they have expired, it counts whole."""
    if expired_until is None or start > expired_until:
        return start, end
    is_gone = end // period * period <= expired_until
    return start // period * period, -(-end // period) * period if is_gone else end


def _medians(waits: Tally) -> dict[str, float]:
    """Sorting one number for each job, with its name ahead of its wait, orders every name's."""
    stride = int(waits.keys[WAIT].max(initial=0)) + 1
    ordered = np.repeat(waits.keys[NAME] * stride + waits.keys[WAIT], waits.values[0].clip(0))
    ordered.sort()
    bounds = np.searchsorted(ordered, np.arange(len(waits.names) + 1) * stride).tolist()
    return {
        name: float(ordered[(low + high - 1) // 2] % stride + ordered[(low + high) // 2] % stride)
        / 2
        for name, low, high in zip(waits.names, bounds, bounds[1:], strict=False)
        if high > low
    }
