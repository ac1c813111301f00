"""The tables that `caraway compare` prints."""

from collections.abc import Iterator, Sequence

from caraway.analysis.pool.quotas import quota_tree
from caraway.analysis.recent.sawtooth import Teeth, measure
from caraway.analysis.series.export import export_csv
from caraway.analysis.series.query import Query
from caraway.errors import InputError
from caraway.experiments.runs import Run, RunRequest, VariantResult
from caraway.model.metrics import canonical, describe, is_declared
from caraway.model.records import KINDS
from dashboard.cli.output import format_table

MAX_SHARES_SHOWN = 30
_UNKNOWN = "-"


def kind_having(metrics: Sequence[str]) -> str:
    """The first kind of sample that has all of these metrics."""
    declared = [name for name in metrics if any(is_declared(kind, name) for kind in KINDS)]
    for kind in KINDS:
        if all(kind in describe(kind, name).kinds for name in declared):
            return kind
    raise InputError(f"no one kind of sample has all of {', '.join(declared)}; compare them apart")


def check_metrics(run: Run, request: RunRequest) -> None:
    pools = tuple(variant.info.name for variant in run.variants)
    export_csv(run.history, Query(pools, request.kinds[0], metrics=request.metrics))


def figures(run: Run, request: RunRequest, every_metric: bool) -> str:
    """Without `every_metric`, those that have nothing to measure are left out."""
    heading = f"Simulated for {run.end - run.start} s with seed {request.options.seed}."
    if any(each.outcome.jobs_started < each.outcome.jobs_submitted for each in run.variants):
        heading += " Waits leave out the jobs that had not started by then."
    tables = [
        _table(_teeth(run, request, every_metric), left=(0, 1, 8)),
        _table(_outcomes(run.variants)),
        _table(_shares(run.variants)),
        _table(_quotas(run)),
        _table(_overstated(run.variants)),
    ]
    return "\n\n".join([heading, *filter(None, tables)])


def _table(rows: Iterator[list[str]], left: tuple[int, ...] = (0,)) -> str:
    """Nothing, if there is only a header."""
    listed = list(rows)
    return format_table(listed, left) if len(listed) > 1 else ""


def _teeth(run: Run, request: RunRequest, every_metric: bool) -> Iterator[list[str]]:
    kind = request.kinds[0]
    yield ["variant", "metric", "low", "high", "mean", "drop", "period", "mean error", ""]
    for metric in map(canonical, request.metrics):
        measured = []
        for variant in run.variants:
            names = run.history.names(variant.info.name, kind)
            for name in names:
                teeth = measure(run.history, variant.info.name, name, metric, kind=kind)
                label = metric if len(names) == 1 else f"{metric} of {name}"
                measured.append((_short_name(variant), label, teeth))
        if every_metric or any(teeth.high for *_, teeth in measured):
            yield from (_teeth_row(*each) for each in measured)


def _teeth_row(variant: str, metric: str, teeth: Teeth) -> list[str]:
    return [
        variant,
        metric,
        *map(_number, (teeth.low, teeth.high, teeth.mean)),
        _percent(teeth.drop),
        _seconds(teeth.period),
        _number(teeth.mean_error),
        teeth.summary if teeth.drop is None else "",
    ]


def _outcomes(variants: Sequence[VariantResult]) -> Iterator[list[str]]:
    yield [
        *("variant", "submitted", "started", "completed", "median wait", "95% wait"),
        *("utilisation", "goodput", "autoclusters", "cycle period"),
    ]
    for variant in variants:
        outcome = variant.outcome
        yield [
            _short_name(variant),
            *map(_number, (outcome.jobs_submitted, outcome.jobs_started, outcome.jobs_completed)),
            *map(_seconds, (outcome.wait_median, outcome.wait_p95)),
            *map(_percent, (outcome.utilisation, outcome.goodput)),
            _number(outcome.autoclusters),
            _seconds(outcome.cycle_period),
        ]


def _shares(variants: Sequence[VariantResult]) -> Iterator[list[str]]:
    shares = [variant.outcome.shares for variant in variants]
    if all(len(share) < 2 for share in shares):
        return
    submitters = sorted(
        set().union(*shares), key=lambda name: (-max(s.get(name, 0) for s in shares), name)
    )
    yield ["share of core time", *map(_short_name, variants)]
    for name in sorted(submitters[:MAX_SHARES_SHOWN]):
        yield [name, *(_percent(share.get(name, 0)) for share in shares)]
    if rest := submitters[MAX_SHARES_SHOWN:]:
        totals = (sum(share.get(name, 0) for name in rest) for share in shares)
        yield [f"{len(rest)} others", *map(_percent, totals)]


def _quotas(run: Run) -> Iterator[list[str]]:
    yield ["quota: configured / effective / used", *map(_short_name, run.variants)]
    trees = [
        quota_tree(latest.ad for latest in run.history.latest_ads(variant.info.name, "accounting"))
        for variant in run.variants
    ]
    cells = [
        {g.group: " / ".join(map(_number, (g.configured, g.effective, g.used))) for g in tree}
        for tree in trees
    ]
    for group in dict.fromkeys(group for column in cells for group in column):
        yield [group, *(column.get(group, _UNKNOWN) for column in cells)]


def _overstated(variants: Sequence[VariantResult]) -> Iterator[list[str]]:
    errors = [variant.outcome.overstated for variant in variants]
    yield ["overstated by rounding", *map(_short_name, variants)]
    for name in sorted(set().union(*errors)):
        cells = [_percent(error.get(name, 0)) for error in errors]
        if len(set(cells)) > 1:
            yield [name, *cells]


def _short_name(variant: VariantResult) -> str:
    return variant.info.name.split(":", 2)[2]


def _number(value: float | None) -> str:
    if value is None:
        return _UNKNOWN
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _seconds(value: float | None) -> str:
    return _UNKNOWN if value is None else f"{_number(value)} s"


def _percent(value: float | None) -> str:
    return _UNKNOWN if value is None else f"{value:,.0%}"
