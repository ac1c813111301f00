"""The fields that both forms have, and how either starts a run."""

from collections.abc import Mapping
from contextlib import suppress

from dash import html

from caraway.condor.knobs import KNOBS
from caraway.errors import CarawayError, InputError
from caraway.experiments.inputs.machines import Size, parse_machines
from dashboard.context.run_links import pack, run_request, sources_of
from dashboard.context.view import Changes, View, encode_params, read_params
from dashboard.widgets import controls
from dashboard.widgets.blocks import Part
from dashboard.widgets.run_progress import wanted_works

SIZE_FIELDS = {
    "add-cores": "Cores of each",
    "add-memory": "MiB of each",
    "add-gpus": "GPUs of each",
}
TEXT_HINTS = {
    "config": "Paste your own HTCondor config. It reads no file and runs no command.",
    "variant": "Optional: a whole new config, to run beside the present one.",
    "workload": "poisson rate=0.5 runtime=2m submitter=alice\n"
    "or a CSV, the output of condor_history -l, or an SWF trace",
    "scenario": "Optional: a scenario file. Your config then runs on top of its pool.",
}


def numbered(name: str, place: int) -> str:
    return f"{name}-{place + 1}" if place else name


def entered(fields: Mapping[str, str], name: str) -> list[str]:
    """The contents of the fields `name`, `name-2` and so on."""
    names = (numbered(name, place) for place in range(len(fields)))
    return [fields[each] for each in names if each in fields]


def words(text: str) -> list[str]:
    return text.replace(",", " ").replace(";", " ").split()


def linked_texts(view: View, name: str) -> list[str]:
    """What the link holds for a text box. A link may have several configs or workloads."""
    # The body says what is wrong, and the form must stay to put it right.
    with suppress(CarawayError):
        return [source.text for source in sources_of(view.console, view.params, name)] or [""]
    return [""]


def packed_texts(view: View, fields: Mapping[str, str], *names: str) -> Changes:
    return {
        name: [pack(view.console, name, text) or "" for text in entered(fields, name)]
        for name in names
    }


def text_fields(form: str, name: str, texts: list[str], hint: str = "") -> list[Part]:
    return [
        controls.text_field(
            form,
            numbered(name, place),
            numbered(name, place).replace("-", " ").capitalize(),
            text,
            hint or TEXT_HINTS[name],
            rows=6,
        )
        for place, text in enumerate(texts)
    ]


def param_field(view: View, form: str, name: str, label: str, hint: str = "") -> Part:
    return controls.field(form, name, label, ", ".join(view.params.getlist(name)), hint)


def knob_list() -> Part:
    return html.Datalist([html.Option(value=knob.name) for knob in KNOBS], id="knobs")


def vary_fields(view: View, form: str, example: str) -> list[list[Part]]:
    """A pair of fields for each varied knob, and a spare pair."""
    pairs: list[list[Part]] = []
    for place, text in enumerate([*(view.params.getlist("vary") or [""]), ""]):
        knob, _, values = text.partition("=")
        label, values_label = (
            ("And vary", "Its values") if place else ("Knob to vary", "Up to six values")
        )
        hint = "" if place else example
        pairs.append(
            [
                controls.field(
                    form, numbered("knob", place), label, knob, "Any modelled knob", list="knobs"
                ),
                controls.field(form, numbered("values", place), values_label, values, hint),
            ]
        )
    return pairs


def varied(fields: Mapping[str, str]) -> list[str]:
    pairs = zip(entered(fields, "knob"), entered(fields, "values"), strict=False)
    return [f"{knob.strip()}={each.strip()}" for knob, each in pairs if (knob + each).strip()]


def change_fields(view: View, form: str, commonest: Size | None) -> list[Part]:
    added = view.params.getlist("add-machines")
    count, *size = added[0].split("x") if len(added) == 1 else [", ".join(added)]
    if commonest and not size:
        # Left empty, the memory follows the cores.
        size = list(map(str, commonest if commonest.gpus else commonest[:1]))
    per_core = f"{commonest.memory // commonest.cpus} a core" if commonest else "as usual"
    hints = "as usual", per_core, "none" if commonest else "as usual"
    memory = {"": "As submitted", "1": "What was used"}
    return [
        controls.field(form, "add-machines", "Add machines", count, "how many"),
        *(
            controls.field(form, name, label, text, hint)
            for (name, label), text, hint in zip(
                SIZE_FIELDS.items(), [*size, "", "", ""], hints, strict=False
            )
        ),
        param_field(view, form, "remove-machines", "Remove machines", "how many"),
        param_field(view, form, "scale-load", "Scale the load", "1.5"),
        controls.select(
            form, "right-size", "Memory requests", memory, view.params.get("right-size")
        ),
    ]


def deal_field(view: View, form: str) -> Part:
    options = {"": "Stay there", "1": "Deal into groups"}
    return controls.select(
        form, "deal-users", "Ungrouped users", options, view.params.get("deal-users")
    )


def _added(fields: Mapping[str, str]) -> list[str]:
    """A bare count takes the size from the fields beside it."""
    size = [fields.get(name, "").strip() for name in SIZE_FIELDS]
    while size and size[-1] in ("", "0"):
        size.pop()
    counts = words(fields.get("add-machines", ""))
    for name, text in zip(SIZE_FIELDS, size if counts else (), strict=False):
        if not (text.isascii() and text.isdigit() and int(text[:12])):
            raise InputError("give a whole number above 0", option=name)
    for count in counts:
        parse_machines(count, "add-machines")
    return ["x".join([count, *size]) if count.isdigit() else count for count in counts]


def asked(fields: Mapping[str, str]) -> Changes:
    """From the `vary_fields`, `change_fields` and `deal_field`, and the number of seeds."""
    plain = ("scale-load", "right-size", "deal-users", "seeds")
    return {
        "vary": varied(fields),
        "add-machines": _added(fields),
        "remove-machines": words(fields.get("remove-machines", "")),
        **{name: fields.get(name, "").strip() for name in plain},
        **dict.fromkeys(("from", "to")),
    }


def checked(view: View, changes: Changes) -> Changes:
    """The changes that start a run. A mistake is reported before the last result is lost."""
    console, runs, changes = view.console, view.console.runs, {**changes, "cancelled": None}
    params = read_params(encode_params(view.params, changes))
    runs.check(run_request(console, params))
    with suppress(CarawayError):
        for work in wanted_works(console, view.params):
            runs.release(work)
    # The workers start now, while the browser is still on its way to the new address.
    for work in wanted_works(console, params):
        runs.retry(work)
        runs.status(work)
    return changes
