"""The tree of accounting groups, with each one's quota and use, from accounting ads."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from caraway.condor.ads.ad import Ad, figure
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
            note=_scaling_note(groups[name], families[_parent(name)]),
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


def _scaling_note(group: Ad, family: list[Ad]) -> str:
    configured, received = _configured(group), _received(group)
    if is_share(group):
        shares = sum(_configured(each) for each in family if is_share(each))
        return f"Scaled down: shares total {shares:.0%}" if shares > 1 + _ROUNDING else ""
    # All quotas are 0 until a cycle has had both jobs and slots.
    if 0 < received < configured - _ROUNDING:
        static = [each for each in family if not is_share(each)]
        asked, given = sum(map(_configured, static)), sum(map(_received, static))
        return f"Scaled down: {asked:g} asked of {given:.6g}"
    return ""


def is_share(group: Ad) -> bool:
    """An ad does not say whether its quota is dynamic. One of 1 is, if it comes to more."""
    configured = _configured(group)
    return 0 < configured < 1 or (configured == 1 and _received(group) > 1)


def _configured(group: Ad) -> float:
    return figure(group, "ConfigQuota") or 0


def _received(group: Ad) -> float:
    return figure(group, "SubtreeQuota") or figure(group, "EffectiveQuota") or 0
