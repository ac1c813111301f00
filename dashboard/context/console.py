"""What the pages and routes are given to work with, and how much of it each role has."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from enum import IntEnum
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

from caraway.analysis.usage.billing import Billing
from caraway.experiments.workers.run_queue import RunQueue
from caraway.findings.judge import thresholds_in_force
from caraway.findings.thresholds import Thresholds
from caraway.store import Store, StoreError
from caraway.store.timeline import record_action
from caraway.store.users import UsersStore
from collectors.lookup import JobLookup, QueueReader
from collectors.sampler.health import Health
from dashboard.context.turns import SoftLimit, Turns
from dashboard.context.watched import Watched

_USERS_AT_ONCE, _USERS_WAITING = 2, 20
# Threads share one interpreter, so more would only take it from polls, alerts and /healthz. A
# drawing may be waiting for a schedd, so none holds the others up for ever.
_DRAWINGS_AT_ONCE, _DRAWING_PATIENCE = 2, 20

# What a page or route gives a pool's user. Totals are the same for all users, and come from a store
# with no jobs. What would mislead without everybody's jobs or accounts gives "nothing".
UsersSee = Literal["totals", "own", "nothing"]


class Role(IntEnum):
    """Each may do all that those before it may."""

    # Has given a wrong token, or lacks the password.
    NOBODY = 0
    GUEST = 1
    # Has the proxy's password and names no user, as a scraper does.
    MONITOR = 2
    USER = 3
    READER = 4
    ADMINISTRATOR = 5

    @property
    def sees_totals_only(self) -> bool:
        """Of what is not their own."""
        return self in (Role.MONITOR, Role.USER)

    def may_open(self, users_see: UsersSee) -> bool:
        least = {"totals": Role.MONITOR, "own": Role.USER, "nothing": Role.READER}[users_see]
        return self >= least or not self.sees_totals_only


class Hidden(NamedTuple):
    """Whether there are pools that the caller may not see, and whether any of those is sampled."""

    pools: bool = False
    sampled: bool = False


@dataclass(frozen=True)
class Console:
    store: Store
    runs: RunQueue
    clock: Callable[[], float] = time.time
    # Those of --thresholds, which win over any saved from the page.
    thresholds: Thresholds | None = None
    # "/" or "/some/path/".
    url_prefix: str = "/"
    role: Role = Role.ADMINISTRATOR
    hidden: Callable[[], Hidden] = Hidden
    # Otherwise on Compare, which needs several simulated pools to be worth a first look.
    opens_on_overview: bool = False
    health: Callable[[], Health] = Health
    # By pool, what fetches the ads of queued jobs.
    queue_readers: Mapping[str, QueueReader] = field(default_factory=dict)
    # With none, boards are kept in the store.
    boards_folder: Path | None = None
    billing: Callable[[], Billing] = Billing
    # The files that are read again when they change.
    watched: Sequence[Watched[Any]] = ()
    # Who is asking, where the site's proxy says.
    user: str = ""
    # All that users ask for waits here, so that no crowd of them takes more than this.
    users_turns: Turns = field(
        default_factory=lambda: Turns(_USERS_AT_ONCE, _USERS_WAITING, "many users are asking")
    )
    drawings: SoftLimit = field(
        default_factory=lambda: SoftLimit(_DRAWINGS_AT_ONCE, _DRAWING_PATIENCE)
    )

    @property
    def author(self) -> str:
        return self.user or "an administrator"

    def record_action(self, action: str, detail: str, pool: str | None = None) -> None:
        """Put what the caller did in the log and on the timeline, once it is done."""
        record_action(self.store, self.author, action, detail, self.clock(), pool)

    @property
    def read_only(self) -> bool:
        return self.role < Role.ADMINISTRATOR

    def seen_by(self, role: Role) -> "Console":
        """The one place that decides what a role can read and change.

        Pages and routes are given only what this returns, and share caches only within it.
        """
        if role == Role.ADMINISTRATOR:
            return self
        if role == Role.READER:
            return replace(self, role=role, store=self.store.read_only())
        if role.sees_totals_only:
            totals = UsersStore(self.store.read_only(), self.clock)
            return replace(self, role=role, store=totals, boards_folder=None, watched=())
        store = self.store.read_only(simulated_pools_only=True)
        guest = _GuestSampling(self, store)
        return replace(
            self,
            role=role,
            store=store,
            hidden=guest.hidden,
            health=guest.health,
            # A simulated user may have a real one's name.
            billing=lambda: self.billing()._replace(accounts=None),
            boards_folder=None,
        )

    def as_user(self, user: str) -> "Console":
        """A role's console for one person. A user's gains their own jobs."""
        is_own = user and self.role == Role.USER and isinstance(self.store, UsersStore)
        store = cast(UsersStore, self.store).of(user) if is_own else self.store
        return replace(self, user=user, store=store)

    def turn(self) -> AbstractContextManager[None]:
        """For costly work. Raises a 429 for a user while too many others wait."""
        return self.users_turns.take() if self.role == Role.USER else nullcontext()

    @property
    def lookup(self) -> JobLookup:
        return JobLookup(self.store, self.queue_readers)

    def current_thresholds(self) -> Thresholds:
        return thresholds_in_force(self.store, self.thresholds)


class _GuestSampling(NamedTuple):
    whole: Console
    visible: Store

    def hidden(self) -> Hidden:
        health = self.whole.health()
        names = self._hidden_names(health)
        return Hidden(bool(names), not names.isdisjoint(health.pools))

    def health(self) -> Health:
        """Counts and messages are left out once they may be about a hidden pool."""
        health = self.whole.health()
        hidden = self._hidden_names(health)
        problem = health.problem and "Sampling is in trouble. An administrator can see why."
        if hidden.isdisjoint(health.pools):
            return replace(health, problem=problem) if hidden else health
        kept = [place for place, name in enumerate(health.pools) if name not in hidden]
        return Health(
            sampling=health.sampling,
            pools=tuple(health.pools[place] for place in kept),
            intervals=tuple(health.intervals[place] for place in kept),
            catching_up=health.catching_up,
            problem=problem,
        )

    def _hidden_names(self, health: Health) -> set[str]:
        # A pool is sampled for a moment before it is stored.
        names = {name for name in health.pools if not name.startswith("sim:")}
        with suppress(StoreError):  # Whatever is read next reports it.
            stored = {pool.name for pool in self.whole.store.pools()}
            names |= stored - {pool.name for pool in self.visible.pools()}
        return names
