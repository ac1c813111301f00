"""Compare, What if: one workload and seed, run under several values of one knob."""

import re
from collections.abc import Mapping

from dash import html

from caraway.condor.knobs import KNOBS
from caraway.errors import CarawayError
from caraway.experiments.runs import check_limits
from dashboard.pages.page import Page
from dashboard.shell.run_links import RUN_PARAMS, pack, run_request, scenario_of, source_of
from dashboard.shell.view import Changes, View, encode_params, read_params
from dashboard.widgets import blocks, controls, run_results
from dashboard.widgets.blocks import Part

FORM = "what-if"
OWN_POOL = "My own pool"
QUANTUM, WINDOW = "STATISTICS_WINDOW_QUANTUM", "STATISTICS_WINDOW_SECONDS"

# Knobs with a field of their own: its name and label.
OWN_FIELDS = {
    WINDOW: ("window", "Window (s)"),
    "SIM_MACHINES": ("machines", "Machines"),
    "NUM_CPUS": ("cores", "Cores each"),
}
PRESETS: dict[str, Changes] = {
    "Quanta 20, 10, 1": {
        "scenario": "sawtooth",
        "vary": f"{QUANTUM}=20,10,1",
        "set": f"{WINDOW}=60",
        "duration": "10m",
    },
    "Stock 1200 and 240": {
        "scenario": "sawtooth",
        "vary": f"{QUANTUM}=240,60,10",
        "set": f"{WINDOW}=1200",
        "duration": "1h",
    },
    "Cycle delay": {"scenario": "cycle-delay", "vary": "NEGOTIATOR_CYCLE_DELAY=20,5,1"},
    OWN_POOL: {
        "vary": "NEGOTIATOR_INTERVAL=60,20",
        "set": ["SIM_MACHINES=10", "NUM_CPUS=8"],
        "duration": "1h",
    },
}
HINTS = {
    "config": "Paste your own HTCondor config. It reads no file and runs no command.",
    "workload": "poisson rate=0.5 runtime=2m submitter=alice\n"
    "or a CSV, the output of condor_history -l, or an SWF trace",
}


def prepare(view: View) -> None:
    view.console.runs.warm()
    if not any(name in view.params for name in RUN_PARAMS):
        view.params = read_params(encode_params(view.params, next(iter(PRESETS.values()))))


def _text(view: View, name: str) -> str:
    try:
        source = source_of(view.console, view.params, name)
    except CarawayError:
        return ""  # The body says what is wrong, and the form must stay to put it right.
    return source.text if source else ""


def _words(text: str) -> list[str]:
    return [word for word in re.split(r"[,;\s]+", text) if word]


def _scenario_param(view: View, text: str) -> str | None:
    """A built-in scenario keeps its name in the link until it is edited."""
    if text.split() == _text(view, "scenario").split():
        return view.params.get("scenario")
    return pack(view.console, "scenario", text)


def checked(view: View, changes: Changes) -> Changes:
    """A mistake is reported beside the form, before the last result is lost."""
    check_limits(run_request(view.console, read_params(encode_params(view.params, changes))))
    return changes


def knob_list() -> Part:
    return html.Datalist([html.Option(value=knob.name) for knob in KNOBS], id="knobs")


def start_run(view: View, fields: Mapping[str, str]) -> Changes:
    field = {name: text.strip() for name, text in fields.items()}
    own = [f"{knob}={field[name]}" for knob, (name, _) in OWN_FIELDS.items() if field[name]]
    changes: Changes = {
        "vary": f"{field['knob']}={field['values']}" if field["knob"] or field["values"] else None,
        "set": [*own, *filter(str.strip, field["set"].splitlines())],
        "setfactor": _words(field["setfactor"]),
        "event": _words(field["event"]),
        "scenario": _scenario_param(view, fields["scenario"]),
        **{name: pack(view.console, name, fields[name]) for name in ("config", "workload")},
        **{name: field[name] for name in ("duration", "step", "seed")},
        **dict.fromkeys(("from", "to")),
    }
    if field["knob"] != view.params.get("vary", "").partition("=")[0]:
        changes = {**changes, "metric": None}
    return checked(view, changes)


def draw_inputs(view: View) -> list[Part]:
    params = view.params
    knob, _, values = params.get("vary", "").partition("=")
    sets = {line.partition("=")[0].strip().upper(): line for line in params.getlist("set")}

    def field(name: str, label: str, value: str | None = None, hint: str = "", **more: str) -> Part:
        text = ", ".join(params.getlist(name)) if value is None else value
        return controls.field(FORM, name, label, text, hint, **more)

    def text_field(name: str, label: str, text: str | None = None) -> Part:
        text = _text(view, name) if text is None else text
        return controls.text_field(FORM, name, label, text, HINTS.get(name, ""), rows=6)

    main = [
        field("knob", "Knob to vary", knob, "Any modelled knob", list="knobs"),
        field("values", "Up to six values", values, "20,10,1"),
        *(
            field(name, label, sets.pop(own, "").partition("=")[2], "as set")
            for own, (name, label) in OWN_FIELDS.items()
        ),
        field("duration", "Duration", hint="as set"),
        field("seed", "Seed", hint="0"),
    ]
    more = [
        text_field("config", "Config"),
        text_field("workload", "Workload"),
        text_field("scenario", "Scenario (empty it to start from HTCondor's defaults)"),
        text_field("set", "Overrides, one KNOB=VALUE a line", "\n".join(sets.values())),
        field("setfactor", "Set factors", hint="alice=2, physics.bob=500"),
        field("event", "Events", hint="5m:restart, 8m:reschedule"),
        field("step", "Step (s)", hint="to fit"),
    ]
    own = html.Div(more, className="fields")
    summary = "Your own config, workload or scenario"
    fields = [*main, blocks.folded(summary, [own], "after", open="scenario" not in params)]
    presets = [blocks.link(name, view.link(view.path, preset)) for name, preset in PRESETS.items()]
    return [
        html.Div(
            [
                html.P(["Start from:", *presets], className="links help"),
                controls.form(FORM, fields, "Run"),
                knob_list(),
            ],
            className="card",
        )
    ]


PAGE = Page(
    "compare/what-if",
    "Compare",
    body=lambda view: run_results.results(view, scenario_of(view.console, view.params)),
    controls=lambda view: run_results.result_controls(view, scenario_of(view.console, view.params)),
    inputs=draw_inputs,
    forms={FORM: start_run},
    tab="What if",
    shows_run=True,
    prepare=prepare,
)
