"""The options that describe a simulated pool and its run."""

import time
from functools import wraps
from typing import TYPE_CHECKING, Any

from dashboard.cli.options import Command, Duration, Text, data_option, option

if TYPE_CHECKING:
    from caraway.experiments.request.options import PoolOptions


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
    option(
        "--add-machines",
        "added",
        metavar="COUNT[xCORES[xMIB[xGPUS]]]",
        multiple=True,
        help="More machines, as in 50x64x262144. A count alone adds the pool's commonest.",
    ),
    option(
        "--remove-machines",
        "removed",
        metavar="COUNT[xCORES[xMIB[xGPUS]]]",
        multiple=True,
        help="Fewer machines, of the commonest size that fits.",
    ),
    option("--scale-load", metavar="F", help="Every submitter submits this many times the jobs."),
    option("--right-size", is_flag=True, help="Each job requests the memory that it used."),
    option("--deal-users", is_flag=True, help="Deal users of no group into the config's groups."),
    option("--seed", type=int, metavar="N", default=0, help="Fixes all that is random."),
)
_CLONE_OPTIONS = (
    option("--from-pool", metavar="NAME", help="Run a clone of this stored pool."),
    option("--from", "start", metavar="T", help="The start of the period to clone."),
    option("--to", "end", metavar="T", help="Its end. Default: the last 7 days that have jobs."),
    data_option,
)


def clone_options(command: Command) -> Command:
    """Goes above `pool_options`, which takes them."""
    for decorate in reversed(_CLONE_OPTIONS):
        command = decorate(command)
    return command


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
    from caraway.api.arguments import time_range
    from caraway.experiments.inputs.changes import read_changes
    from caraway.experiments.request.options import PoolOptions, stored_pool

    from_pool = None
    if "from_pool" in values:
        period = time_range(values.pop("start"), values.pop("end"), time.time())
        from_pool = stored_pool(values.pop("data"), values.pop("from_pool"), *period)
    changes = (values.pop(name) for name in ("added", "removed", "scale_load", "right_size"))
    plain = ("sets", "setfactors", "events", "seed", "deal_users")
    return PoolOptions.from_files(
        values.pop("scenario"),
        values.pop("configs"),
        values.pop("workloads"),
        **{name: values.pop(name) for name in plain},
        variants=values.pop("variants", ()),
        varies=values.pop("varies", ()),
        seeds=values.pop("seeds", None),
        changes=read_changes(*changes),
        from_pool=from_pool,
    )
