"""The daemons that report on themselves, and the negotiator's cycles."""

from caraway.model.kinds.kind import CollectorQuery, Kind

SCHEDD = Kind(
    "schedd",
    my_types=("Scheduler",),
    publisher="schedd",
    query=CollectorQuery("Schedd"),
    additive=True,
    page="schedulers",
)
NEGOTIATOR = Kind(
    "negotiator",
    my_types=("Negotiator",),
    publisher="negotiator",
    telltales=("LastNegotiationCycleTime0", "LastNegotiationCyclePeriod0"),
    query=CollectorQuery("Negotiator"),
    page="negotiator",
)
CYCLE = Kind("cycle", publisher="negotiator", computed=True, page="negotiator")
COLLECTOR = Kind(
    "collector",
    my_types=("Collector",),
    publisher="collector",
    telltales=("HostsTotal", "MachineAds", "ActiveQueryWorkers"),
    # Unless told "stored", a collector lays fresh statistics over its ad and keeps the old time.
    query=CollectorQuery("Collector", statistics="stored"),
)
