"""Buttons that submit a form by themselves. assets/commands.js handles them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import orjson
from dash import html
from dash.development.base_component import Component

from dashboard.widgets.blocks import attributes


class Question(NamedTuple):
    """A dialog that comes first. What is typed in it becomes the form's field `text`."""

    title: str
    # The label of the box to type in. With none, the dialog only asks for consent.
    label: str = ""
    submit: str = "Save"
    value: str = ""
    help: str = ""
    # The id of a datalist whose options are offered as ready answers.
    choices: str = ""
    # What to say afterwards, with {} for the answer.
    done: str = ""


PIN_QUESTION = Question(
    "Pin this chart to a board",
    "Board",
    "Pin",
    help="A new name makes a new board.",
    choices="board-titles",
    done="Pinned to {}",
)


def command(
    children: Any,
    form: str,
    fields: Mapping[str, str],
    label: str,
    question: Question | None = None,
    *,
    idle: bool = False,
) -> Component:
    """An `idle` button does nothing but keeps the focus, which a disabled one would lose."""
    data = {"form": form, "fields": dict(fields)}
    named = {"data_question": orjson.dumps(question._asdict()).decode()} if question else {}
    return html.Button(
        children,
        className="tool",
        title=label,
        **attributes(
            data_command=orjson.dumps(data).decode(),
            aria_label=label,
            aria_disabled=str(idle).lower(),
            **named,
        ),
    )
