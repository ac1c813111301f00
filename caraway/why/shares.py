"""A submitter's standing with the accountant: priority, ceiling and group quota."""

from bisect import bisect_left
from collections.abc import Iterable
from math import floor

from caraway.condor.ads.ad import Ad, figure
from caraway.state import PoolState
from caraway.state.quotas import GroupQuota, is_group
from caraway.text.counts import count_of, number
from caraway.why.explanation import Evidence, Reason

_ROUNDING = 1e-6


class Shares:
    """`waiting` are the submitters with idle jobs, among whom a priority is ranked."""

    def __init__(self, state: PoolState, waiting: Iterable[str]) -> None:
        self._quotas = state.quotas
        users = {name: ad for name, ad in state.accounts.items() if not is_group(ad)}
        # A job's domain need not be the accountant's.
        self._users = {name.partition("@")[0]: ad for name, ad in users.items()} | users
        priorities = (figure(self._account(name), "Priority") for name in set(waiting))
        self._priorities = sorted(filter(None, priorities))

    def evidence(self, submitter: str) -> Evidence:
        found: Evidence = {}
        account = self._account(submitter)
        if priority := figure(account, "Priority"):
            rank = bisect_left(self._priorities, priority) + 1
            of = max(rank, len(self._priorities))
            found["priority"] = {"effective": priority, "rank": rank, "of": of}
        if (ceiling := figure(account, "Ceiling")) is not None and ceiling >= 0:
            used = figure(account, "WeightedResourcesUsed") or 0
            found["ceiling"] = {"ceiling": ceiling, "used": used}
        if group := self._quotas.blocking(submitter) or next(
            iter(self._quotas.lineage(submitter)), None
        ):
            found["quota"] = {
                "group": group.group,
                "quota": group.quota,
                "used": group.used,
                "accepts_surplus": group.policy != "no",
            }
        return found

    def at_ceiling(self, submitter: str) -> Reason | None:
        account = self._account(submitter)
        ceiling, used = figure(account, "Ceiling"), figure(account, "WeightedResourcesUsed") or 0
        if ceiling is None or ceiling < 0 or ceiling - floor(used) >= 1:
            return None
        return Reason(
            "ceiling",
            f"{submitter} holds {count_of(used, 'core')}, and has a ceiling of {number(ceiling)}.",
            "It starts when one of their running jobs ends. An administrator can raise the "
            "ceiling with condor_userprio -setceiling.",
        )

    def at_quota(self, submitter: str) -> Reason | None:
        group = self._quotas.blocking(submitter)
        return None if group is None else _quota_reason(group, "and accepts no surplus")

    def passed_over_for_quota(self, submitter: str, cores: float) -> Reason | None:
        """For a job that the negotiator has left although a slot was free for it."""
        for group in self._quotas.lineage(submitter):
            if group.used + cores > group.quota + _ROUNDING:
                ending = "was given no surplus" if group.policy != "no" else "accepts no surplus"
                return _quota_reason(group, f"which leaves too little for it, and {ending}")
        return None

    def has_quota_below_one(self, submitter: str) -> bool:
        """Whether the last cycle saw the demand of such a group, and gave it nothing."""
        own = next(iter(self._quotas.lineage(submitter)), None)
        return own is not None and 0 < own.quota < 1 and own.requested > 0 and not own.used

    def _account(self, submitter: str) -> Ad:
        return self._users.get(submitter) or self._users.get(submitter.partition("@")[0]) or {}


def _quota_reason(group: GroupQuota, ending: str) -> Reason:
    knobs = f"raise GROUP_QUOTA_{group.group}"
    if group.policy == "no":
        knobs += f" or set GROUP_ACCEPT_SURPLUS_{group.group} = true"
    wait = "It starts when enough of the group's running jobs end. " if group.used else ""
    return Reason(
        "quota",
        f"The group {group.group} uses {number(group.used)} of its quota of "
        f"{count_of(group.quota, 'core')}, {ending}.",
        f"{wait}An administrator can {knobs}.",
    )
