"""The options that describe a simulated pool and its run."""

from functools import wraps
from typing import TYPE_CHECKING, Any

from dashboard.cli.options import Command, Duration, Text, option

if TYPE_CHECKING:
    from caraway.experiments.plan import PoolOptions


class Lines(Text):
    # A varied knob's own values may be separated by semicolons.
    envvar_list_splitter = "\n"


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
    help="Time between polls. Default: the scenario's, else 1s, or longer to fit a long run.",
)
vary_option = option(
    "--vary",
    "varies",
    type=Lines(),
    metavar="KNOB=A,B,...",
    multiple=True,
    help="One simulated pool for each value of this knob. Repeat it for a grid.",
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
        "workloads",
        metavar="FILE",
        multiple=True,
        help="Jobs to submit: a CSV, the output of `condor_history -l`, a job event log or an"
        " SWF trace. Several are merged.",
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

    return PoolOptions.from_files(
        *(values.pop(name) for name in ("scenario", "configs", "workloads")),
        **{name: values.pop(name) for name in ("sets", "setfactors", "events", "seed")},
        varies=values.pop("varies", ()),
    )
