"""All that Caraway ever asks of a real pool."""

from caraway.analysis.pool.slots import SLOT_ATTRIBUTES
from caraway.ingest.ad_fields import QUALIFIERS
from caraway.model.metrics import METRICS
from collectors.live.query import AdQuery

_IDENTITY = ("MyType", "Name", "LastHeardFrom", "MyCurrentTime")
_UPDATE = ("DaemonStartTime", "UpdateSequenceNumber")


def _projection(kind: str, *texts: str) -> tuple[str, ...]:
    """The kind's declared metrics, the `texts` that pages show, and what tells ads apart."""
    metrics = (metric.name for metric in METRICS if kind in metric.kinds and not metric.formula)
    return (*_IDENTITY, QUALIFIERS[kind], *_UPDATE, *metrics, *texts)


# By kind, in the order asked. Daemons are few and any of their numbers can be charted, so
# their ads come whole. The first query is small, and shows quickly if a collector is hung.
POLL_QUERIES = {
    # Unless told "stored", a collector lays fresh statistics over its ad and keeps the old time.
    "collector": AdQuery("", "Collector", statistics="stored"),
    "schedd": AdQuery("", "Schedd"),
    "negotiator": AdQuery("", "Negotiator"),
    "submitter": AdQuery("", "Submitter", _projection("submitter")),
    "accounting": AdQuery(
        "", "Accounting", _projection("accounting", "AccountingGroup", "SurplusPolicy")
    ),
}


def slot_query(collector: str) -> AdQuery:
    return AdQuery(collector, "Startd", SLOT_ATTRIBUTES)


def standby_query(collector: str) -> AdQuery:
    return AdQuery(collector, "Collector", ("Name",))


def direct_query(schedd: str) -> AdQuery:
    # A collection that is not named would keep its stale values in the reply.
    return AdQuery(schedd, "Schedd", statistics="SCHEDD:2 DC:2")
