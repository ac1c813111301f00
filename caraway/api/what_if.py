"""The options that describe a simulated pool and its run: for commands, Python and links alike."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, cast

from caraway.api.arguments import (
    Duration,
    File,
    Files,
    Moment,
    Names,
    Pairs,
    assignments,
    data_location,
    integer,
    listed,
    period,
    seconds,
    sources,
    split_names,
)
from caraway.api.options import DATA, Option
from caraway.errors import InputError
from caraway.model.kinds import KINDS
from caraway.text.source import Source

if TYPE_CHECKING:
    from caraway.experiments.plan.run_plan import RunRequest
    from caraway.experiments.request.options import PoolOptions
    from caraway.experiments.request.scenario import Via

_MACHINES = "COUNT[xCORES[xMIB[xGPUS]]]"
_VIAS = ("direct", "collector")


@dataclass(frozen=True, kw_only=True)
class PoolArguments:
    scenario: Annotated[
        File | Source | None,
        Option(
            "A built-in scenario or a scenario file. With no scenario, config or workload,"
            " `sawtooth` runs.",
            "NAME|FILE",
            refers_to="file",
        ),
    ] = None
    config: Annotated[
        Files, Option("An HTCondor config file.", "FILE", repeats=True, refers_to="file")
    ] = ()
    set: Annotated[Pairs, Option("Applied after the files.", "KNOB=VALUE", repeats=True)] = ()
    workload: Annotated[
        Files,
        Option(
            "Jobs to submit: a CSV, the output of `condor_history -l`, a job event log or an"
            " SWF trace. Several are merged.",
            "FILE",
            repeats=True,
            refers_to="file",
        ),
    ] = ()
    setfactor: Annotated[
        Pairs, Option("A priority factor, set when the pool starts.", "SUBMITTER=F", repeats=True)
    ] = ()
    event: Annotated[
        Names,
        Option(
            "A restart, reconfig, reschedule or remove, this long after the pool starts.",
            "TIME:WHAT",
            repeats=True,
        ),
    ] = ()
    add_machines: Annotated[
        int | Names,
        Option(
            "More machines, as in 50x64x262144. A count alone adds the pool's commonest.",
            _MACHINES,
            repeats=True,
        ),
    ] = ()
    remove_machines: Annotated[
        int | Names,
        Option("Fewer machines, of the commonest size that fits.", _MACHINES, repeats=True),
    ] = ()
    scale_load: Annotated[
        float | None, Option("Every submitter submits this many times the jobs.", "F")
    ] = None
    right_size: Annotated[
        bool, Option("Each job requests the memory that it used.", type="flag")
    ] = False
    deal_users: Annotated[
        bool, Option("Deal users of no group into the config's groups.", type="flag")
    ] = False
    seed: Annotated[int, Option("Fixes all that is random.", "N", "integer")] = 0

    def options(self) -> "PoolOptions":
        from caraway.experiments.inputs.changes import read_changes
        from caraway.experiments.request.options import PoolOptions
        from caraway.experiments.request.scenario import find_scenario

        scenario, scale = self.scenario, None if self.scale_load is None else str(self.scale_load)
        machines = listed(self.add_machines), listed(self.remove_machines)
        return PoolOptions(
            scenario if isinstance(scenario, Source | None) else find_scenario(str(scenario)),
            configs=sources(self.config),
            sets=assignments(self.set),
            workloads=sources(self.workload),
            setfactors=assignments(self.setfactor),
            events=listed(self.event),
            seed=integer("seed", self.seed) or 0,
            changes=read_changes(*machines, scale, bool(self.right_size)),
            deal_users=bool(self.deal_users),
        )


@dataclass(frozen=True, kw_only=True)
class VariedArguments(PoolArguments):
    vary: Annotated[
        Pairs,
        Option(
            "One simulated pool for each value of this knob. Repeat it for a grid.",
            "KNOB=A,B,...",
            repeats=True,
            # A varied knob's own values may be separated by semicolons.
            separator="\n",
        ),
    ] = ()

    def options(self) -> "PoolOptions":
        return replace(super().options(), varies=assignments(self.vary, ";"))


@dataclass(frozen=True, kw_only=True)
class RunArguments(PoolArguments):
    from_pool: Annotated[str | None, Option("Run a clone of this stored pool.", "NAME")] = None
    start: Annotated[
        Moment | None, Option("The start of the period to clone.", "T", "time", name="from")
    ] = None
    end: Annotated[
        Moment | None,
        Option("Its end. Default: the last 7 days that have jobs.", "T", "time", name="to"),
    ] = None
    data: Annotated[File | None, DATA] = None
    duration: Annotated[
        Duration | None,
        Option("Simulated time to run for. Default: the scenario's, else 10m.", "D", "duration"),
    ] = None
    step: Annotated[
        Duration | None,
        Option(
            "Time between polls. Default: the scenario's, else 1s, or longer to fit a long run.",
            "S",
            "duration",
        ),
    ] = None
    metrics: Annotated[
        Names, Option("The columns (by default all), or what to compare.", "A,B", repeats=True)
    ] = ()

    def request(self, now: float) -> "RunRequest":
        from caraway.experiments.plan.run_plan import RunRequest
        from caraway.experiments.request.options import StoredPool

        options, times = self.options(), period(now, self.start, self.end)
        if self.from_pool:
            stored = StoredPool(data_location(self.data), self.from_pool, *times)
            options = replace(options, from_pool=stored)
        elif times != (None, None):
            raise InputError("a period is given, but no pool to clone", option="from-pool")
        schedule = seconds("duration", self.duration), seconds("step", self.step)
        return RunRequest(options, *schedule, metrics=split_names(self.metrics))


@dataclass(frozen=True, kw_only=True)
class SimulateArguments(RunArguments):
    via: Annotated[
        str | None,
        Option(
            "Ask the schedd itself, or the pool collector. Default: the scenario's, else direct.",
            choices=_VIAS,
        ),
    ] = None
    kind: Annotated[str, Option("What a row is.", choices=(*KINDS, "job"))] = "schedd"

    def request(self, now: float) -> "RunRequest":
        via = self.via and self.via.lower()
        if via not in (None, *_VIAS):
            raise InputError(f"via is {self.via!r:.80}; give direct or collector", option="via")
        return replace(
            super().request(now), via=cast("Via | None", via), kinds=(self.kind.lower(),)
        )


@dataclass(frozen=True, kw_only=True)
class CompareArguments(RunArguments, VariedArguments):
    variant: Annotated[
        Pairs,
        Option(
            "A whole config to run beside the present one, in place of every other config.",
            "NAME=FILE",
            repeats=True,
            refers_to="file",
        ),
    ] = ()
    seeds: Annotated[
        int | None,
        Option(
            "Run each variant this often, with the daemons' jitter, and say who gains and who"
            " loses. Default: 5 for JSON, a clone, a grid, an option, a goal, a variant or a"
            " change of machines, load or users.",
            "N",
            "integer",
        ),
    ] = None

    option: Annotated[
        Pairs,
        Option(
            "An option to run beside the present pool and the other options, as in"
            " `gpu=add-machines 10x32x256Gx4; price 240000`. Its changes are add-machines,"
            " remove-machines, scale-load, right-size, setfactor and KNOB=VALUE.",
            "NAME=CHANGE",
            repeats=True,
            separator="\n",
        ),
    ] = ()
    least: Annotated[
        str | None,
        Option(
            "Find the fewest machines that keep the limits: of the commonest size, of the size"
            " that is added, or for each option.",
            choices=("machines",),
        ),
    ] = None
    goal: Annotated[
        Names,
        Option(
            "The figure to rank by, perhaps with a limit and whose it is, as in `p95_wait<1h` or"
            " `alice:turnaround`. Default: mean_wait.",
            "FIGURE[<LIMIT]",
            name="for",
            repeats=True,
        ),
    ] = ()
    workers: Annotated[
        str | None,
        Option(
            "The Dask scheduler whose workers do the runs. Default: this machine does.",
            "ADDRESS",
            refers_to="local",
        ),
    ] = None

    def options(self) -> "PoolOptions":
        from caraway.experiments.request.goals import read_goals
        from caraway.experiments.request.named_options import read_named_options
        from caraway.experiments.request.options import searching

        given = self.variant
        named = given.items() if isinstance(given, Mapping) else map(_variant, listed(given))
        options = replace(
            super().options(),
            variants=tuple((name, sources([file])[0]) for name, file in named),
            seeds=integer("seeds", self.seeds),
            named=read_named_options(assignments(self.option, ";")),
            goals=read_goals(listed(self.goal)),
        )
        if self.least and str(self.least).lower() != "machines":
            raise InputError(f"least is {self.least!r:.80}; give machines", option="least")
        return searching(options) if self.least else options


def _variant(text: str) -> tuple[str, str]:
    name, _, path = text.partition("=")
    if not path:
        raise InputError(f"{text[:80]!r}: give NAME=FILE, as in new=new.conf", option="variant")
    return name.strip(), path.strip()
