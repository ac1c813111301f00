"""Options that several commands share, and how their text is read."""

from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from caraway.api.arguments import default_data
from caraway.errors import InputError
from caraway.text.source import read_source
from dashboard.cli.output import say

if TYPE_CHECKING:
    from caraway.experiments.plan import PoolOptions
    from caraway.findings.thresholds_file import Thresholds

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
metrics_option = option(
    "--metrics",
    metavar=COMMA_LIST,
    default="",
    show_default=False,
    help="The columns. Default: all.",
)
duration_option = option(
    "--duration",
    type=Duration(),
    metavar="D",
    help="Simulated time to run for. Default: the scenario's, else 10m.",
)
step_option = option(
    "--step",
    type=Duration(),
    metavar="S",
    help="Time between polls. Default: the scenario's, else 1s.",
)
vary_option = option(
    "--vary", metavar="KNOB=A,B,...", help="One simulated pool for each value of this knob."
)

_POOL_OPTIONS = (
    option(
        "--scenario",
        metavar="NAME|FILE",
        help="A built-in scenario or a scenario file. With no --scenario, --config or --workload,"
        " `sawtooth` runs.",
    ),
    option("--config", "configs", metavar="FILE", multiple=True, help="An HTCondor config file."),
    option("--set", "sets", metavar="KNOB=VALUE", multiple=True, help="Applied after the files."),
    option(
        "--workload",
        metavar="FILE",
        help="Jobs to submit: a CSV, the output of `condor_history -l`, or an SWF trace.",
    ),
    option(
        "--setfactor",
        "setfactors",
        metavar="SUBMITTER=F",
        multiple=True,
        help="A priority factor, set when the pool starts.",
    ),
    option(
        "--event",
        "events",
        metavar="TIME:WHAT",
        multiple=True,
        help="A restart, reconfig, reschedule or remove, this long after the pool starts.",
    ),
    option("--seed", type=int, metavar="N", default=0, help="Fixes all that is random."),
)


def pool_options(command: Command) -> Command:
    """Gives `command` the options that describe a simulated pool, as `options: PoolOptions`."""

    @wraps(command)
    def with_options(**values: Any) -> Any:
        options = _take_pool_options(values)
        return command(options=options, **values)

    decorated: Command = with_options
    for decorate in reversed(_POOL_OPTIONS):
        decorated = decorate(decorated)
    return decorated


def _take_pool_options(values: dict[str, Any]) -> "PoolOptions":
    from caraway.experiments.plan import PoolOptions
    from caraway.experiments.scenario import find_scenario

    scenario, workload = values.pop("scenario"), values.pop("workload")
    return PoolOptions(
        scenario=None if scenario is None else find_scenario(scenario),
        configs=tuple(read_source(Path(path)) for path in values.pop("configs")),
        sets=values.pop("sets"),
        workload=None if workload is None else read_source(Path(workload)),
        setfactors=values.pop("setfactors"),
        events=values.pop("events"),
        seed=values.pop("seed"),
        vary=values.pop("vary", None),
    )


def load_thresholds(paths: tuple[str, ...]) -> "Thresholds | None":
    from caraway.api import thresholds

    return thresholds.load_thresholds(paths)
