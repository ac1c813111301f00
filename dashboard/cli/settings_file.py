"""`--settings`: a TOML file of a command's options, under their own names."""

from pathlib import Path
from typing import Annotated, Any

import click
import msgspec

from caraway.api.options import Option, parameters
from caraway.errors import InputError
from caraway.text.source import read_source
from caraway.text.toml import locate, read_toml
from dashboard.cli.options import Decorator, option

_One = Annotated[str | int | float | None, msgspec.Meta(description="a number, or text in quotes")]
_Several = Annotated[
    str | int | list[str | int] | None,
    msgspec.Meta(description='text in quotes, or a list such as ["a", "b"]'),
]


def settings_option(arguments: type) -> Decorator:
    """The file's values become defaults, so the command line and the environment win."""

    def take(context: click.Context, _: click.Parameter, paths: tuple[str, ...]) -> None:
        context.default_map = {}
        for path in paths:
            context.default_map |= _defaults(context, arguments, Path(path))

    return option(
        "--settings",
        metavar="FILE",
        multiple=True,
        is_eager=True,
        expose_value=False,
        callback=take,
        help='Any of these options in a TOML file, as in pool = "cm.example.org".',
    )


def _defaults(context: click.Context, arguments: type, path: Path) -> dict[str, Any]:
    known = {each.field: each.option for each in parameters(arguments).values()}
    shape = msgspec.defstruct(
        "Settings",
        [(field, _type_of(each), None) for field, each in known.items()],
        rename={field: each.name for field, each in known.items()},
        forbid_unknown_fields=True,
    )
    source = read_source(path)
    given, found = read_toml(source, shape, "a settings file"), {}
    for param in context.command.params:
        name = param.name or ""
        if (value := getattr(given, name, None)) in (None, ""):
            continue
        if known[name].type != "flag":
            texts = map(str, value if isinstance(value, list) else [value])
            value = [_beside(path, known[name], text) for text in texts]
        try:
            param.type_cast_value(context, value)
        except click.BadParameter as error:
            key = known[name].name
            raise InputError(f"{locate(source, key)}: {key}: {error.message}") from None
        found[name] = value
    return found


def _type_of(declared: Option) -> Any:
    return bool | None if declared.type == "flag" else _Several if declared.repeats else _One


def _beside(settings: Path, declared: Option, text: str) -> str:
    """A path starts from the file's folder, since a service's working folder is nobody's choice."""
    if not declared.refers_to or "://" in text:
        return text
    path = settings.parent / Path(text).expanduser()
    is_built_in = declared.name == "scenario" and not path.is_file()
    return text if is_built_in else str(path)
