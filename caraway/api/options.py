"""An option is a dataclass field annotated with `Option`.

The command's flag, the Python argument and the URL parameter all follow from that field. It holds
whatever the caller gave, text or a Python value, and the class reads it with `arguments.py`.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, fields, replace
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args

from caraway.api.arguments import Moment
from caraway.errors import InputError

Arguments = TypeVar("Arguments")

_FLAG_WORDS = {
    **dict.fromkeys(("1", "true", "yes", "on"), True),
    **dict.fromkeys(("0", "false", "no", "off"), False),
}
# In an address a + that is not escaped arrives as a space: now+1h, or 18:16:21+01:00.
_LOST_PLUS = re.compile(r"(^now|:[0-9]{2}(?:\.[0-9]+)?) (?=[0-9]+[a-z]\b|[01][0-9](:?[0-9]{2})?$)")


@dataclass(frozen=True)
class Option:
    help: str
    metavar: str | None = None
    type: Literal["text", "flag", "integer", "port", "duration", "time"] = "text"
    choices: tuple[str, ...] = ()
    # After the dashes, and in a URL. By default the field's name, with - for _.
    name: str = ""
    repeats: bool = False
    # What separates repeated values in an environment variable.
    separator: str = ";"
    # On the command line it is a bare word.
    positional: bool = False
    # A `file` or anything else `local` belongs to the machine that runs the command, so no URL
    # may name it. A what-if's link carries a file's text instead.
    refers_to: Literal["file", "local"] | None = None


class Parameter(NamedTuple):
    """An option with what its field says."""

    field: str
    option: Option
    default: Any
    required: bool


DATA = Option(
    "Where history is kept: a folder, or a postgresql:// address. Default: the user's data folder.",
    "DIR|URL",
    name="data",
    refers_to="local",
)
_TIME_HELP = "A date, a time (UTC unless it names a zone), epoch seconds, or such as now-2h."

Pool = Annotated[str, Option("A stored pool.", "NAME")]
Start = Annotated[Moment | None, Option(_TIME_HELP, "T", "time", name="from")]
End = Annotated[
    Moment | None, Option("The end of the range, spelled as its start is.", "T", "time", name="to")
]
Month = Annotated[
    str | None, Option("A month in UTC, or last or this, in place of a range.", "YYYY-MM")
]
At = Annotated[Moment | None, Option(f"{_TIME_HELP} Default: now.", "T", "time")]


def parameters(arguments: Any) -> dict[str, Parameter]:
    """A dataclass's options by name. A field without an `Option` is for Python alone."""
    found = {}
    for field in fields(arguments):
        for option in get_args(field.type):
            if isinstance(option, Option):
                name = option.name or field.name.replace("_", "-")
                required = field.default is MISSING
                default = None if required else field.default
                found[name] = Parameter(field.name, replace(option, name=name), default, required)
    return found


def url_parameters(arguments: Any) -> dict[str, Parameter]:
    return {name: each for name, each in parameters(arguments).items() if not each.option.refers_to}


def from_url(arguments: type[Arguments], query: Mapping[str, Sequence[str]]) -> Arguments:
    """From each query parameter's values. An empty one is not given."""
    known = url_parameters(arguments)
    for name in query:
        if name not in known:
            raise InputError(f"unknown parameter {name!r:.80}; use {', '.join(known)}")
    values = {}
    for name, (field, option, _, required) in known.items():
        if texts := [text for text in query.get(name, ()) if text]:
            values[field] = _url_value(option, texts)
        elif required:
            raise InputError(f"no {name} was named; give one, as in {name}={option.metavar}")
    return arguments(**values)


def _url_value(option: Option, texts: list[str]) -> object:
    if option.repeats:
        return tuple(texts)
    text = texts[0]
    if len(set(texts)) > 1:
        raise InputError(f"{option.name} is given twice; it takes one value")
    if option.type == "flag":
        if text.lower() not in _FLAG_WORDS:
            raise InputError(f"{option.name} is {text!r:.40}; give 1 or 0")
        return _FLAG_WORDS[text.lower()]
    return _LOST_PLUS.sub(r"\1+", text) if option.type == "time" else text


def documented(summary: str, arguments: Any) -> str:
    """A docstring that lists the arguments."""
    lines = (f"    {each.field}: {each.option.help}" for each in parameters(arguments).values())
    return "\n".join([summary, "", "Args:", *lines])
