"""The tree of accounting groups, with each one's quota and use."""

from collections.abc import Iterable

from condor_formats.ad import Ad
from dashboard.parts.names import ROOT_GROUP, figure, is_group
from dashboard.parts.tables import Column, Row

COLUMNS = (
    Column("group", "Group", "name"),
    Column(
        "configured", "Configured", help="Cores, or for a dynamic quota a share of the parent's"
    ),
    Column(
        "subtree", "With subgroups", help="SubtreeQuota: what the group receives from its parent"
    ),
    Column("effective", "Effective", help="EffectiveQuota: the group's own quota in cores"),
    Column("requested", "Requested", help="Cores that its idle and running jobs ask for"),
    Column("used", "Used", help="Cores that its own submitters hold"),
    Column("used_below", "Used with subgroups"),
    Column("surplus", "Surplus policy", "text"),
)


def quota_rows(ads: Iterable[Ad]) -> list[Row]:
    """Parents come before their children."""
    groups = {str(ad.get("Name")): ad for ad in ads if is_group(ad)}
    if set(groups) <= {ROOT_GROUP}:
        return []
    used = {name: figure(ad, "WeightedResourcesUsed") for name, ad in groups.items()}
    order = sorted(groups, key=lambda name: (name != ROOT_GROUP, name.lower().split(".")))
    return [
        {
            "group": name,
            "depth": 0 if name == ROOT_GROUP else name.count(".") + 1,
            "configured": figure(groups[name], "ConfigQuota"),
            "subtree": figure(groups[name], "SubtreeQuota"),
            "effective": figure(groups[name], "EffectiveQuota"),
            "requested": figure(groups[name], "Requested"),
            "used": used[name],
            "used_below": _subtree_use(name, used),
            "surplus": _policy(groups[name]),
        }
        for name in order
    ]


def _subtree_use(group: str, used: dict[str, float | None]) -> float | None:
    """HTCondor publishes 0 for a parent whose children hold everything."""
    prefix = "" if group == ROOT_GROUP else f"{group}.".lower()
    below = [n for name, n in used.items() if f"{name}.".lower().startswith(prefix)]
    known = [amount for amount in below if amount is not None]
    return sum(known) if known else None


def _policy(ad: Ad) -> str | None:
    words = {"no": "keeps to its quota", "byquota": "accepts surplus", "regroup": "autoregroup"}
    return words.get(str(ad.get("SurplusPolicy")))
