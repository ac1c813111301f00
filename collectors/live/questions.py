"""All that Caraway ever asks of a real pool, but for its jobs."""

from collections.abc import Collection

from caraway.condor.ads.values import list_expression
from caraway.model.kinds import KINDS, Kind
from caraway.model.kinds.kind import CollectorQuery
from caraway.model.machines.attributes import OWN_ATTRIBUTES, STATE_ATTRIBUTES, without_bookkeeping
from caraway.model.metrics import METRICS
from collectors.live.query import AdQuery

_IDENTITY = ("MyType", "Name", "LastHeardFrom", "MyCurrentTime")
_UPDATE = ("DaemonStartTime", "UpdateSequenceNumber")


def _poll_query(kind: Kind, query: CollectorQuery) -> AdQuery:
    if kind.is_daemon:
        return AdQuery("", query.ad_type, (), query.statistics)
    metrics = (each.name for each in METRICS if kind.name in each.kinds and not each.formula)
    wanted = (*_IDENTITY, kind.qualifier, *_UPDATE, *metrics, *query.texts)
    return AdQuery("", query.ad_type, tuple(filter(None, wanted)), query.statistics)


# By kind, in the order asked. The collector's own ad is small, and shows quickly if it is hung.
POLL_QUERIES = {
    kind.name: _poll_query(kind, kind.query)
    for kind in sorted(KINDS.values(), key=lambda kind: kind.name != "collector")
    if kind.query
}


def slot_query(collector: str, with_use: bool = False) -> AdQuery:
    """Every slot's state and size and, for a snapshot of the machines, its user and use."""
    more = (name for name in OWN_ATTRIBUTES if with_use and name not in STATE_ATTRIBUTES)
    return AdQuery(collector, "Startd", (*STATE_ATTRIBUTES, *more))


def description_query(collector: str, slot_ids: Collection[int] | None) -> AdQuery:
    """The whole ads of static and partitionable slots: all of them, or those of these numbers."""
    constraint = "DynamicSlot =!= true"
    if slot_ids is not None:
        constraint += f" && member(SlotID, {list_expression(sorted(slot_ids)).text})"
    return AdQuery(collector, "Startd", constraint=constraint, trim=without_bookkeeping)


def standby_query(collector: str) -> AdQuery:
    return AdQuery(collector, "Collector", ("Name",))


def direct_query(schedd: str) -> AdQuery:
    # A collection that is not named would keep its stale values in the reply.
    return AdQuery(schedd, "Schedd", statistics="SCHEDD:2 DC:2 TRANSFER:2")
