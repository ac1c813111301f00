"""Compare, What if: a scenario, a config or a clone of a stored pool, run under a change."""

from dashboard.context.run_links import scenario_of
from dashboard.context.view import View
from dashboard.pages.page import Page
from dashboard.pages.runs import quota_form, results
from dashboard.pages.what_if import clone_form, scenario_form
from dashboard.widgets.blocks import Part


def prepare(view: View) -> None:
    view.console.runs.warm()
    (clone_form.prepare if "clone" in view.params else scenario_form.prepare)(view)


def draw_inputs(view: View) -> list[Part]:
    return (clone_form.draw_inputs if "clone" in view.params else scenario_form.draw_inputs)(view)


def draw_controls(view: View) -> list[Part]:
    """Beside an answer, they stand by the charts that they change."""
    if view.finished_run is None or view.run.answer:
        return []
    return results.result_controls(view)


def draw_body(view: View) -> list[Part]:
    if "clone" in view.params:
        return clone_form.draw_body(view)
    return results.results(view, scenario_of(view.console, view.params))


PAGE = Page(
    "compare/what-if",
    "Compare",
    draw_body,
    draw_controls,
    draw_inputs,
    forms={
        scenario_form.FORM: scenario_form.start_run,
        clone_form.FORM: clone_form.ask,
        quota_form.FORM: quota_form.change_quotas,
    },
    tab="What if",
    shows_run=True,
    has_range=lambda view: "clone" not in view.params or clone_form.has_range(view),
    prepare=prepare,
)
