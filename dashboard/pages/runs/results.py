"""What a finished run shows: what ran, its variants side by side, and their outcomes."""

from collections.abc import Sequence

import numpy as np
from dash import html

from caraway.clone.backtest import Backtest
from caraway.experiments.commands import NO_BACKTEST
from caraway.experiments.request.outcome_figures import OUTCOME_FIGURES
from caraway.experiments.request.scenario import Scenario, Variant
from caraway.experiments.run import Run, VariantResult, variant_notes
from caraway.model.kinds import KINDS
from caraway.text.counts import count_of, first_few
from caraway.text.times import format_duration
from caraway.twin.pool import Outcome
from dashboard.charts import charts, side_by_side, teeth
from dashboard.charts.figures import Trace, shared_scale, snapshot_figure
from dashboard.charts.side_by_side import ChartRow, Side
from dashboard.context.run_links import BACKTEST, CHANGE_PARAMS, default_metrics, run_request
from dashboard.context.view import View
from dashboard.pages.runs import answer, backtest, quota_form
from dashboard.pages.runs.tables import run_tables
from dashboard.widgets import blocks, readable
from dashboard.widgets.blocks import Part

MAX_NOTES = 50
OTHER_PAGES = {
    "schedulers": "Schedulers",
    "negotiator": "Negotiator",
    "fair-share": "Fair share",
    "slots": "Slots",
}
_UNITS = {"number": "", "percent": "ratio", "duration": "s"}
_WINDOW_NAMES = {"60": "minute", "3600": "hour"}


def _default_metrics(view: View) -> Sequence[str]:
    return default_metrics(run_request(view.console, view.params).options, view.params)


def result_controls(view: View) -> list[Part]:
    possible = sorted(view.run.possible, key=lambda each: (list(KINDS).index(each[0]), each[1]))
    names = [metric if kind == "schedd" else f"{kind}:{metric}" for kind, metric in possible]
    options = dict.fromkeys([*names, *side_by_side.metric_options(view, view.pools)])
    return side_by_side.metric_controls(view, list(options), _default_metrics(view))


def _window(variants: Sequence[VariantResult]) -> str:
    """What "the last {window}" in a chart's title stands for."""
    windows = {
        next((s.value for s in v.settings if s.knob.upper() == "STATISTICS_WINDOW_SECONDS"), "")
        for v in variants
    }
    window, *others = windows
    if others or not window.isdecimal():
        return "window"
    return _WINDOW_NAMES.get(window, f"{window} s")


def _rows(view: View, scenario: Scenario | None) -> list[ChartRow]:
    default = _default_metrics(view)
    chosen = side_by_side.chosen_rows(view, side_by_side.metric_options(view, view.pools), default)
    window = _window(view.run.variants)
    # A scenario's own help quotes its figures, which a change can make false.
    changed = any(
        name in view.params
        for name in ("set", "config", "workload", "setfactor", "variant", "option", *CHANGE_PARAMS)
    )
    own = [
        ChartRow(c.title.replace("{window}", window), c.kind, c.metrics, "" if changed else c.help)
        for c in (scenario.charts if scenario and not default else ())
    ]
    return [*own, *chosen]


def _headlines(outcome: Outcome) -> list[str]:
    # To the nearest twentieth, so that chance alone makes no headline.
    shares = [readable.percent(round(20 * part) / 20) for _, part in sorted(outcome.shares.items())]
    at_least = "at least " if outcome.wait_median_at_least else ""
    return [
        f"{readable.number(outcome.autoclusters)} autoclusters",
        f"goodput {readable.percent(outcome.goodput)}",
        f"shares of about {' and '.join(shares)}" if len(shares) == 2 else "",
        f"median wait {at_least}{readable.duration(outcome.wait_median)}",
        f"utilisation {outcome.utilisation or 0:.0%}",
        f"a cycle every {round(outcome.cycle_period)} s" if outcome.cycle_period else "",
    ]


def _verdicts(variants: Sequence[VariantResult]) -> list[str]:
    """For each variant, the first two figures in which the variants differ."""
    figures = zip(*(_headlines(variant.outcome) for variant in variants), strict=True)
    differing = [texts for texts in figures if len(set(texts)) > 1 and all(texts)][:2]
    return [
        ", ".join(texts[place] for texts in differing).capitalize()
        for place in range(len(variants))
    ]


def _figure_chart(view: View, key: str) -> Part:
    """One figure of the outcome, with a bar for each variant in the colour of its column."""
    figure, palette, run = OUTCOME_FIGURES[key], charts.palette_of(view), view.run
    bars = [
        Trace(variant.info.label, np.array([run.end]), np.array([value]), palette.nth(place))
        for place, variant in enumerate(run.variants)
        if (value := getattr(variant.outcome, key)) is not None
    ]
    chart = charts.Chart(figure.title, [], figure.help, subject="simulated")
    unit, scale = _UNITS[figure.form], shared_scale(bars)
    drawn = snapshot_figure(bars, unit, scale, palette) if bars else None
    return charts.graph_card(view, f"outcome-{key}", chart, drawn, "No variant has this figure.")


