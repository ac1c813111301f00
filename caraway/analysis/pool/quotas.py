"""The tree of accounting groups, with each one's quota and use, from accounting ads."""

from collections.abc import Iterable
from typing import NamedTuple

from caraway.condor.ads.ad import Ad, figure

ROOT_GROUP = "<none>"

_POLICIES = {"no": "keeps to its quota", "byquota": "accepts surplus", "regroup": "autoregroup"}


class Quota(NamedTuple):
    """In cores, except that a dynamic quota is `configured` as a share of the parent's."""

    group: str
    depth: int
    configured: float | None
    subtree: float | None
    effective: float | None
    requested: float | None
    used: float | None
    used_below: float | None
    surplus: str | None


def is_group(ad: Ad) -> bool:
    return bool(figure(ad, "IsAccountingGroup"))


def quota_tree(ads: Iterable[Ad]) -> list[Quota]:
    """Parents come before their children. A pool with only the root has no tree."""
    groups = {str(ad.get("Name")): ad for ad in ads if is_group(ad)}
    if set(groups) <= {ROOT_GROUP}:
        return []
    used = {name: figure(ad, "WeightedResourcesUsed") for name, ad in groups.items()}
    return [
        Quota(
            group=name,
            depth=0 if name == ROOT_GROUP else name.count(".") + 1,
            configured=figure(groups[name], "ConfigQuota"),
            subtree=figure(groups[name], "SubtreeQuota"),
            effective=figure(groups[name], "EffectiveQuota"),
            requested=figure(groups[name], "Requested"),
            used=used[name],
            used_below=_subtree_use(name, used),
            surplus=_POLICIES.get(str(groups[name].get("SurplusPolicy"))),
        )
        for name in sorted(groups, key=lambda name: (name != ROOT_GROUP, name.lower().split(".")))
    ]


def _subtree_use(group: str, used: dict[str, float | None]) -> float | None:
    """HTCondor publishes 0 for a parent whose children hold everything."""
    prefix = "" if group == ROOT_GROUP else f"{group}.".lower()
    below = (cores for name, cores in used.items() if f"{name}.".lower().startswith(prefix))
    known = [cores for cores in below if cores is not None]
    return sum(known) if known else None
