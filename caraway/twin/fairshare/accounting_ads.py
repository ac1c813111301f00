"""The accountant's records as ads: one each for the pool collector, or all in a numbered one."""

from collections.abc import Iterable
from operator import attrgetter

from caraway.condor.ads.ad import Ad, Value
from caraway.twin.fairshare.accountant import Accountant, Record

_FIELDS = {
    "PriorityFactor": "factor",
    "ResourcesUsed": "slots",
    "WeightedResourcesUsed": "weight",
    "AccumulatedUsage": "usage",
    "WeightedAccumulatedUsage": "weighted_usage",
    "BeginUsageTime": "first_used",
    "LastUsageTime": "last_used",
}
_SUBMITTER_FIELDS = _FIELDS | {
    "SubmitterShare": "share",
    "SubmitterLimit": "limit",
    "Ceiling": "ceiling",
    "Floor": "floor",
}
_GROUP_FIELDS = _FIELDS | {
    "EffectiveQuota": "group.quota",
    "SubtreeQuota": "group.subtree_quota",
    "Requested": "group.requested",
    "GroupSortKey": "group.sort_key",
}
_read_submitter = attrgetter(*_SUBMITTER_FIELDS.values())
_read_group = attrgetter(*_GROUP_FIELDS.values())
_ABSENT_UNTIL_USED = [name for name in _FIELDS if "Usage" in name]

_Reading = tuple[float, tuple[Value, ...]]


class AccountingAds:
    """The pool collector's copies. Most cycles' are never asked for, so they are built late."""

    def __init__(self) -> None:
        self._readings: dict[Record, tuple[Ad, int, _Reading]] = {}
        self._built: dict[Record, Ad] = {}

    def update(
        self, accountant: Accountant, records: Iterable[Record], stamp: Ad, now: int
    ) -> None:
        for record in records:
            self._readings[record] = stamp, now, _read(accountant, record)
            if self._built:
                self._built.pop(record, None)

    def sweep(self, oldest: int) -> None:
        for record in [r for r, (_, heard, _) in self._readings.items() if heard < oldest]:
            del self._readings[record]
            self._built.pop(record, None)

    def ads(self) -> list[Ad]:
        for record, (stamp, heard, reading) in self._readings.items():
            if record not in self._built:
                ad = self._built[record] = stamp | _ad(record, reading) | {"LastHeardFrom": heard}
                if not (record.is_group or ad["AccumulatedUsage"]):
                    for name in _ABSENT_UNTIL_USED:
                        del ad[name]
        return [self._built[record] for record in self._readings]


def unmatched_ads(accountant: Accountant, stamp: Ad) -> list[Ad]:
    """Submitters who were never matched. The pool collector is not told of them."""
    return [
        stamp | _ad(record, _read(accountant, record))
        for record in accountant.submitters.values()
        if record.factor is not None and not record.ever_matched
    ]


def numbered_ad(accountant: Accountant) -> Ad:
    """The single ad that `condor_userprio -l -allusers` prints."""
    records = [*accountant.groups.values(), *accountant.submitters.values()]
    numbered: Ad = {"LastUpdate": accountant.last_update, "NumSubmittors": len(records)}
    for number, record in enumerate(records, start=1):
        ad = _ad(record, _read(accountant, record))
        if record.is_group:
            ad["PriorityFactor"] = record.group.factor
            ad["HierWeightedResourcesUsed"] = record.subtree_weight
        numbered |= {f"{name}{number}": value for name, value in ad.items()}
    return numbered


def _read(accountant: Accountant, record: Record) -> _Reading:
    read = _read_group if record.is_group else _read_submitter
    return accountant.priority(record), read(record)


def _ad(record: Record, reading: _Reading) -> Ad:
    priority, values = reading
    group = record.group
    ad: Ad = {"Name": record.name, "Priority": priority, "IsAccountingGroup": record.is_group}
    if record.is_group:
        ad.update(zip(_GROUP_FIELDS, values, strict=True))
        ad["AccountingGroup"] = (group.parent or group).name
        ad["ConfigQuota"], ad["SurplusPolicy"] = group.configured_quota, group.surplus_policy()
    else:
        ad.update(zip(_SUBMITTER_FIELDS, values, strict=True))
        ad["AccountingGroup"] = group.name
    return ad
