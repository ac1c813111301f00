"""The tables of a finished run, with a row or a column for each variant."""

from collections.abc import Mapping, Sequence

from caraway.experiments.plan.pools import OVERRIDES, SEEDS, VARIED
from caraway.experiments.reports import outcomes
from caraway.experiments.run import Run, VariantResult
from dashboard.widgets import quotas
from dashboard.widgets.blocks import Part
from dashboard.widgets.tables import Column, table

MAX_QUOTA_NOTES = 5

_ORIGINS = {
    OVERRIDES: "your override",
    VARIED: "varied",
    SEEDS: "the seeds",
    "default": "the default",
}
_QUOTA_TITLES = {"configured": "Configured", "subtree": "In cores", "used_below": "Used"}


def run_tables(run: Run) -> list[Part]:
    variants = run.variants
    return [
        _outcomes(run),
        _percents(
            Column("overstated", "Attribute", "name"),
            "Values overstated",
            "How far rounding lifts the sum over all job ads above the truth",
            variants,
            outcomes.overstated(variants),
        ),
        _percents(
            Column("share", "Submitter", "name"),
            "Shares",
            "Each submitter's part of the core-seconds that were used",
            variants,
            outcomes.shares(variants),
        ),
        _quotas(run),
        _settings(run),
    ]


def _outcomes(run: Run) -> Part:
    variants = run.variants
    columns = [Column(key, *figure) for key, figure in outcomes.figures_to_show(run).items()]
    rows = [
        {"variant": variant.info.label, **row}
        for variant, row in zip(variants, outcomes.outcome_rows(variants), strict=True)
    ]
    help = "Over the whole run. Simulated"
    if not run.answer and any(variant.outcome.jobs_waiting for variant in variants):
        help += ". A job that is still waiting counts at its age so far"
    return table(
        "outcomes", "Outcome", [Column("variant", "Variant", "name"), *columns], rows, help
    )


def _cells(values: Sequence[object]) -> dict[str, object]:
    return {f"v{place}": value for place, value in enumerate(values)}


def _percents(
    subject: Column,
    title: str,
    help: str,
    variants: Sequence[VariantResult],
    fractions: Mapping[str, Sequence[float]],
) -> Part:
    columns = [Column(f"v{place}", v.info.label, "percent") for place, v in enumerate(variants)]
    rows = [{subject.key: name} | _cells(row) for name, row in fractions.items()]
    return table(subject.key, title, [subject, *columns], rows, help) if rows else None


def _quotas(run: Run) -> Part:
    columns = [
        column._replace(
            key=f"{column.key}{place}", title=_QUOTA_TITLES[column.key], group=variant.info.label
        )
        for place, variant in enumerate(run.variants)
        for column in quotas.COLUMNS
        if column.key in _QUOTA_TITLES
    ]
    groups = outcomes.quotas(run)
    rows = []
    for group, of_variants in groups.items():
        row: dict[str, object] = {"group": group}
        for place, quota in enumerate(of_variants):
            if quota:
                row["depth"] = quota.depth
                row |= {f"{key}{place}": getattr(quota, key) for key in _QUOTA_TITLES}
        rows.append(row)
    help = "At the end of the run, with subgroups. A dynamic quota is configured as a share"
    help = ". ".join([help, *outcomes.quota_notes(groups)[:MAX_QUOTA_NOTES]])
    return (
        table("quotas", "Quota tree", [quotas.COLUMNS[0], *columns], rows, help) if rows else None
    )


def _origin(where: str, is_clone: bool) -> str:
    name, _, line = where.partition(":")
    if name in _ORIGINS:
        return _ORIGINS[name]
    if name.startswith(("config", "variant")):
        return f"your {name}, line {line}"
    return "the clone" if is_clone else "the scenario"


def _values(values: Sequence[str | None]) -> str:
    texts = ["default" if value is None else value for value in values]
    return texts[0] if len(set(texts)) == 1 else " | ".join(texts)


def _settings(run: Run) -> Part:
    columns = [
        Column("knob", "Knob", "name"),
        Column("value", "Value", "text", "Where the variants differ, each one's in turn"),
        Column("origin", "From", "text"),
        Column("replaces", "Instead of", "text", "A line of your config that did not take effect"),
    ]
    rows = [
        {
            "knob": row.knob,
            "value": _values(row.values),
            "origin": ", ".join(
                dict.fromkeys(_origin(each, bool(run.facts)) for each in row.origins)
            ),
            "replaces": row.replaces,
        }
        for row in outcomes.setting_rows(run.variants)
    ]
    shown = columns if any(row["replaces"] for row in rows) else columns[:-1]
    help = "Every other knob has HTCondor's default"
    return table("settings", "Settings that ran", shown, rows, help)
