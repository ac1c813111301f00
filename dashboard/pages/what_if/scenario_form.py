"""What if on a scenario, or on a config and workload that are pasted in."""

from collections.abc import Mapping
from contextlib import suppress

from dash import html

from caraway.analysis.pool.display_names import with_display_names
from caraway.errors import CarawayError, InputError
from caraway.experiments.inputs.assignments import assigned_knob
from dashboard.context.run_links import (
    CHANGE_PARAMS,
    CHOICE_PARAMS,
    RUN_PARAMS,
    pack,
    scenario_source,
)
from dashboard.context.view import Changes, View, encode_params, read_params
from dashboard.pages.runs.clone_link import clone_address
from dashboard.pages.what_if import question
from dashboard.pages.what_if.question import entered, words
from dashboard.widgets import blocks, controls
from dashboard.widgets.blocks import Part
from dashboard.widgets.run_progress import checked

MAX_CLONES_OFFERED = 4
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


def prepare(view: View) -> None:
    if not any(name in view.params for name in RUN_PARAMS):
        view.params = read_params(encode_params(view.params, next(iter(PRESETS.values()))))


def _texts(view: View, name: str) -> list[str]:
    if name != "scenario":
        return question.linked_texts(view, name)
    with suppress(CarawayError):
        if "demo" not in view.params and (source := scenario_source(view.console, view.params)):
            return [source.text]
    return [""]


def _scenario_changes(view: View, fields: Mapping[str, str]) -> Changes:
    text = fields["scenario"]
    own = any(map(str.strip, [text, *entered(fields, "config"), *entered(fields, "workload")]))
    if "demo" in view.params and not own:
        return {}
    # A built-in scenario keeps its name in the link until it is edited.
    if text.strip() and text.split() == _texts(view, "scenario")[0].split():
        return {}
    return {"scenario": pack(view.console, "scenario", text), "demo": None}


def _overrides(view: View, fields: Mapping[str, str]) -> list[str]:
    """A field that was left as it stood gives way to a newly pasted line for the same knob."""
    old_lines = set("\n".join(_texts(view, "config")).splitlines())
    new_lines = set("\n".join(entered(fields, "config")).splitlines()) - old_lines
    pasted = set(map(assigned_knob, new_lines))
    before = view.params.getlist("set")
    own = [
        f"{knob}={fields[name].strip()}"
        for knob, (name, _) in OWN_FIELDS.items()
        if fields[name].strip()
    ]
    typed = [line.strip() for line in fields["set"].splitlines() if line.strip()]
    return [line for line in own + typed if line not in before or assigned_knob(line) not in pasted]


def _is_preset(varies: list[str]) -> bool:
    return any(varies == [preset["vary"]] for preset in PRESETS.values())


def _asks_something_else(changes: Changes) -> bool:
    """A preset's knob would then be compared in its place."""
    names = *CHANGE_PARAMS, "option", "least", "variant", "scenario"
    return any(any(changes.get(name) or ()) for name in names)


def start_run(view: View, fields: Mapping[str, str]) -> Changes:
    changes = {
        **question.asked(fields),
        "set": _overrides(view, fields),
        "setfactor": words(fields["setfactor"]),
        "event": words(fields["event"]),
        **_scenario_changes(view, fields),
        **question.packed_texts(view, fields, "config", "workload", "variant"),
        **{name: fields[name].strip() for name in ("duration", "step", "seed")},
    }
    before, after = view.params.getlist("vary"), question.varied(fields)
    if after == before and _is_preset(before) and _asks_something_else(changes):
        after = changes["vary"] = []
    given = set(read_params(encode_params(view.params, changes))) & set(RUN_PARAMS)
    if given in (set(), {"scenario", "demo"}):
        raise InputError("the form is empty; name a knob to vary, or choose a start above")
    if list(map(assigned_knob, after)) != list(map(assigned_knob, before)):
        changes["metric"] = None
    return checked(view, changes)


def _starts(view: View) -> list[Part]:
    store = view.console.store
    real = [pool for pool in store.pools() if pool.origin != "simulated"]
    return [
        *(blocks.link(name, view.link(view.path, preset)) for name, preset in PRESETS.items()),
        *(
            blocks.link(f"A clone of {pool.label}", clone_address(view, pool.name))
            for pool in with_display_names(store, real[:MAX_CLONES_OFFERED])
        ),
    ]


def draw_inputs(view: View) -> list[Part]:
    params = view.params
    sets = {line.partition("=")[0].strip().upper(): line for line in params.getlist("set")}

    def field(name: str, label: str, hint: str) -> Part:
        return question.param_field(view, FORM, name, label, hint)

    *varied, spare = question.vary_fields(view, FORM, "20,10,1")
    main = [
        *(each for pair in varied for each in pair),
        *(
            controls.field(FORM, name, label, sets.pop(own, "").partition("=")[2], "as set")
            for own, (name, label) in OWN_FIELDS.items()
        ),
        field("duration", "Duration", "to fit"),
        field("seed", "Seed", "0"),
    ]
    overrides = "\n".join(sets.values())
    own = [
        *(
            each
            for name in ("config", "workload", "scenario", "variant")
            for each in question.text_fields(FORM, name, _texts(view, name))
        ),
        controls.text_field(FORM, "set", "Overrides, one KNOB=VALUE a line", overrides, rows=3),
        html.Div(
            [
                *spare,
                field("setfactor", "Set factors", "alice=2, physics.bob=500"),
                field("event", "Events", "5m:restart, 8m:reschedule"),
                field("step", "Step (s)", "to fit"),
            ],
            className="fields",
        ),
    ]
    changes = [
        *question.change_fields(view, FORM, None),
        question.deal_field(view, FORM),
        field("seeds", "Seeds", "5"),
    ]
    folds = [
        ("Your own config, workload or scenario, and a second knob", own, "scenario" not in params),
        (
            "Change the machines or the load, and see who gains",
            changes,
            any(name in params for name in (*CHANGE_PARAMS, "seeds")),
        ),
        (
            question.CHOICE_TITLE,
            question.choice_fields(view, FORM),
            any(name in params for name in CHOICE_PARAMS),
        ),
    ]
    fields = main + [
        blocks.folded(summary, [html.Div(inside, className="fields")], "after", open=is_open)
        for summary, inside, is_open in folds
    ]
    card = [
        html.P(["Start from:", *_starts(view)], className="links help"),
        controls.form(FORM, fields, "Run"),
        question.knob_list(),
    ]
    return [question.folded_if_answered(view, "The question", card)]
