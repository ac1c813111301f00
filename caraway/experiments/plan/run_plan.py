"""What a run is asked for, and the plan that answers it within the limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from caraway.clone.model import Clone
from caraway.errors import InputError
from caraway.experiments.inputs.workloads import listed_jobs
from caraway.experiments.plan.knob_metrics import TEETH_METRICS, knob_metrics
from caraway.experiments.plan.pools import PlannedPool, plan_pools, requested_clone
from caraway.experiments.request.answer_figures import FIGURES
from caraway.experiments.request.options import PoolOptions, scenario_of, seeds_of
from caraway.experiments.request.scenario import Via
from caraway.limits import (
    MAX_HELD_POLLS,
    MAX_LISTED_JOBS,
    MAX_RUN_DURATION,
    MAX_RUN_JOBS,
    MAX_STREAMED_POLLS,
)
from caraway.model.kinds import AD_KINDS, find_kind
from caraway.text.times import format_duration
from caraway.twin.spec import PoolSpec

RUN_START = 1_767_225_600  # 2026-01-01T00:00:00Z


# With no step given, a variant is polled about this often: enough for a chart.
CHART_POLLS = 3600
# Teeth need every second, as far as this many schedd ads will go: three variants for a day.
TEETH_POLLS = 270_000
# Slots are the costly query. Beside other kinds they are polled about this often in a run.
SLOT_POLLS = 300

# A `table` and a `page` are held in memory and get a step to fit. `samples` are written as they
# come, and a run for its `end` state is never polled. A `page` also gets a duration to fit.
Purpose = Literal["table", "page", "samples", "end"]


@dataclass(frozen=True)
class RunRequest:
    """Everything that decides a run's result. None leaves it to `plan_run`.

    `metrics` narrows what is kept.
    """

    options: PoolOptions
    duration: float | None = None
    step: float | None = None
    via: Via | None = None
    kinds: tuple[str, ...] = ("schedd",)
    metrics: tuple[str, ...] = ()
    purpose: Purpose = "table"


@dataclass(frozen=True)
class RunPlan:
    request: RunRequest
    pools: list[PlannedPool]
    duration: float
    step: int
    via: Via
    # What the run will leave out.
    warnings: list[str]
    # Those that the answer is taken over, if one is asked for. Samples are of the first.
    seeds: range
    clone: Clone | None

    @property
    def start(self) -> int:
        """A clone's policies may read the time of day, so it keeps its own."""
        return self.clone.start if self.clone else RUN_START

    @property
    def period(self) -> tuple[int, int]:
        """What the answer covers."""
        end = self.start + int(self.duration)
        return min(self.clone.period[0], end - 1) if self.clone else self.start, end

    @property
    def drains(self) -> bool:
        """Whether the answer waits for the last job, as the real period did."""
        return bool(self.clone and self.clone.drains and self.request.duration is None)

    @property
    def offsets(self) -> range:
        """When the pool is polled, in seconds after its start."""
        return range(0, int(self.duration) + 1, self.step)

    @property
    def strides(self) -> dict[str, int]:
        """The kinds of ad to ask for, and every how many polls."""
        wanted = set(self.request.kinds)
        if "cycle" in wanted:
            # A cycle's row comes from the negotiator, and its job starts from the schedds.
            wanted |= {"negotiator", "schedd"}
        strides = {kind: 1 for kind in AD_KINDS if kind in wanted}
        if self.request.purpose == "page" and self.request.step is None:
            # Only the schedd has teeth.
            stride = max(1, len(self.offsets) // CHART_POLLS)
            strides |= {kind: stride for kind in strides if kind != "schedd"}
        if "slots" in strides and len(strides) > 1:
            strides["slots"] = max(1, len(self.offsets) // SLOT_POLLS)
        return strides


def plan_run(request: RunRequest, clone: Clone | None = None) -> RunPlan:
    """Fill in what the request leaves open, or refuse it. `clone` saves making it again."""
    for kind in request.kinds:
        find_kind(kind)
    scenario = scenario_of(request.options)
    seeds = seeds_of(request.options)
    clone = clone or requested_clone(request.options)
    usual = float(clone.duration if clone else scenario.duration)
    duration = usual if request.duration is None else request.duration
    _check_duration(duration)
    if request.step is not None and request.purpose != "end":
        _check_step(request.step, duration)
    pools = plan_pools(request.options, clone)
    fits = request.purpose == "page" or request.options.goals
    if request.duration is None and fits and request.options.workloads:
        duration = min(max(duration, _time_to_finish(pools[0].spec)), MAX_RUN_DURATION)
    warnings = _past_the_end(pools[0].spec, duration)

    if request.purpose == "end":
        step = duration // 1
    elif request.step is None:
        step = math.ceil(duration / CHART_POLLS) if clone else min(scenario.step, duration // 1)
        step, warning = _fitting_step(request, step, duration, pools)
        warnings += warning
    else:
        step = request.step
    via = request.via or scenario.via
    plan = RunPlan(request, pools, duration, int(step), via, warnings, seeds, clone)
    _check_size(plan)
    _check_goals(plan)
    return plan


def _check_goals(plan: RunPlan) -> None:
    """A job that has not started counts at its age, so a short run would keep any limit."""
    for goal in plan.request.options.goals:
        is_wait = FIGURES[goal.figure].form == "duration"
        if is_wait and not plan.drains and (goal.limit or 0) >= plan.duration:
            raise InputError(
                f"the run lasts {format_duration(plan.duration)}, too short to show whether"
                f" {goal.figure} stays under {format_duration(goal.limit or 0)};"
                " give a longer duration or a lower limit",
                option="for",
            )


def _fitting_step(
    request: RunRequest, usual: float, duration: float, pools: Sequence[PlannedPool]
) -> tuple[float, list[str]]:
    """The scenario's `usual` step or a longer one, with a warning if that loses something."""
    _check_step(usual, duration)
    coarse = max(usual, math.ceil(duration / CHART_POLLS))
    polled = f"the pool is polled every {format_duration(coarse)}"
    if request.purpose == "samples":
        if (duration // usual + 1) * len(pools) <= MAX_STREAMED_POLLS:
            return usual, []
        return coarse, [f"{polled}, to stay within {MAX_STREAMED_POLLS:,} polls"]
    if not _shows_teeth(request):
        return coarse, []
    configs = [pool.spec.config for pool in pools]
    quanta = [config.integer("STATISTICS_WINDOW_QUANTUM", "SCHEDD") for config in configs]
    # A quantum of 1 s has no teeth.
    tooth = min((quantum for quantum in quanta if quantum > 1), default=None)
    if tooth is None:
        return coarse, []
    # A tooth is measured well from ten samples, and roughly from four.
    good, rough = max(usual, tooth // 10), max(usual, tooth // 4)
    polls = TEETH_POLLS / sum(config.integer("SIM_SCHEDDS") for config in configs)
    step = min(max(good, math.ceil(duration / polls)), coarse)
    if step <= rough:
        return step, []
    longest = _round_down(rough * polls)
    advice = f"for them give a duration of {format_duration(longest)} or less"
    return coarse, [f"{polled}, which is too seldom to measure the teeth; {advice}"]


def _shows_teeth(request: RunRequest) -> bool:
    if request.metrics:
        return any(metric.lower().startswith("recent") for metric in request.metrics)
    return knob_metrics(request.options).metrics == TEETH_METRICS


def _unit(seconds: float) -> int:
    return next(unit for unit in (86_400, 3600, 60) if seconds > unit or unit == 60)


def _round_up(seconds: float) -> int:
    return math.ceil(seconds / _unit(seconds)) * _unit(seconds)


def _round_down(seconds: float) -> int:
    return math.floor(seconds / _unit(seconds)) * _unit(seconds)


def _time_to_finish(spec: PoolSpec) -> float:
    """When the listed jobs would all have ended if none had to wait."""
    jobs = (job for replay in listed_jobs(spec.workload) for job in replay.listed)
    # A workflow's jobs may have to run one after another.
    ends: dict[object, float] = {}
    for job in jobs:
        length = max(job.held, job.deferral) + job.delay + job.runtime
        if job.workflow:
            limit = job.workflow.max_jobs or job.workflow.max_idle or job.count
            length = length * math.ceil(job.count / limit) + ends.get(job.workflow, job.time)
        ends[job.workflow or id(job)] = length if job.workflow else job.time + length
    return _round_up(max(ends.values(), default=0))


def _past_the_end(spec: PoolSpec, duration: float) -> list[str]:
    end = f"the run ends at {format_duration(duration)}"
    warnings = [
        f"{end}, before the {event.what} at {format_duration(event.time)}"
        for event in spec.events
        if event.time > duration
    ]
    replays = listed_jobs(spec.workload)
    last = max((replay.listed[-1].time for replay in replays), default=0)
    if last > duration:
        reached = sum(replay.jobs_within(duration) for replay in replays)
        jobs = sum(replay.jobs_within(last) for replay in replays)
        advice = f"all are submitted in a duration of {format_duration(_round_up(last))}"
        if last > MAX_RUN_DURATION:
            advice = (
                f"the longest run is {format_duration(MAX_RUN_DURATION)}, too short for them all"
            )
        warnings.append(f"{end}, before job {reached + 1:,} of the workload's {jobs:,}; {advice}")
    return warnings


def _check_duration(duration: float) -> None:
    if not 1 <= duration <= MAX_RUN_DURATION:
        raise InputError(
            f"a duration of {duration:.15g} s is out of range;"
            f" give from 1 s to {MAX_RUN_DURATION // 86_400} days",
            option="duration",
        )


def _check_step(step: float, duration: float) -> None:
    if not 1 <= step <= duration or step % 1:
        raise InputError(
            f"a step of {step:.15g} s is out of range;"
            f" give whole seconds from 1 to the duration, {duration:.0f} s",
            option="step",
        )


def _check_size(plan: RunPlan) -> None:
    limit = MAX_STREAMED_POLLS if plan.request.purpose == "samples" else MAX_HELD_POLLS
    polls = len(plan.offsets) * len(plan.pools)
    if polls > limit:
        raise InputError(
            f"{plan.duration:.0f} s at a step of {plan.step} s is {polls:,} polls in all,"
            f" and the limit is {limit:,}; shorten the duration or lengthen the step"
        )
    counts = [pool.spec.workload.jobs_within(plan.duration) for pool in plan.pools]
    if plan.seeds and max(counts) > MAX_LISTED_JOBS:
        raise InputError(
            f"the workload makes about {max(counts):,} jobs, and the limit for saying who gains is"
            f" {MAX_LISTED_JOBS:,}; shorten the duration or submit fewer"
        )
    jobs = sum(counts) * (len(plan.seeds) or 1)
    if jobs > MAX_RUN_JOBS:
        raise InputError(
            f"the workload makes about {jobs:,} jobs in all, and the limit is {MAX_RUN_JOBS:,};"
            " shorten the duration or submit fewer"
        )
