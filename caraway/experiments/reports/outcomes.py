"""The tables of a finished run, as figures. Pages, the command line and the API only set them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from caraway.experiments.request.outcome_figures import OUTCOME_FIGURES, RARE_FIGURES, OutcomeFigure
from caraway.experiments.run import Run, VariantResult
from caraway.state import PoolState
from caraway.state.quotas import QUOTA_ATTRIBUTES, Quota, quota_tree

AT_LEAST = "_at_least"
_ANSWERED = ("jobs_waiting", "wait_median", "wait_p95", "utilisation", "lost_core_hours")


class SettingRow(NamedTuple):
    knob: str
    # For each variant. None where it leaves the knob at its default.
    values: list[str | None]
    origins: list[str]
    replaces: str


def outcome_rows(variants: Sequence[VariantResult]) -> list[dict[str, float | None]]:
    """The `OUTCOME_FIGURES` of each variant. A true `<key>_at_least` marks a lower bound."""
    keys = [*OUTCOME_FIGURES, f"wait_median{AT_LEAST}", f"wait_p95{AT_LEAST}"]
    return [{key: getattr(variant.outcome, key) for key in keys} for variant in variants]


def figures_to_show(run: Run) -> dict[str, OutcomeFigure]:
    """Without those that the run's answer gives over all its seeds."""
    variants, answered = run.variants, _ANSWERED if run.answer else ()
    return {
        key: figure
        for key, figure in OUTCOME_FIGURES.items()
        if key not in answered
        if key not in RARE_FIGURES or any(getattr(variant.outcome, key) for variant in variants)
    }


def shares(variants: Sequence[VariantResult]) -> dict[str, list[float]]:
    """Each submitter's part of the core time in each variant. Empty if there is only one."""
    by_submitter = _by_name([variant.outcome.shares for variant in variants])
    return by_submitter if len(by_submitter) > 1 else {}


def overstated(variants: Sequence[VariantResult]) -> dict[str, list[float]]:
    """How far rounding inflates each attribute's sum, where the variants differ in that."""
    errors = _by_name([variant.outcome.overstated for variant in variants])
    return {name: row for name, row in errors.items() if max(row) - min(row) >= 0.005}


def quotas(run: Run) -> dict[str, list[Quota | None]]:
    """Each group at the end of each variant, parents first."""
    trees = []
    for variant in run.variants:
        state = PoolState(run.history, variant.info.name, run.last_poll)
        ads = state.ads("accounting", QUOTA_ATTRIBUTES)
        trees.append({quota.group: quota for quota in quota_tree(each.ad for each in ads)})
    groups = dict.fromkeys(group for tree in trees for group in tree)
    return {group: [tree.get(group) for tree in trees] for group in groups}


def quota_notes(groups: Mapping[str, Sequence[Quota | None]]) -> list[str]:
    """Which of the `quotas` were scaled down, in any variant."""
    every_quota = (quota for of_variants in groups.values() for quota in of_variants if quota)
    return list(dict.fromkeys(f"{q.group}: {q.note}" for q in every_quota if q.note))


def setting_rows(variants: Sequence[VariantResult]) -> list[SettingRow]:
    """Every knob that something sets. Those in which the variants differ come first."""
    tables = [{each.knob.upper(): each for each in variant.settings} for variant in variants]
    rows = []
    for key in dict.fromkeys(key for table in tables for key in table):
        found = [table[key] for table in tables if key in table]
        values = [table[key].value if key in table else None for table in tables]
        origins = list(dict.fromkeys(setting.origin for setting in found))
        replaces = max(setting.replaces for setting in found)
        rows.append(SettingRow(found[0].knob, values, origins, replaces))
    return sorted(rows, key=lambda row: len(set(row.values)) == 1)


def _by_name(fractions: Sequence[Mapping[str, float]]) -> dict[str, list[float]]:
    names = sorted({name for each in fractions for name in each})
    return {name: [each.get(name, 0) for each in fractions] for name in names}
