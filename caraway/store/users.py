"""What a pool's user may read: the pools' totals, and their own jobs and accounts.

Beneath every reader, only the tables of samples exist for such a store. All else that it gives is
listed here, so a reader or a table that is added later shows a user nothing.
"""

import re
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

from cachetools import TTLCache, cached

from caraway.condor.ads.ad import Ad
from caraway.errors import ForbiddenError
from caraway.model.jobs.job import ALL_JOBS, JobFilter
from caraway.model.jobs.user import User, is_in_domain
from caraway.model.kinds import USER_KINDS
from caraway.model.records import Event, LatestAd
from caraway.model.snapshots import (
    MachineClass,
    MachineSnapshot,
    QueueGroup,
    QueueSnapshot,
    job_numbers,
)
from caraway.model.usage.table import NO_USAGE, UsageTable
from caraway.store.restricted import samples_only
from caraway.store.store import Store

if TYPE_CHECKING:
    from caraway.model.columns.jobs import JobTable
    from caraway.model.columns.runs import RunTable

_Value = TypeVar("_Value")

# Who holds a slot, as far as a user is told.
SOMEBODY = "(not shown)"
SHARED_SECONDS = 20
# Few snapshots are kept, since one may be of 45,000 slots.
_SHARED_ROOM, _SNAPSHOT_ROOM = 256, 32

_TELL_OF_NOBODY = (
    *("job_span", "job_schedds", "usage_span", "jobs_expired_until", "history_gaps"),
    *("machine_times", "started_times"),
)
# The attributes of a daemon that have a person in their name, or list people.
_OF_PEOPLE = re.compile(
    r"Owner_|DIAG_C|DCSocket_|Submitters(Failed|OutOfTime|ShareLimit)", re.IGNORECASE
)
_OF_A_CLAIM = re.compile(
    r"remote|preempting|child|(global)?jobid$|(accounting|acct)group|projectname$|clientmachine$",
    re.IGNORECASE,
)
_is_of_people = lru_cache(maxsize=16384)(_OF_PEOPLE.search)
_is_of_a_claim = lru_cache(maxsize=4096)(_OF_A_CLAIM.match)


