"""Click's options, from their declarations or for one command alone."""

from collections.abc import Callable
from copy import copy
from functools import wraps
from typing import Any

import click
from click.core import ParameterSource

from caraway.api.arguments import data_location
from caraway.api.options import DATA, Option, parameters
from caraway.api.site_files import ALERTS
from caraway.errors import InputError
from dashboard.cli.output import say

Callback = Callable[..., Any]
Decorator = Callable[[Callback], Callback]

# No environment variable can hold it.
_NO_SEPARATOR = "\0"


class Duration(click.ParamType[float]):
    name = "duration"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        from caraway.text.times import parse_duration

        try:
            return parse_duration(str(value))
        except InputError as error:
            self.fail(f"{error}.", param, ctx)


_TYPES = {"integer": int, "port": click.IntRange(0, 65535), "duration": Duration()}


def choice(*values: str) -> click.Choice[str]:
    return click.Choice(values, case_sensitive=False)


def option(flag: str, *names: str, separator: str = ";", **settings: Any) -> Decorator:
    """A click option that is also read from the environment, under one name in every command."""
    if not settings.get("is_flag"):
        default = settings.get("default")
        if not settings.get("multiple"):
            # Click would drop all but the last value in silence.
            separator = _NO_SEPARATOR
            settings |= {"multiple": True, "callback": _last_value}
            if default is not None:
                settings["default"] = (lambda: [default()]) if callable(default) else [default]
        settings.setdefault("show_default", not callable(default))
        settings["type"] = copy(click.types.convert_type(settings.get("type", str)))
        settings["type"].envvar_list_splitter = separator
    variable = "CARAWAY_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, envvar=variable, **settings)


def _last_value(context: click.Context, param: click.Parameter, values: tuple[Any, ...]) -> Any:
    if len(set(values)) > 1:
        # The values are not quoted, since an address may hold a password.
        say(f"warning: {param.opts[0]} takes one value, so only the last one given is used")
    return values[-1] if values else None


def declared(declaration: Option, *names: str, **settings: Any) -> Decorator:
    if declaration.positional:
        return click.argument(*names, metavar=declaration.metavar, **settings)
    kind = _TYPES.get(declaration.type, str)
    if declaration.type == "flag":
        settings["is_flag"] = True
    else:
        settings["type"] = choice(*declaration.choices) if declaration.choices else kind
    return option(
        f"--{declaration.name}",
        *names,
        help=declaration.help,
        metavar=declaration.metavar,
        multiple=declaration.repeats,
        separator=declaration.separator,
        **settings,
    )


def options_of(arguments: type) -> Decorator:
    """Gives a command the options of this dataclass, and passes it the instance first."""
    known = parameters(arguments).values()

    def decorate(callback: Callback) -> Callback:
        @wraps(callback)
        def with_arguments(**values: Any) -> Any:
            given = {each.field: values.pop(each.field) for each in known}
            return callback(arguments(**given), **values)

        decorated: Callback = with_arguments
        for field, declaration, default, required in reversed(known):
            settings = {"required": True} if required else {"default": default}
            decorated = declared(declaration, field, **settings)(decorated)
        return decorated

    return decorate


def from_environment(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is ParameterSource.ENVIRONMENT


data_option = declared(DATA, default=data_location)
alerts_option = declared(ALERTS)
