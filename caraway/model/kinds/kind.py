"""What is declared about a kind of sample."""

from typing import NamedTuple

# A metric's name, unit and line of help.
MetricRow = tuple[str, str, str]


class CollectorQuery(NamedTuple):
    """How a pool's collector is asked for a kind's ads at each poll."""

    # A member of the bindings' `AdType`.
    ad_type: str
    # Daemons are few and any of their numbers can be charted, so their ads come whole. Others
    # are cut down to the declared metrics and these attributes.
    texts: tuple[str, ...] = ()
    statistics: str | None = None


class Kind(NamedTuple):
    name: str
    # The `MyType` of its ads, then any other spellings. Empty if it has no ads of its own.
    my_types: tuple[str, ...] = ()
    # The kind of daemon that publishes it, whose restarts are marked on its charts.
    publisher: str = ""
    # The attribute whose value follows `Name/`, where two ads may share a `Name`.
    qualifier: str = ""
    # Attributes that give away the kind of an ad that was saved without its `MyType`.
    telltales: tuple[str, ...] = ()
    query: CollectorQuery | None = None
    # Whether its samples are worked out from ads, and so no name has an ad of its own.
    computed: bool = False
    # Whether the values of all its names add up to a figure for the pool.
    additive: bool = False
    # The address of the page that shows it.
    page: str = ""
    # Metrics of its own, beyond those in the tables of `caraway.model.metrics`.
    gauges: tuple[MetricRow, ...] = ()
    counters: tuple[MetricRow, ...] = ()

    @property
    def is_daemon(self) -> bool:
        return self.publisher == self.name
