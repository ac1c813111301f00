"""What submitters, groups, limits and schedds hold: now, or as a cycle deals out more."""

from collections import Counter
from copy import copy

from caraway.condor.ads.ad import Ad, figure
from caraway.state import PoolState
from caraway.state.concurrency import LimitUse
from caraway.state.quotas import is_group

# The least real priority, times the default factor.
NEWCOMER_PRIORITY = 500.0


class Totals:
    def __init__(self, state: PoolState) -> None:
        users = {name: ad for name, ad in state.accounts.items() if not is_group(ad)}
        # A job's domain need not be the accountant's.
        self._accounts = {name.partition("@")[0]: ad for name, ad in users.items()} | users
        self._limits = dict(state.limits)
        self._cores_dealt: dict[str, float] = {}
        self.quotas = copy(state.quotas)
        self.quotas.groups = dict(self.quotas.groups)
        # By schedd, the jobs that have been dealt a slot.
        self.started: Counter[str] = Counter()

    def account(self, submitter: str) -> Ad:
        accounts = self._accounts
        return accounts.get(submitter) or accounts.get(submitter.partition("@")[0]) or {}

    def priority(self, submitter: str) -> float:
        return figure(self.account(submitter), "Priority") or NEWCOMER_PRIORITY

    def ceiling(self, submitter: str) -> float | None:
        ceiling = figure(self.account(submitter), "Ceiling")
        return None if ceiling is None or ceiling < 0 else ceiling

    def held_by(self, submitter: str) -> float:
        held = figure(self.account(submitter), "WeightedResourcesUsed") or 0
        return held + self._cores_dealt.get(submitter, 0)

    def limit(self, name: str) -> LimitUse:
        return self._limits.get(name) or LimitUse(name, 0, None)

    def add(self, submitter: str, schedd: str, cores: float, limits: dict[str, float]) -> None:
        """One more job runs."""
        self.started[schedd] += 1
        self._cores_dealt[submitter] = self._cores_dealt.get(submitter, 0) + cores
        for group in self.quotas.lineage(submitter) if self.quotas.groups else ():
            self.quotas.groups[group.group.lower()] = group._replace(used=group.used + cores)
        for name, amount in limits.items():
            use = self.limit(name)
            self._limits[name] = use._replace(used=use.used + amount)