def _what_ran(view: View, scenario: Scenario | None) -> Part:
    params, run = view.params, view.run
    pool = f"the scenario “{scenario.title}”" if scenario else "HTCondor's defaults"
    if "clone" in params:
        pool = "the clone"
    if "config" in params:
        pool = f"your config on top of {pool}"
    text = f"This ran {pool}{', with your workload,' if 'workload' in params else ''}"
    text += f" for {format_duration(run.end - run.start)}, polled every {run.step} s."
    if "demo" in params:
        text += " A config or workload of your own replaces the scenario."
    return html.P(text, className="help")


def _bullets(notes: Sequence[str]) -> Part:
    return blocks.bullets(first_few(notes, MAX_NOTES))


def _warnings(variants: Sequence[VariantResult]) -> Part:
    """Warnings, such as of a misspelt knob, are never folded away."""
    warnings = list(dict.fromkeys(note for variant in variants for note in variant.warnings))
    return blocks.notice(_bullets(warnings), "warning") if warnings else None


def _notes(variants: Sequence[VariantResult], most_open: int) -> list[Part]:
    notes = variant_notes(variants)
    ignored = sorted({knob for variant in variants for knob in variant.ignored})
    parts: list[Part] = []
    if notes:
        summary = f"{count_of(len(notes), 'note')} on this run"
        parts.append(blocks.folded(summary, [_bullets(notes)], open=len(notes) <= most_open))
    if ignored:
        summary = f"{count_of(len(ignored), 'knob')} that the twin does not model and ignored"
        parts.append(blocks.folded(summary, [html.P(", ".join(ignored))]))
    return parts


def _sides(run: Run, described: Sequence[Variant]) -> list[Side]:
    # A variant that a change has overridden has another label, and so loses its role.
    by_label = {variant.label: variant for variant in described}
    # One seed's figures would vie with the answer.
    verdicts = [""] * len(run.variants) if run.answer else _verdicts(run.variants)
    sides = []
    for variant, verdict in zip(run.variants, verdicts, strict=True):
        info = variant.info
        side = Side(info.label, info, info.config_lines, verdict=verdict)
        if own := by_label.get(info.label):
            side = side._replace(badge=own.role, own_scale=own.own_scale)
        sides.append(side)
    return sides


def _visits(view: View, variants: Sequence[VariantResult]) -> Part:
    pool = variants[0].info.name
    links = [blocks.link(title, view.visit(path, pool)) for path, title in OTHER_PAGES.items()]
    return html.P(["Look at this run on another page:", *links], className="links")


def _samples(view: View, scenario: Scenario | None) -> list[Part]:
    run, own = view.run, scenario.variants if scenario and "vary" not in view.params else ()
    charted = teeth.comparison(view, _sides(run, own), _rows(view, scenario))
    return [*charted, *run_tables(run), _visits(view, run.variants)]


def _fold(summary: str, parts: Sequence[Part], *, open: bool = False) -> Part:
    return blocks.folded(summary, [html.Div(list(parts), className="stack")], open=open)


def _answered(view: View, scenario: Scenario | None, tested: Backtest | None) -> list[Part]:
    """One screen, with all that it rests on folded below."""
    assert view.run.answer
    found = view.run.answer.beyond_error(tested)
    run = view.run._replace(answer=found)
    error = blocks.notice(f"{NO_BACKTEST}.", "warning") if run.facts else None
    if tested:
        error = backtest.error_notice(view, tested, view.href({"tab": BACKTEST}))
    claims = [answer.headline(run, found), answer.side_by_side(run, found)]
    labels = [variant.info.label for variant in run.variants]
    details = answer.details(view, found, labels)
    controls = html.Div(result_controls(view), className="links")
    samples = [_what_ran(view, scenario), controls, *_samples(view, scenario)]
    is_looked_at = any(name in view.params for name in ("metric", "overlay", "from", "to"))
    return [
        *([] if tested and tested.verdict == "good" else [error]),
        _warnings(run.variants),
        *claims,
        error if tested and tested.verdict == "good" else None,
        quota_form.draw(view, run.variants[0].quotas, open=False),
        _fold("Every figure, and waits by submitter, group and job size", details),
        _fold("What the search tried", [answer.trials(run)]) if run.searches else None,
        *_notes(run.variants, most_open=0),
        backtest.facts_card(view, run.facts),
        _fold(f"The run with seed {found.seeds[0]}, in charts", samples, open=is_looked_at),
    ]


def results(view: View, scenario: Scenario | None, tested: Backtest | None = None) -> list[Part]:
    run = view.run
    if run.answer:
        return _answered(view, scenario, tested)
    own = scenario.figures if scenario and "vary" not in view.params else ()
    figures = [_figure_chart(view, key) for key in own]
    return [
        _what_ran(view, scenario),
        _warnings(run.variants),
        *_notes(run.variants, most_open=4),
        quota_form.draw(view, run.variants[0].quotas, open=False),
        blocks.grid(figures) if figures else None,
        *_samples(view, scenario),
    ]
