"""The fields that both forms have."""

import re
from collections.abc import Mapping
from contextlib import suppress

from dash import html

from caraway.condor.knobs import KNOBS
from caraway.errors import CarawayError, InputError
from caraway.experiments.inputs.machines import Size, parse_machines
from dashboard.context.run_links import pack, sources_of
from dashboard.context.view import Changes, View
from dashboard.widgets import blocks, controls
from dashboard.widgets.blocks import Part

SIZE_FIELDS = {
    "add-cores": "Cores of each",
    "add-memory": "Memory of each",
    "add-gpus": "GPUs of each",
}
_SIZE_EXAMPLES = dict(zip(SIZE_FIELDS, ("64", "256G, or 262144 for MiB", "4"), strict=True))
CHOICE_TITLE = "Set options side by side, or find the fewest machines"
OPTIONS_HINT = (
    "gpu = add-machines 10x32x256Gx4; price 240000\n"
    "cpu = add-machines 40x64; price 6000 each\n"
    "sooner = NEGOTIATOR_INTERVAL=20"
)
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
        size = [str(commonest.cpus), "", str(commonest.gpus or "")]
    per_core = f"{commonest.memory // commonest.cpus} MiB a core" if commonest else "as usual"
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


def choice_fields(view: View, form: str) -> list[Part]:
    searches = {"": "The options as given", "machines": "The fewest machines"}
    options = "\n".join(view.params.getlist("option"))
    label = "Options side by side, one a line"
    return [
        controls.text_field(form, "option", label, options, OPTIONS_HINT, rows=3),
        controls.select(form, "least", "Find", searches, view.params.get("least")),
        param_field(view, form, "for", "Judge by, or keep", "p95_wait<1h"),
    ]


def folded_if_answered(view: View, title: str, parts: list[Part]) -> Part:
    """The answer then has the screen."""
    is_answered = bool(view.finished_run and view.finished_run.answer)
    return blocks.folded(title, [html.Div(parts, className="stack")], open=not is_answered)


def _counts(text: str) -> list[str]:
    """A comma separates, unless it is that of 1,000."""
    return list(filter(None, map(str.strip, re.split(r";|,(?![0-9]{3}(?![0-9]))", text))))


def _added(fields: Mapping[str, str]) -> list[str]:
    """A bare count takes the size from the fields beside it."""
    counts = _counts(fields.get("add-machines", ""))
    if fields.get("least") and not (counts or fields.get("option", "").strip()):
        counts = ["1"]  # A search needs only the size.
    size = [re.sub(r"^0$|[,\s]", "", fields.get(name, "").strip()) for name in SIZE_FIELDS]
    for (name, example), text in zip(_SIZE_EXAMPLES.items(), size if counts else (), strict=False):
        unit = "([mgt](i?b)?)?" if name == "add-memory" else ""
        if text and not re.fullmatch(f"[1-9][0-9]*{unit}", text.lower()):
            raise InputError(f"give a whole number, such as {example}", option=name)
    written = "x".join(["", *size]).rstrip("x")
    numbers = (parse_machines(count, "add-machines").number for count in counts)
    return [
        count if "x" in count.lower() else f"{number}{written}"
        for count, number in zip(counts, numbers, strict=True)
    ]


def asked(fields: Mapping[str, str]) -> Changes:
    """From the fields that are made here, and the number of seeds."""
    plain = ("scale-load", "right-size", "deal-users", "seeds", "least", "for")
    return {
        "vary": varied(fields),
        "add-machines": _added(fields),
        "remove-machines": _counts(fields.get("remove-machines", "")),
        "option": [line.strip() for line in fields.get("option", "").splitlines()],
        **{name: fields.get(name, "").strip() for name in plain},
        **dict.fromkeys(("from", "to")),
    }
