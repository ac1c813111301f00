"""The options that describe a simulated pool and its run."""

from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

from caraway.text.source import read_source
from dashboard.cli.options import Command, Duration, option

if TYPE_CHECKING:
    from caraway.experiments.plan import PoolOptions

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
