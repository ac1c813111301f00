"""A pool at one time, with the one answer to each question that several readers ask."""

import re
from contextlib import suppress
from functools import cached_property

from caraway.condor.ads.ad import Ad, figure
from caraway.condor.config import Config
from caraway.errors import InputError
from caraway.model.records import DaemonConfig, LatestAd, Poll
from caraway.model.snapshots import QueueSnapshot
from caraway.state.availability import Unavailable
from caraway.state.concurrency import LimitUse, limit_uses
from caraway.state.config import joined_config, newest_configs, own_config
from caraway.state.current import latest_time
from caraway.state.departed_jobs import DepartedJobs
from caraway.state.gone_machines import gone_machines, is_glidein
from caraway.state.negotiation import NegotiatorStop, negotiator_stop
from caraway.state.polls import failed_polls, trusted_time
from caraway.state.queues import sift_queues
from caraway.state.quotas import Quotas
from caraway.state.readings import Readings, once
from caraway.state.rounds import own_name
from caraway.state.schedds import SCHEDD_NUMBERS, Schedd
from caraway.state.workflows import STALLED_SECONDS, Workflow, queued_workflows, with_quiet_times
from caraway.state.workload import pool_cores

_VERSION = re.compile(r"Version: (\d{1,4})\.(\d{1,4})")


