"""Scenarios: the five misleading numbers, each beside its remedy, and a campus pool."""

from collections.abc import Mapping

from dash import html

from caraway.experiments.request.scenario import builtin_scenario, read_scenario, scenario_names
from dashboard.context.run_links import run_params, scenario_of
from dashboard.context.view import Changes, View
from dashboard.pages.page import Page
from dashboard.pages.runs import quota_form, results
from dashboard.pages.what_if.question import knob_list
from dashboard.pages.what_if.scenario_form import OWN_POOL, PRESETS
from dashboard.widgets import blocks, controls
from dashboard.widgets.blocks import Part
from dashboard.widgets.run_progress import checked

EXPLANATION = (
    "Numbers that HTCondor publishes correctly and that mislead all the same. Each scenario"
    " reproduces one in a simulated pool, beside what cures it. The campus is a whole pool, to"
    " try policies on."
)


def _chosen(view: View) -> bool:
    return "scenario" in view.params


def _gallery(view: View) -> list[Part]:
    cards = []
    for name in scenario_names():
        scenario = read_scenario(builtin_scenario(name))
        title = blocks.link(scenario.title, view.link(view.path, {"scenario": name}))
        cards.append(blocks.card(title, [html.P(scenario.summary)]))
    own = blocks.link("Your own pool", view.link("compare/what-if", PRESETS[OWN_POOL]))
    text = (
        "Paste or upload your config and a workload (a CSV, condor_history -l or an SWF trace),"
        " vary one knob, and see what it does to waiting times and shares."
    )
    return [blocks.intro(EXPLANATION), blocks.grid([*cards, blocks.card(own, [html.P(text)])])]


def change_knob(view: View, fields: Mapping[str, str]) -> Changes:
    knob, value = fields["knob"].strip(), fields["value"].strip()
    others = [
        line
        for line in view.params.getlist("set")
        if line.partition("=")[0].upper() != knob.upper()
    ]
    return checked(view, {"set": [*others, f"{knob}={value}"]})


def draw_inputs(view: View) -> list[Part]:
    scenario = scenario_of(view.console, view.params)
    if scenario is None:
        return []
    sets = view.params.getlist("set")
    changed = [
        blocks.link(
            f"{line} ×",
            view.href({"set": [other for other in sets if other != line], "cancelled": None}),
            "tool on",
            aria_label=f"Undo {line}",
        )
        for line in sets
    ]
    fields = [
        controls.field("knob", "knob", "Change a knob", "", "NEGOTIATOR_INTERVAL", list="knobs"),
        controls.field("knob", "value", "to", ""),
    ]
    address = view.link("scenario.toml", {"scenario": view.params["scenario"], "set": sets})
    tools = [
        blocks.link("All scenarios", view.link(view.path), "tool"),
        blocks.link(
            "Edit in What if", view.link("compare/what-if", run_params(view.params)), "tool"
        ),
        blocks.download("Download", address, "Download this scenario's file"),
    ]
    form = controls.form("knob", fields, "Run", "inline")
    changes = html.Div([form, *changed, knob_list()], className="links")
    summary = html.P(scenario.summary, className="summary")
    caveat = "The text describes the scenario before your changes." if sets else ""
    return [blocks.card(scenario.title, [summary, changes], tools, caveat)]


def draw_controls(view: View) -> list[Part]:
    scenario = scenario_of(view.console, view.params)
    return results.result_controls(view) if scenario and not view.run.answer else []


def draw_body(view: View) -> list[Part]:
    view.console.runs.warm()
    scenario = scenario_of(view.console, view.params)
    return results.results(view, scenario) if scenario else _gallery(view)


PAGE = Page(
    "scenarios",
    "Scenarios",
    draw_body,
    draw_controls,
    draw_inputs,
    forms={"knob": change_knob, quota_form.FORM: quota_form.change_quotas},
    shows_run=True,
    has_range=_chosen,
)
