"""A clone's period replayed unchanged, beside what really happened."""

from collections.abc import Sequence
from typing import get_args

from dash import html

from caraway.clone.backtest import Backtest
from caraway.clone.figures import Figures
from caraway.clone.model import Basis, Fact
from caraway.experiments.answers.answer import Estimate
from caraway.experiments.request.answer_figures import FIGURES, WAIT_FIGURES
from caraway.text.counts import count_of
from dashboard.charts import charts
from dashboard.charts.figures import Axes, Stroke, Trace, time_figure
from dashboard.context.run_links import clone_params
from dashboard.context.view import View
from dashboard.pages.runs.wait_bars import MAX_BARS, figure_card, wait_card, wait_figure
from dashboard.widgets import blocks
from dashboard.widgets.blocks import Part
from dashboard.widgets.findings import local_times
from dashboard.widgets.tables import Column, table

# Where they agree, the one shows through the other.
SIDES: dict[str, Stroke] = {"observed": "solid", "simulated": "dot"}
_APART = "Jobs that were held for an unknown time, or whose real times are only estimates"
# By the end of a column's name: the title, unit and help.
SERIES = {
    "running": ("Running jobs", "jobs", "Jobs on a slot, as the mean over each step"),
    "idle": ("Idle jobs", "jobs", "Jobs that wait for their first start"),
    "utilisation": ("Utilisation", "ratio", FIGURES["utilisation"].help),
}


def error_notice(view: View, backtest: Backtest, address: str = "") -> Part:
    more = [" ", blocks.link("See the back-test", address)] if address else []
    severity: blocks.Severity = "info" if backtest.verdict == "good" else "warning"
    return blocks.notice([local_times(view, backtest.summary), *more], severity)


def facts_card(view: View, facts: Sequence[Fact], *, open: bool = False) -> Part:
    bases = get_args(Basis)
    rows = [
        html.Tr(
            [
                html.Th(f.subject, scope="row"),
                html.Td(f.basis, className="basis"),
                html.Td(local_times(view, f.text)),
            ]
        )
        for f in facts
    ]
    counts = ", ".join(f"{sum(f.basis == basis for f in facts)} {basis}" for basis in bases)
    listed = html.Table(html.Tbody(rows), className="facts")
    return (
        blocks.folded(f"What the clone rests on: {counts}", [listed], open=open) if rows else None
    )


def draw(view: View, backtest: Backtest) -> list[Part]:
    cards = [_series(view, backtest, key) for key in SERIES]
    notes = [local_times(view, note) for note in backtest.notes]
    return [
        error_notice(view, backtest),
        blocks.grid([*cards, _bars(view, backtest)]),
        _waits(backtest),
        facts_card(view, backtest.facts, open=True),
        blocks.folded(count_of(len(notes), "note"), [blocks.bullets(notes)]) if notes else None,
    ]


def _series(view: View, backtest: Backtest, key: str) -> Part:
    (title, unit, help), palette, frame = SERIES[key], charts.palette_of(view), backtest.series
    times = frame.index.to_numpy()
    traces = [
        Trace(side, times, frame[f"{side}_{key}"].to_numpy(float), palette.nth(place), stroke)
        for place, (side, stroke) in enumerate(SIDES.items())
    ]
    figure = time_figure(traces, "lines", Axes(*view.range, view.zone, unit), [], palette)
    address = view.link("backtest.csv", clone_params(view.params))
    return figure_card(
        view,
        f"backtest-{key}",
        title,
        figure,
        help,
        blocks.download("CSV", address, f"CSV of {title}"),
    )


def _estimate(runs: Sequence[Figures], submitter: str) -> Estimate | None:
    found = (run.submitters[submitter].mean_wait for run in runs if submitter in run.submitters)
    return Estimate.of([wait for wait in found if wait is not None])


def _bars(view: View, backtest: Backtest) -> Part:
    whole, observed = backtest.whole, backtest.whole.observed.submitters
    names = sorted(sorted(observed, key=lambda name: -observed[name].jobs)[:MAX_BARS])
    series = {
        side: [_estimate(runs, name) for name in names]
        for side, runs in zip(SIDES, ([whole.observed], whole.runs), strict=True)
    }
    help = f"Up to {MAX_BARS} with most jobs. Bars are means of the seeds, and whiskers span them"
    return wait_card(view, "backtest-waits", wait_figure(view, names, series), help, "backtest")


def _waits(backtest: Backtest) -> Part:
    columns = [Column("name", "Submitter", "name"), Column("verdict", "Verdict", "text")]
    columns += [Column("jobs", "Jobs"), Column("apart", "Left out", help=_APART)]
    columns += [
        Column(f"{side}_{key}", side.capitalize(), FIGURES[key].form, group=FIGURES[key].title)
        for key in WAIT_FIGURES
        for side in SIDES
    ]
    rows = [
        {"name": name, "verdict": own.verdict, "jobs": own.observed.jobs, "apart": own.set_apart}
        | {
            f"{side}_{key}": getattr(getattr(own, side), key)
            for key in WAIT_FIGURES
            for side in SIDES
        }
        for name, own in [("Everyone", backtest.whole), *backtest.submitters.items()]
    ]
    rows[0]["verdict"] = backtest.verdict
    seeds = count_of(len(backtest.whole.runs), "seed")
    help = f"Simulated figures are of the most typical of {seeds}"
    return table("backtest", "Waits by submitter", columns, rows, help)