class PoolState(Readings):
    """Everything is read when it is first asked for, and once.

    `ads` has nothing while polls fail. What is concluded here rests on the `trusted` state.
    """

    # Config files, which stand in for the daemons that gave none. Set it before `config` is read.
    given_config: Config | None = None

    def as_of(self, *kinds: str) -> "PoolState":
        """At the last news of these kinds, which in imports may be long before, or 0 if none."""
        if self.is_polled:
            return self
        times = [latest_time(self.history, self.pool, self.at, kind) for kind in kinds]
        return self._moved(max(filter(None, times), default=0))

    def as_of_queues(self) -> "PoolState":
        """At the last queue that was imported. A pool that is polled stays as it is."""
        if self.is_polled:
            return self
        queues = sift_queues(self.history.queues(self.pool, self.at), 0, False, self.at)
        moved = self._moved(queues.time or self.time)
        moved.queues = queues
        return moved

    @cached_property
    def failed_polls(self) -> list[Poll]:
        """Those since the last good one."""
        return failed_polls(self)

    @property
    def trusted(self) -> "PoolState":
        """This state, or the last one before the pool collector failed or lost its ads."""
        return self._earlier or self

    @cached_property
    def _earlier(self) -> "PoolState | None":
        """Never itself: a cycle would keep its snapshots until the next full garbage collection."""
        time = trusted_time(self, self.failed_polls)
        if time == self.time:
            return None
        earlier = PoolState(self.history, self.pool, time)
        earlier._earlier = None
        return earlier

    def age(self, now: float) -> float | None:
        """Of the newest sample, but for those that were taken under a clock that ran ahead."""
        span = self.history.span(self.pool)
        return max(0, now - min(span[1], self.time)) if span else None

    @property
    def negotiators(self) -> list[LatestAd]:
        return self.trusted.ads("negotiator")

    @cached_property
    def negotiator_stop(self) -> NegotiatorStop | None:
        """Since when no negotiator has run a cycle, if none does."""
        interval, config = 0, self.config
        with suppress(InputError):
            interval = config.integer("NEGOTIATOR_INTERVAL", "NEGOTIATOR") if config else 0
        return negotiator_stop(self.trusted, interval)

    @cached_property
    def schedds(self) -> dict[str, Schedd]:
        """Those with a current ad, by name."""
        ads = self.trusted.ads("schedd", SCHEDD_NUMBERS)
        return {
            each.name: Schedd(each.name, each, self._queue_of(each.name, len(ads)), self.is_polled)
            for each in ads
        }

    def schedd_of(self, queue: QueueSnapshot) -> Schedd:
        """A saved queue need not say whose it is, and its schedd's ad need not have been saved."""
        if len(self.schedds) == len(self.queues.queues) == 1:
            return next(iter(self.schedds.values()))
        return self.schedds.get(queue.schedd) or self._unadvertised(queue.schedd)

    @cached_property
    def config(self) -> Config | None:
        """The pool's settings, with one schedd's for all. None if nothing is known of them."""
        return joined_config(self.daemon_configs, self._stand_in_config)

    @once
    def config_of(self, kind: str, name: str) -> Config | None:
        """One daemon's settings; read them with its subsystem. None if they are not known."""
        own = [each for each in self.daemon_configs if each[:2] == (kind, name)]
        return joined_config(own, self._stand_in_config)

    @cached_property
    def daemon_configs(self) -> list[DaemonConfig]:
        """Of the current daemons that gave theirs."""
        return [
            each
            for each in newest_configs(self.history, self.pool, self.until)
            if any(ad.name == each.name for ad in self.trusted.ads(each.kind, ()))
        ]

    @cached_property
    def _stand_in_config(self) -> Config | None:
        return self.given_config or own_config(self.info)

    @cached_property
    def accounts(self) -> dict[str, Ad]:
        """By the name of the submitter or group. Of several negotiators, the largest counts."""
        found = self.trusted.ads("accounting")
        found = sorted(found, key=lambda e: (figure(e.ad, "WeightedResourcesUsed") or 0, e.time))
        return {own_name(each.name): each.ad for each in found}

    @cached_property
    def quotas(self) -> Quotas:
        return Quotas(self.accounts, pool_cores(self.trusted))

    @cached_property
    def limits(self) -> dict[str, LimitUse]:
        """By name, each concurrency limit that a slot holds or an idle job asks for."""
        return limit_uses(self.queue_machines, self.queues.queues, self.config)

    @cached_property
    def workflows(self) -> list[Workflow]:
        """The DAGs, factories and batches in the queues."""
        found = queued_workflows(self.queues.queues)
        if not any(each.is_stuck and each.state == "running" for each in found):
            return found
        earlier = self.history.queues(self.pool, self.queues.read - STALLED_SECONDS)
        return with_quiet_times(found, queued_workflows(earlier))

    @cached_property
    def departed_jobs(self) -> DepartedJobs:
        return DepartedJobs(self.queues.queues)

    @cached_property
    def gone(self) -> dict[str, Unavailable]:
        """By name, the machines that left the pool within the last day and are not back."""
        return gone_machines(self.trusted)

    @cached_property
    def lost(self) -> dict[str, Unavailable]:
        """Those that are gone and were no glideins. A pool of glideins reads nothing for it."""
        classes = self.machines.classes if self.machines else ()
        if classes and all(map(is_glidein, classes)):
            return {}
        return {name: each for name, each in self.gone.items() if not is_glidein(each.slots)}

    def version(self, kind: str) -> tuple[int, ...] | None:
        """Of HTCondor, on the oldest daemon of that kind. None if no ad says."""
        texts = (str(each.ad.get("CondorVersion")) for each in self.trusted.ads(kind, ()))
        found = filter(None, map(_VERSION.search, texts))
        return min((tuple(map(int, each.groups())) for each in found), default=None)

    @once
    def _unadvertised(self, schedd: str) -> Schedd:
        return Schedd(schedd, None, self._queue_of(schedd, len(self.schedds)))

    def _queue_of(self, schedd: str, advertised: int) -> QueueSnapshot | None:
        queues = self.queues.queues
        only = queues[0] if advertised == len(queues) == 1 else None
        return next((queue for queue in queues if queue.schedd == schedd), only)

    def _moved(self, time: int) -> "PoolState":
        moved = PoolState(self.history, self.pool, self.at)
        moved.time = time
        moved.given_config = self.given_config
        return moved
