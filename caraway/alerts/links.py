"""Which page of the console charts a finding."""

from functools import cache, partial
from typing import NamedTuple

from caraway.analysis.series.query import metric_names
from caraway.findings import CHECKS_BY_ID, Finding
from caraway.model.history import History
from caraway.model.kinds import KINDS

_SCHEDULERS, _NEGOTIATOR = KINDS["schedd"].page, KINDS["negotiator"].page


class ChartLink(NamedTuple):
    """A page, and its parameters besides the pool and the range."""

    page: str
    params: dict[str, list[str]]


class ChartLinks:
    """It reads what a pool has only once, so keep one for no longer than a page or a notice."""

    def __init__(self, history: History) -> None:
        self._metrics = cache(partial(metric_names, history))
        self._names = cache(history.names)

    def to(self, pool: str, finding: Finding) -> ChartLink:
        check = CHECKS_BY_ID.get(finding.id)
        if check and check.own_page:
            page, parameter = check.own_page
            return ChartLink(page, {parameter: [finding.name]})
        kind, page = finding.kind, KINDS[finding.kind].page
        metrics = [name for name in finding.metrics if name in self._metrics(pool, kind)]
        # A finding that was judged from a pool's config names a knob, not a daemon.
        names = [finding.name] if finding.name in self._names(pool, kind) else []
        if page == _SCHEDULERS:
            return ChartLink(page, {"name": names, "metric": metrics})
        # The other kinds' pages have fixed charts, and a rule may be on any metric.
        if metrics and (check is None or not page):
            rows = [f"{kind}:{name}" for name in metrics]
            return ChartLink("compare", {"metric": rows, "name": names})
        return ChartLink(page or _SCHEDULERS, {"name": names} if page == _NEGOTIATOR else {})
