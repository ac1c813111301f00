"""The tree of accounting groups, with each one's quota and use, from accounting ads."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from caraway.condor.ads.ad import Ad, figure
from caraway.model.samples import Mask
from caraway.state.rounds import ROOT_GROUP

QUOTA_ATTRIBUTES = (
    "IsAccountingGroup",
    "ConfigQuota",
    "SubtreeQuota",
    "EffectiveQuota",
    "Requested",
    "WeightedResourcesUsed",
)

_ROUNDING = 1e-3
_EPSILON = 1e-6
_Group = TypeVar("_Group")
_POLICIES = {"no": "keeps to its quota", "byquota": "accepts surplus", "regroup": "autoregroup"}


class Quota(NamedTuple):
    """In cores, except that a dynamic quota is `configured` as a share of the parent's."""

    group: str
    depth: int
    configured: float | None
    subtree: float | None
    effective: float | None
    requested: float | None
    requested_below: float | None
    used: float | None
    used_below: float | None
    surplus: str | None
    # Why the group receives less than was configured, if it does.
    note: str
    is_share: bool = False


class GroupQuota(NamedTuple):
    """Of a group and those below it, in slot weight."""

    group: str
    quota: float
    used: float
    requested: float
    policy: str


class Quotas:
    """Which group's quota keeps a submitter's jobs from starting."""

    def __init__(self, accounts: Mapping[str, Ad], pool_cores: float) -> None:
        self._pool_cores = pool_cores
        self.groups: dict[str, GroupQuota] = {}
        tree = quota_tree(accounts.values())
        # All quotas are 0 until a cycle has had both jobs and slots.
        for row in tree if any(row.subtree or row.effective for row in tree) else ():
            quota = row.effective if row.subtree is None else row.subtree
            if quota is not None and row.group != ROOT_GROUP:
                figures = quota, row.used_below or 0, row.requested_below or 0
                policy = str(accounts[row.group].get("SurplusPolicy"))
                self.groups[row.group.lower()] = GroupQuota(row.group, *figures, policy)

    def lineage(self, submitter: str) -> list[GroupQuota]:
        """The submitter's group, then those above it."""
        return groups_above(submitter, self.groups)

    def blocking(self, submitter: str, cores: float = 1) -> GroupQuota | None:
        """The nearest group that accepts no surplus and has no room for a job of that size.

        A group that has the whole pool is held back by the pool, and not by its quota.
        """
        lineage = self.lineage(submitter)
        if lineage and lineage[0].policy == "regroup":
            return None
        full = (g for g in lineage if g.policy == "no" and is_at_quota(g.quota, g.used, cores))
        return next((g for g in full if not 0 < self._pool_cores <= g.quota + _EPSILON), None)


def groups_above(submitter: str, groups: Mapping[str, _Group]) -> list[_Group]:
    """Of `groups` by lower-case name, the deepest first. A dot in a user's name makes no group."""
    parts = submitter.partition("@")[0].lower().split(".")
    names = (".".join(parts[:length]) for length in range(len(parts) - 1, 0, -1))
    return [groups[name] for name in names if name in groups]


def is_at_quota(quota: ArrayLike, used: ArrayLike, cores: float = 1) -> Mask:
    """Whether a job of that size would pass it. The negotiator cuts a quota to a whole number."""
    is_full: Mask = np.floor(np.add(quota, _EPSILON)) - used < cores - _EPSILON
    return is_full


def is_group(ad: Ad) -> bool:
    return bool(figure(ad, "IsAccountingGroup"))


def quota_tree(ads: Iterable[Ad]) -> list[Quota]:
    """Parents come before their children. A pool with only the root has no tree."""
    groups = {str(ad.get("Name")): ad for ad in ads if is_group(ad)}
    if set(groups) <= {ROOT_GROUP}:
        return []
    used = {name: figure(ad, "WeightedResourcesUsed") for name, ad in groups.items()}
    requested = {name: figure(ad, "Requested") for name, ad in groups.items()}
    families = defaultdict(list)
    for name in groups.keys() - {ROOT_GROUP}:
        families[_parent(name)].append(groups[name])
    rooms = {"" if name == ROOT_GROUP else name.lower(): _received(groups[name]) for name in groups}
    return [
        Quota(
            group=name,
            depth=0 if name == ROOT_GROUP else name.count(".") + 1,
            configured=figure(groups[name], "ConfigQuota"),
            subtree=figure(groups[name], "SubtreeQuota"),
            effective=figure(groups[name], "EffectiveQuota"),
            requested=requested[name],
            requested_below=_subtree_sum(name, requested),
            used=used[name],
            used_below=_subtree_sum(name, used),
            surplus=_POLICIES.get(str(groups[name].get("SurplusPolicy"))),
            note=_note(groups[name], families[_parent(name)], rooms.get(_parent(name), 0)),
            is_share=is_share(groups[name]),
        )
        for name in sorted(groups, key=lambda name: (name != ROOT_GROUP, name.lower().split(".")))
    ]


def _subtree_sum(group: str, own: dict[str, float | None]) -> float | None:
    """HTCondor publishes 0 for a parent whose children hold everything."""
    prefix = "" if group == ROOT_GROUP else f"{group}.".lower()
    below = (cores for name, cores in own.items() if f"{name}.".lower().startswith(prefix))
    known = [cores for cores in below if cores is not None]
    return sum(known) if known else None


def _parent(group: str) -> str:
    return group.rpartition(".")[0].lower()


def _note(group: Ad, family: list[Ad], room: float) -> str:
    """`room` is what the parent has for the group and its siblings."""
    configured, received = _configured(group), _received(group)
    static = [each for each in family if not is_share(each)]
    asked, given = sum(map(_configured, static)), sum(map(_received, static))
    # All quotas are 0 until a cycle has had both jobs and slots.
    if is_share(group):
        shares = sum(_configured(each) for each in family if is_share(each))
        scaled = f"Scaled down: shares total {shares:.0%}" if shares > 1 + _ROUNDING else ""
        left = f"A share of the {max(room - given, 0):.6g} left after static quotas of {given:.6g}"
        return ". ".join(filter(None, (scaled, left if given and room else "")))
    if 0 < received < configured - _ROUNDING:
        return f"Scaled down: {asked:g} asked of {given:.6g}"
    if group in static and 0 < room < given - _ROUNDING:
        return f"Cannot all be met: static quotas total {given:.6g} of {room:.6g}"
    return ""


def is_share(group: Ad) -> bool:
    """An ad does not say whether its quota is dynamic. One of 1 is, if it comes to more."""
    configured = _configured(group)
    return 0 < configured < 1 or (configured == 1 and _received(group) > 1)


def _configured(group: Ad) -> float:
    return figure(group, "ConfigQuota") or 0


def _received(group: Ad) -> float:
    return figure(group, "SubtreeQuota") or figure(group, "EffectiveQuota") or 0
