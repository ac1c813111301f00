"""Options that several commands share, and how their text is read."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from caraway.api.arguments import default_data
from caraway.errors import InputError
from caraway.text.source import read_source
from dashboard.cli.output import say

if TYPE_CHECKING:
    from caraway.alerts.alerts_file import AlertSettings
    from caraway.findings.thresholds_file import Thresholds
    from caraway.model.history import History

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

# The metavar of every option whose value is a list of names.
COMMA_LIST = "A,B"


class Text(click.types.StringParamType):
    # Values hold spaces and commas, and addresses hold colons.
    envvar_list_splitter = ";"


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


class SingleOption(click.Option):
    """An option with one value. Repeated, lists are joined; else the last wins, with a warning."""

    def add_to_parser(self, parser: Any, ctx: click.Context) -> None:
        parser.add_option(obj=self, opts=self.opts, dest=self.name, action="append")

    def handle_parse_result(
        self, ctx: click.Context, opts: Mapping[str, Any], args: list[str]
    ) -> tuple[Any, list[str]]:
        if self.name in opts:
            opts = {**opts, self.name: self._one_of(opts[self.name])}
        return super().handle_parse_result(ctx, opts, args)

    def _one_of(self, values: list[str]) -> str:
        if self.metavar == COMMA_LIST:
            return ",".join(values)
        if len(set(values)) > 1:
            # The values are not quoted, since an address may hold a password.
            say(f"warning: {self.opts[0]} takes one value, so only the last one given is used")
        return values[-1]


def option(flag: str, *names: str, **settings: Any) -> Decorator:
    """A click option that is also read from the environment, under one name in every command."""
    if not settings.get("is_flag"):
        settings.setdefault("type", Text())
        if not settings.get("multiple"):
            settings["cls"] = SingleOption
    settings.setdefault("show_default", not settings.get("is_flag"))
    variable = "CARAWAY_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, envvar=variable, **settings)


def from_environment(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is ParameterSource.ENVIRONMENT


def choice(*values: str) -> click.Choice[str]:
    return click.Choice(values, case_sensitive=False)


data_option = option(
    "--data",
    metavar="DIR|URL",
    default=default_data,
    show_default="the user's data folder",
    help="Where history is kept: a folder, or a postgresql:// address.",
)
thresholds_option = option(
    "--thresholds",
    metavar="FILE",
    multiple=True,
    help="Warning and critical levels for the findings. A later file's rows win.",
)
alerts_option = option(
    "--alerts",
    metavar="FILE",
    multiple=True,
    help="An alerts file: rules of your own, and who is notified.",
)
metrics_option = option(
    "--metrics",
    metavar=COMMA_LIST,
    default="",
    show_default=False,
    help="The columns. Default: all.",
)


def load_thresholds(paths: tuple[str, ...]) -> "Thresholds | None":
    from caraway.api import thresholds

    return thresholds.load_thresholds(paths)


def load_alerts(paths: tuple[str, ...], history: "History | None") -> "AlertSettings":
    from caraway.alerts.alerts_file import read_alerts

    return read_alerts([read_source(Path(path)) for path in paths], history)


def load_alerts_beside(paths: tuple[str, ...], data: str) -> "AlertSettings":
    """There need be no store yet. If there is one, rules may name any attribute in it."""
    from caraway.store import Store, StoreError

    with ExitStack() as stack:
        store = None
        with suppress(StoreError):
            store = stack.enter_context(Store.open(data, create=False))
        return load_alerts(paths, store)
