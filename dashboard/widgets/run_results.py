"""What a finished run shows: its variants side by side, their outcomes, and the twin's notes."""

from collections.abc import Mapping, Sequence

from dash import html

from caraway.experiments.runs import VariantResult
from caraway.experiments.scenario import Scenario
from caraway.twin.pool import Outcome
from dashboard.charts import names, side_by_side, teeth
from dashboard.charts.side_by_side import TEETH_METRICS, ChartRow, Side
from dashboard.shell.view import View
from dashboard.widgets import blocks, quotas, readable
from dashboard.widgets.blocks import Part
from dashboard.widgets.tables import Column, table

MAX_NOTES = 50

# The metrics that a knob is most likely to move, by a word in its name.
METRICS_BY_KNOB = {
    "STATISTICS": TEETH_METRICS,
    "GROUP": ("accounting:WeightedResourcesUsed", "accounting:EffectiveQuota"),
    "PRIO": ("accounting:WeightedResourcesUsed", "accounting:Priority"),
    "ROUND": ("Autoclusters", "cycle:Rejections"),
    "NEGOTIAT": ("cycle:Period", "TotalIdleJobs"),
    "ADAPTIVE": ("cycle:Period", "TotalIdleJobs"),
    "": ("TotalRunningJobs", "TotalIdleJobs"),
}
OUTCOME_COLUMNS = (
    Column("variant", "Variant", "name"),
    Column("jobs_submitted", "Submitted"),
    Column("jobs_completed", "Completed"),
    Column("wait_median", "Median wait", "duration", "From submission to first start"),
    Column("wait_p95", "95th percentile wait", "duration"),
    Column("utilisation", "Utilisation", "percent", "Core-seconds running jobs, of all there were"),
    Column("cycle_period", "Cycle period", "duration"),
    Column("autoclusters", "Autoclusters"),
    Column("goodput", "Goodput", "percent", "CommittedTime over wall-clock time, as job ads say"),
)
OTHER_PAGES = {
    "schedulers": "Schedulers",
    "negotiator": "Negotiator",
    "fair-share": "Fair share",
    "slots": "Slots",
}


def _default_metrics(view: View, scenario: Scenario | None) -> Sequence[str]:
    if scenario and scenario.charts and "vary" not in view.params:
        return ()
    knob = view.params.get("vary", "").partition("=")[0].upper()
    return next(metrics for word, metrics in METRICS_BY_KNOB.items() if word in knob)


def result_controls(view: View, scenario: Scenario | None) -> list[Part]:
    options = side_by_side.metric_options(view, view.pools)
    return side_by_side.metric_controls(view, options, _default_metrics(view, scenario))


def _rows(view: View, scenario: Scenario | None) -> list[ChartRow]:
    default = _default_metrics(view, scenario)
    chosen = side_by_side.chosen_rows(view, side_by_side.metric_options(view, view.pools), default)
    own = scenario.charts if scenario and not default else ()
    return [*(ChartRow(*chart) for chart in own), *chosen]


def _headlines(outcome: Outcome) -> list[str]:
    # To the nearest twentieth, so that chance alone makes no headline.
    shares = [readable.percent(round(20 * part) / 20) for _, part in sorted(outcome.shares.items())]
    return [
        f"{readable.number(outcome.autoclusters)} autoclusters",
        f"goodput {readable.percent(outcome.goodput)}",
        f"shares of about {' and '.join(shares)}" if len(shares) == 2 else "",
        f"median wait {readable.duration(outcome.wait_median)}",
        f"utilisation {readable.percent(outcome.utilisation)}",
    ]


def _verdicts(variants: Sequence[VariantResult]) -> list[str]:
    """For each variant, the first two figures in which the variants differ."""
    figures = zip(*(_headlines(variant.outcome) for variant in variants), strict=True)
    differing = [texts for texts in figures if len(set(texts)) > 1 and all(texts)][:2]
    return [
        ", ".join(texts[place] for texts in differing).capitalize()
        for place in range(len(variants))
    ]


