"""Compare, What if: one workload and seed, run under several values of a knob or two."""

import re
from collections.abc import Mapping
from contextlib import suppress

from dash import html

from caraway.condor.knobs import KNOBS
from caraway.errors import CarawayError
from caraway.experiments.inputs.assignments import assigned_knob
from dashboard.pages.page import Page
from dashboard.shell.run_links import (
    RUN_PARAMS,
    pack,
    run_request,
    scenario_of,
    scenario_source,
    sources_of,
)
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
# With `demo`, the scenario only stands in until the user gives a config or workload.
PRESETS: dict[str, Changes] = {
    "Quanta 20, 10, 1": {"scenario": "sawtooth", "demo": "1", "vary": f"{QUANTUM}=20,10,1"},
    "Stock 1200 and 240": {
        "scenario": "sawtooth",
        "demo": "1",
        "vary": f"{QUANTUM}=240,60,10",
        "set": f"{WINDOW}=1200",
        "duration": "1h",
    },
    "Cycle delay": {
        "scenario": "cycle-delay",
        "demo": "1",
        "vary": "NEGOTIATOR_CYCLE_DELAY=20,5,1",
    },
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
    "scenario": "Optional: a scenario file. Your config then runs on top of its pool.",
}


def prepare(view: View) -> None:
    view.console.runs.warm()
    if not any(name in view.params for name in RUN_PARAMS):
        view.params = read_params(encode_params(view.params, next(iter(PRESETS.values()))))


def _texts(view: View, name: str) -> list[str]:
    """What the link holds for a text box. A link may have several configs or workloads."""
    # The body says what is wrong, and the form must stay to put it right.
    with suppress(CarawayError):
        if name != "scenario":
            return [source.text for source in sources_of(view.console, view.params, name)] or [""]
        if "demo" not in view.params and (source := scenario_source(view.console, view.params)):
            return [source.text]
    return [""]


def _numbered(name: str, place: int) -> str:
    return f"{name}-{place + 1}" if place else name


def _entered(fields: Mapping[str, str], name: str) -> list[str]:
    """The contents of the fields `name`, `name-2` and so on."""
    names = (_numbered(name, place) for place in range(len(fields)))
    return [fields[each] for each in names if each in fields]


def _words(text: str) -> list[str]:
    return [word for word in re.split(r"[,;\s]+", text) if word]


def _scenario_changes(view: View, fields: Mapping[str, str]) -> Changes:
    text = fields["scenario"]
    own = any(map(str.strip, [text, *_entered(fields, "config"), *_entered(fields, "workload")]))
    if "demo" in view.params and not own:
        return {}
    # A built-in scenario keeps its name in the link until it is edited.
    if text.strip() and text.split() == _texts(view, "scenario")[0].split():
        return {}
    return {"scenario": pack(view.console, "scenario", text), "demo": None}


def _overrides(view: View, fields: Mapping[str, str]) -> list[str]:
    """A field that was left as it stood gives way to a newly pasted line for the same knob."""
    old_lines = set("\n".join(_texts(view, "config")).splitlines())
    new_lines = set("\n".join(_entered(fields, "config")).splitlines()) - old_lines
    pasted = set(map(assigned_knob, new_lines))
    before = view.params.getlist("set")
    own = [
        f"{knob}={fields[name].strip()}"
        for knob, (name, _) in OWN_FIELDS.items()
        if fields[name].strip()
    ]
    typed = [line.strip() for line in fields["set"].splitlines() if line.strip()]
    return [line for line in own + typed if line not in before or assigned_knob(line) not in pasted]


def checked(view: View, changes: Changes) -> Changes:
    """The changes that start a run. A mistake is reported before the last result is lost."""
    console, changes = view.console, {**changes, "cancelled": None}
    request = run_request(console, read_params(encode_params(view.params, changes)))
    console.runs.check(request)
    console.runs.retry(request)
    with suppress(CarawayError):
        console.runs.release(run_request(console, view.params))
    return changes


def knob_list() -> Part:
    return html.Datalist([html.Option(value=knob.name) for knob in KNOBS], id="knobs")


def start_run(view: View, fields: Mapping[str, str]) -> Changes:
    field = {name: text.strip() for name, text in fields.items()}
    knobs, values = _entered(field, "knob"), _entered(field, "values")
    varies = [f"{knob}={each}" for knob, each in zip(knobs, values, strict=False) if knob or each]
    changes = {
        "vary": varies,
        "set": _overrides(view, fields),
        "setfactor": _words(field["setfactor"]),
        "event": _words(field["event"]),
        **_scenario_changes(view, fields),
        **{
            name: [pack(view.console, name, text) or "" for text in _entered(fields, name)]
            for name in ("config", "workload")
        },
        **{name: field[name] for name in ("duration", "step", "seed")},
        **dict.fromkeys(("from", "to")),
    }
    if list(map(assigned_knob, varies)) != list(map(assigned_knob, view.params.getlist("vary"))):
        changes["metric"] = None
    return checked(view, changes)


def _vary_fields(view: View) -> list[list[Part]]:
    """A pair of fields for each varied knob, and a spare pair."""
    pairs: list[list[Part]] = []
    for place, text in enumerate([*(view.params.getlist("vary") or [""]), ""]):
        knob, _, values = text.partition("=")
        label, values_label = (
            ("And vary", "Its values") if place else ("Knob to vary", "Up to six values")
        )
        hint = "" if place else "20,10,1"
        pairs.append(
            [
                controls.field(
                    FORM, _numbered("knob", place), label, knob, "Any modelled knob", list="knobs"
                ),
                controls.field(FORM, _numbered("values", place), values_label, values, hint),
            ]
        )
    return pairs


def _text_fields(view: View, name: str) -> list[Part]:
    return [
        controls.text_field(
            FORM,
            _numbered(name, place),
            _numbered(name, place).replace("-", " ").capitalize(),
            text,
            HINTS[name],
            rows=6,
        )
        for place, text in enumerate(_texts(view, name))
    ]


def draw_inputs(view: View) -> list[Part]:
    params = view.params
    sets = {line.partition("=")[0].strip().upper(): line for line in params.getlist("set")}

    def field(name: str, label: str, hint: str, value: str | None = None) -> Part:
        text = ", ".join(params.getlist(name)) if value is None else value
        return controls.field(FORM, name, label, text, hint)

    *varied, spare = _vary_fields(view)
    main = [
        *(each for pair in varied for each in pair),
        *(
            field(name, label, "as set", sets.pop(own, "").partition("=")[2])
            for own, (name, label) in OWN_FIELDS.items()
        ),
        field("duration", "Duration", "to fit"),
        field("seed", "Seed", "0"),
    ]
    overrides = "\n".join(sets.values())
    more = [
        *(each for name in HINTS for each in _text_fields(view, name)),
        controls.text_field(FORM, "set", "Overrides, one KNOB=VALUE a line", overrides, rows=6),
        *spare,
        field("setfactor", "Set factors", "alice=2, physics.bob=500"),
        field("event", "Events", "5m:restart, 8m:reschedule"),
        field("step", "Step (s)", "to fit"),
    ]
    own = html.Div(more, className="fields")
    summary = "Your own config, workload or scenario, and a second knob"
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