class UsersStore(Store):
    """As it is made, it is nobody's and has no jobs. `of` gives one user's."""

    def __init__(self, whole: Store, clock: Callable[[], float]) -> None:
        super().__init__(whole.reading_through(samples_only), "")
        # For what can only be worked out from everybody's jobs. Narrow the answer afterwards.
        self.whole = whole
        self.user: User | None = None
        for name in _TELL_OF_NOBODY:
            setattr(self, name, getattr(whole, name))
        memory: TTLCache[Hashable, tuple[int, Any]] = TTLCache(
            _SHARED_ROOM, SHARED_SECONDS, clock, getsizeof=lambda kept: kept[0]
        )
        remember = cached(memory, lambda key, *_: key, condition=threading.Condition())
        self._remembered = remember(lambda key, make, room: (room, make()))

    def of(self, name: str) -> "UsersStore":
        """It shares this store's memories, so one is cheap enough to make for each request."""
        own = object.__new__(UsersStore)
        vars(own).update(vars(self), user=User.named(name), is_one_users=True)
        return own

    def shared(self, key: Hashable, make: Callable[[], _Value], room: int = 1) -> _Value:
        """Made once for all users, and kept for SHARED_SECONDS."""
        return cast(_Value, self._remembered(key, make, room)[1])

    def forget(self) -> None:
        self._remembered.cache_clear()

    @property
    def location(self) -> str:
        """Whoever opens the store by it finds every job."""
        raise ForbiddenError("a pool's clone holds everybody's jobs, so a user cannot run one")

    def owns(self, owner: str, submitter: str) -> bool:
        return self.user is not None and self.user.owns(owner, submitter)

    def is_own_account(self, pool: str, name: str) -> bool:
        """`physics.ann` is ann's if physics is a group, but `mary.ann` may be mary.ann's."""
        submitter = name.partition("/")[0]
        if self.user is None or not is_in_domain(submitter, self.user.domain):
            return False
        owner, account = self.user.owner, submitter.partition("@")[0]
        if not account.endswith(f".{owner}"):
            return account == owner != ""
        groups = self.shared(("groups", pool), partial(self._groups, pool))
        return account.removesuffix(f".{owner}").lower() in groups or any(
            group.submitter == submitter for queue in self.queues(pool) for group in queue.groups
        )

    def own_part(self, queue: QueueSnapshot) -> QueueSnapshot:
        groups = tuple(each for each in queue.groups if self.owns(_owner(each), each.submitter))
        workflows = tuple(each for each in queue.workflows if self.owns(each.owner, each.submitter))
        clusters = {job_numbers(job)[0] for group in groups for job in group.jobs}
        submitted = tuple(each for each in queue.submitted if each[0] in clusters)
        return QueueSnapshot(queue.schedd, queue.time, groups, queue.caveat, submitted, workflows)

    def queues(self, pool: str, at: int | None = None) -> list[QueueSnapshot]:
        """To nobody's store they are unknown, rather than empty."""
        read = partial(self.whole.queues, pool, at)
        found = self.shared(("queues", pool, at), read, _SNAPSHOT_ROOM) if self.user else []
        return list(map(self.own_part, found))

    def queue_times(self, pool: str, start: int | None = None, end: int | None = None) -> list[int]:
        return self.whole.queue_times(pool, start, end) if self.user else []

    def machines(
        self, pool: str, at: int | None = None, wanted: Callable[[str], bool] | None = None
    ) -> MachineSnapshot | None:
        def read() -> MachineSnapshot | None:
            snapshot = self.whole.machines(pool, at, wanted)
            return snapshot and snapshot._replace(classes=tuple(map(_unnamed, snapshot.classes)))

        return read() if wanted else self.shared(("machines", pool, at), read, _SNAPSHOT_ROOM)

    def job_tables(
        self, pool: str, where: JobFilter = ALL_JOBS, **how: Any
    ) -> Iterator[list["JobTable"]]:
        own = self._own(where)
        return self.whole.job_tables(pool, own, **how) if own else iter(())

    def runs(self, pool: str, where: JobFilter = ALL_JOBS, **how: Any) -> Iterator["RunTable"]:
        own = self._own(where)
        return self.whole.runs(pool, own, **how) if own else iter(())

    def count_jobs(self, pool: str, where: JobFilter = ALL_JOBS) -> int:
        own = self._own(where)
        return self.whole.count_jobs(pool, own) if own else 0

    def usage(
        self,
        pool: str,
        by: str | Sequence[str],
        start: int | None = None,
        end: int | None = None,
        of: Mapping[str, str] = {},
    ) -> UsageTable:
        """Nobody's store has each machine's total."""
        if by in ("machine", ["machine"]):
            return NO_USAGE if self.user else self.whole.usage(pool, by, start, end, of)
        if not (own := self._own(JobFilter(owner=of.get("owner")))):
            return NO_USAGE
        narrowed = {"owner": own.owner, "domain": own.domain}
        whose = {key: text for key, text in narrowed.items() if text is not None}
        return self.whole.usage(pool, by, start, end, {**whose, **of, **whose})

    def name_spans(self, pool: str, kind: str) -> dict[str, tuple[int, int]]:
        spans = super().name_spans(pool, kind).items()
        return {name: span for name, span in spans if self._shows(pool, kind, name)}

    def names(
        self, pool: str, kind: str, start: int | None = None, end: int | None = None
    ) -> list[str]:
        return [n for n in super().names(pool, kind, start, end) if self._shows(pool, kind, n)]

    def attributes(self, pool: str, kind: str) -> list[str]:
        return [name for name in super().attributes(pool, kind) if not _is_of_people(name)]

    def span(
        self, pool: str, kind: str | None = None, name: str | None = None
    ) -> tuple[int, int] | None:
        is_shown = not name or self._shows(pool, kind or "submitter", name)
        return super().span(pool, kind, name) if is_shown else None

    def events(self, pool: str, start: int | None = None, end: int | None = None) -> list[Event]:
        return [e for e in self.whole.events(pool, start, end) if self._shows(pool, e.kind, e.name)]

    def latest_ads(self, pool: str, kind: str, **how: Any) -> list[LatestAd]:
        return [
            each._replace(ad={n: v for n, v in each.ad.items() if not _is_of_people(n)})
            for each in self.whole.latest_ads(pool, kind, **how)
            if self._shows(pool, kind, each.name)
        ]

    def _own(self, where: JobFilter) -> JobFilter | None:
        if self.user is None or not self.user.owner or where.owner not in (None, self.user.owner):
            return None
        return where._replace(owner=self.user.owner, domain=self.user.domain)

    def _shows(self, pool: str, kind: str, name: str, attributes: Sequence[str] = ()) -> bool:
        """A group's totals are everybody's to see."""
        if any(map(_is_of_people, attributes)):
            return False
        if kind not in USER_KINDS or self.is_own_account(pool, name):
            return True
        groups = self.shared(("groups", pool), partial(self._groups, pool))
        return kind == "accounting" and name.partition("/")[0].lower() in groups

    def _groups(self, pool: str) -> set[str]:
        ads = self.whole.latest_ads(pool, "accounting")
        names = (each.name for each in ads if each.ad.get("IsAccountingGroup"))
        return {"nice-user", *(name.partition("/")[0].lower() for name in names)}


def _owner(group: QueueGroup) -> str:
    """A group that was stored with the jobs of several owners is nobody's."""
    if "owner" in group.omitted:
        return ""
    owners = (value for name, value in group.ad.items() if name.lower() == "owner")
    return str(group.ad.get("Owner") or next(owners, group.submitter.partition("@")[0]))


def _unnamed(machines: MachineClass) -> MachineClass:
    def without_claim(ad: Ad) -> Ad:
        kept = {name: value for name, value in ad.items() if not _is_of_a_claim(name)}
        return kept | {"RemoteUser": SOMEBODY} if "RemoteUser" in ad else kept

    return MachineClass(without_claim(machines.ad), tuple(map(without_claim, machines.slots)))
