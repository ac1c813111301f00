"""Controls. Each one only changes the URL, from which the page is drawn again."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import orjson
from dash import dcc, html
from dash.development.base_component import Component

from dashboard.context.console import Role
from dashboard.context.run_links import run_params
from dashboard.context.view import HOW_TO_SIGN_IN, Changes, View
from dashboard.widgets.blocks import Part, action, attributes, badge, intro, link

# A form's handler checks the fields, does its work and says how the URL changes.
FormHandler = Callable[[View, Mapping[str, str]], Changes]


def _label(text: str, id: dict[str, str]) -> Component:
    # Dash writes a dict id into the page as JSON with sorted keys.
    return html.Label(text, htmlFor=orjson.dumps(id, option=orjson.OPT_SORT_KEYS).decode())


def choice(
    label: str,
    param: str,
    options: Mapping[str, str] | Sequence[str],
    value: str | Sequence[str] | None,
    placeholder: str = "Choose",
    *,
    resets: str = "",
    limit: int | None = None,
) -> Component:
    """A drop-down for one URL parameter: of several values when `value` is a list.

    `resets` names the parameters that no longer make sense after a change.
    Once `limit` values are chosen, no other can be.
    """
    labels = options if isinstance(options, Mapping) else {option: option for option in options}
    several = not (value is None or isinstance(value, str))
    chosen = [value] if isinstance(value, str) else list(dict.fromkeys(value or ()))
    value = chosen if several else value
    # Dash would drop a value that is no option, and so change the address behind the viewer.
    missing = {each: f"{each} (not here)" for each in chosen if each not in labels}
    is_full = limit is not None and len(chosen) >= limit
    id = {"param": param, "resets": resets}
    dropdown = dcc.Dropdown(
        id=id,
        options=[
            {"label": text, "value": option, "disabled": is_full and option not in chosen}
            for option, text in {**missing, **labels}.items()
        ],
        value=value,
        multi=several,
        clearable=several,
        placeholder=placeholder,
        maxHeight=340,
    )
    return html.Div(
        [_label(label, id), dropdown],
        className="control wide" if several else "control",
        role="group",
        # The script tells a viewer's change from the server's by comparing with `data-shown`.
        **attributes(aria_label=label, data_shown=orjson.dumps(value).decode()),
    )


def pool_choice(view: View, resets: str = "name submitter") -> list[Part]:
    labels = {pool.name: pool.label for pool in view.pools}
    back = view.link("compare/what-if", run_params(view.params))
    return [
        choice("Pool", "pool", labels, view.pool.name, resets=resets),
        badge(view.pool.origin),
        link("This run's inputs and outcome", back) if view.shows_run else None,
    ]


def name_choice(view: View, kind: str, label: str) -> Part:
    names = view.history.names(view.pool.name, kind)
    return choice(label, "name", names, view.params.get("name", names[0])) if names[1:] else None


def segments(label: str, items: Sequence[tuple[str, str, bool]]) -> Component:
    """Links (text, address, whether it is the present one) of which one applies."""
    links = [link(text, href, aria_current=str(now).lower()) for text, href, now in items]
    return html.Div(links, className="segments", role="group", **attributes(aria_label=label))


def field(form: str, name: str, label: str, value: str, hint: str = "", **more: Any) -> Component:
    id = {"form": form, "field": name}
    box = dcc.Input(id=id, value=value, type="text", placeholder=hint, spellCheck=False, **more)
    return html.Div([_label(label, id), box], className=f"field field-{name}")


def select(
    form: str, name: str, label: str, options: Mapping[str, str], value: str | None
) -> Component:
    """A form's field with a few fixed values."""
    id = {"form": form, "field": name}
    # The browser keeps the choice, so the present value comes first, and a new one is a new box.
    values = sorted(options, key=lambda each: each != (value or ""))
    listed = [html.Option(options[each], value=each) for each in values]
    box = html.Select(listed, id=id, key=f"{name}={values[0]}")
    return html.Div([_label(label, id), box], className=f"field field-{name}")


def text_field(
    form: str, name: str, label: str, value: str, hint: str = "", *, rows: int = 4
) -> Component:
    """Lines that can be typed, pasted or loaded from a file."""
    id = {"form": form, "field": name}
    area = dcc.Textarea(id=id, value=value, placeholder=hint, rows=rows, spellCheck=False)
    load = action("Load a file…", "load-file", aria_label=f"Load a file into {label}")
    return html.Div([_label(label, id), load, area], className="field text-field")


def form(
    name: str,
    fields: Sequence[Part],
    submit: str,
    class_name: str = "",
    *,
    done: str = "",
    draft: str = "",
) -> Component:
    """Fields and a button. `done` confirms a form whose effect the page does not show.

    A handler's error appears beside the field that its `option` names, else under the form.
    With `draft`, a name for it, the browser keeps what is typed until it is saved.
    """
    button = html.Button(submit, className="button submit")
    data = attributes(data_form=name, data_done=done)
    if draft:
        data |= attributes(data_draft=draft)
        discard = html.Button("Discard it", className="tool")
        fields = [*fields, html.P(["This text is not saved yet. ", discard], className="draft")]
    return html.Div([*fields, button], className=f"form {class_name}", **data)


def search_form(view: View, label: str, hint: str) -> Component:
    box = field("find", "find", label, view.params.get("find", ""), hint)
    return form("find", [box], "Find", "inline")


def search(view: View, fields: Mapping[str, str]) -> Changes:
    return {"find": fields["find"].strip(), "page": None}


class Paging:
    """A long list that the server sends a page at a time. `param` numbers the page, from 1."""

    def __init__(self, view: View, param: str, total: int, size: int) -> None:
        self._view, self._param, self.total = view, param, total
        # An address outlives what it lists, so a page past the end shows the last.
        self._page = max(1, min(view.params.get(param, 1, type=int), -(-total // size)))
        self.first, self.last = (self._page - 1) * size, min(self._page * size, total)

    def links(self, title: str, note: str = "") -> Part:
        def turn(text: str, page: int) -> Part:
            address = self._view.href({self._param: str(page) if page > 1 else None})
            return link(text, address, aria_label=f"{text} page of {title}")

        shown = f"{self.first + 1:,} to {self.last:,} of {self.total:,}{note}"
        before = turn("Previous", self._page - 1) if self.first else None
        after = turn("Next", self._page + 1) if self.last < self.total else None
        parts = [html.Span(shown, className="help"), before, after]
        return html.P(parts, className="links") if self.last - self.first < self.total else None


def sign_in_note(view: View, deed: str) -> Part:
    """What a guest is told in place of a control that is for administrators."""
    if view.console.role != Role.GUEST:
        return None
    # With hidden pools, a banner says how.
    how = "" if view.console.hidden().pools else HOW_TO_SIGN_IN
    return intro(f"A guest cannot {deed}. {how}")