def _outcomes(variants: Sequence[VariantResult]) -> Part:
    rows = [
        {"variant": variant.info.label}
        | {column.key: getattr(variant.outcome, column.key) for column in OUTCOME_COLUMNS[1:]}
        for variant in variants
    ]
    return table("outcomes", "Outcome", OUTCOME_COLUMNS, rows, "Over the whole run. Simulated")


def _by_variant(
    key: str,
    title: str,
    subject: str,
    variants: Sequence[VariantResult],
    fractions: Sequence[Mapping[str, float]],
    help: str,
) -> Part:
    """A table with a column of percentages for each variant."""
    columns = [Column(f"v{place}", v.info.label, "percent") for place, v in enumerate(variants)]
    rows = [
        {"name": name} | {f"v{place}": each.get(name) for place, each in enumerate(fractions)}
        for name in sorted({name for each in fractions for name in each})
    ]
    return table(key, title, [Column("name", subject, "name"), *columns], rows, help)


def _shares(variants: Sequence[VariantResult]) -> Part:
    shares = [variant.outcome.shares for variant in variants]
    if all(len(each) < 2 for each in shares):
        return None
    help = "Each submitter's part of the core-seconds that were used"
    return _by_variant("shares", "Shares", "Submitter", variants, shares, help)


def _rounding(variants: Sequence[VariantResult]) -> Part:
    errors = [variant.outcome.overstated for variant in variants]
    if all(each == errors[0] for each in errors):
        return None
    help = "How far the sum over all job ads lies above the truth. A dash means not rounded"
    return _by_variant("rounding", "Values overstated", "Attribute", variants, errors, help)


def _quotas(view: View, variants: Sequence[VariantResult]) -> Part:
    """One row per group, with each variant's figures beside the others'."""
    columns = [quotas.COLUMNS[0]]
    rows: dict[str, dict[str, object]] = {}
    for place, variant in enumerate(variants):
        ads = names.current_ads(view.history, variant.info.name, "accounting")
        shown = [c for c in quotas.COLUMNS if c.key in ("configured", "effective", "used")]
        columns += [c._replace(key=f"{c.key}{place}", group=variant.info.label) for c in shown]
        for row in quotas.quota_rows(ads.values()):
            figures = {f"{column.key}{place}": row[column.key] for column in shown}
            rows.setdefault(row["group"], {"group": row["group"], "depth": row["depth"]}).update(
                figures
            )
    help = "At the end of the run, in cores. A dynamic quota is configured as a share"
    return table("quotas", "Quota tree", columns, list(rows.values()), help) if rows else None


def _notes(variants: Sequence[VariantResult]) -> list[Part]:
    notes = list({note: None for variant in variants for note in variant.notes})
    ignored = sorted({knob for variant in variants for knob in variant.ignored})
    if notes[MAX_NOTES:]:
        notes[MAX_NOTES:] = [f"and {len(notes) - MAX_NOTES} more"]
    knobs = f"{readable.count(len(ignored), 'knob')} that the twin does not model and ignored"
    listed = blocks.bullets(notes)
    return [
        blocks.folded(
            f"{readable.count(len(notes), 'note')} on this run", [listed], open=len(notes) < 5
        )
        if notes
        else None,
        blocks.folded(knobs, [html.P(", ".join(ignored))]) if ignored else None,
    ]


def _visits(view: View, variants: Sequence[VariantResult]) -> Part:
    pool = variants[0].info.name
    links = [blocks.link(title, view.visit(path, pool)) for path, title in OTHER_PAGES.items()]
    return html.P(["Look at this run on another page:", *links], className="links")


def results(view: View, scenario: Scenario | None) -> list[Part]:
    variants = view.run.variants
    own = scenario.variants if scenario and "vary" not in view.params else ()
    roles = {variant.label: variant.role for variant in own}
    sides = [
        Side(v.info.label, v.info, v.info.config_lines, roles.get(v.info.label, ""), verdict=text)
        for v, text in zip(variants, _verdicts(variants), strict=True)
    ]
    return [
        *_notes(variants),
        *teeth.comparison(view, sides, _rows(view, scenario)),
        _outcomes(variants),
        _rounding(variants),
        _shares(variants),
        _quotas(view, variants),
        _visits(view, variants),
    ]
