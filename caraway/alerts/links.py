"""Which page of the console charts a finding."""

from typing import NamedTuple

from caraway.analysis.series.query import metric_names
from caraway.findings import CHECKS, Finding
from caraway.model.history import History
from caraway.model.kinds import KINDS

_SCHEDULERS = KINDS["schedd"].page


class ChartLink(NamedTuple):
    """A page, and its parameters besides the pool and the range."""

    page: str
    params: dict[str, list[str]]


def chart_link(history: History, pool: str, finding: Finding) -> ChartLink:
    page = KINDS[finding.kind].page
    known = metric_names(history, pool, finding.kind)
    metrics = [name for name in finding.metrics if name in known]
    # A finding that was judged from a pool's config names a knob, not a daemon.
    names = [finding.name] if history.span(pool, finding.kind, finding.name) else []
    if page == _SCHEDULERS:
        return ChartLink(page, {"name": names, "metric": metrics})
    # The other kinds' pages have fixed charts, and a rule may be on any metric.
    is_rule = all(finding.id != check.id for check in CHECKS)
    if metrics and (is_rule or not page):
        return ChartLink("compare", {"metric": [f"{finding.kind}:{name}" for name in metrics]})
    return ChartLink(page or _SCHEDULERS, {"name": names} if page == "negotiator" else {})
