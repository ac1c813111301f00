"""All that Caraway ever asks of a real pool."""

from caraway.analysis.pool.slots import SLOT_ATTRIBUTES
from caraway.model.kinds import KINDS, Kind
from caraway.model.kinds.kind import CollectorQuery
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


def slot_query(collector: str) -> AdQuery:
    return AdQuery(collector, "Startd", SLOT_ATTRIBUTES)


def standby_query(collector: str) -> AdQuery:
    return AdQuery(collector, "Collector", ("Name",))


def direct_query(schedd: str) -> AdQuery:
    # A collection that is not named would keep its stale values in the reply.
    return AdQuery(schedd, "Schedd", statistics="SCHEDD:2 DC:2 TRANSFER:2")
