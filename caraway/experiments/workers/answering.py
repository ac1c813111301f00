"""A planned what-if from start to end, with the search for its machines if it has one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from caraway.experiments.answers.answer import estimates_of
from caraway.experiments.answers.ranking import Estimates, check_goals, meets
from caraway.experiments.answers.run_figures import RunFigures
from caraway.experiments.answers.search import Search, search
from caraway.experiments.inputs.machines import room_for
from caraway.experiments.plan.pools import plan_pools
from caraway.experiments.plan.run_plan import RunPlan
from caraway.experiments.request.named_options import NamedOption
from caraway.experiments.run import (
    Part,
    Progress,
    Run,
    count_parts,
    join_parts,
    run_part,
    seed_figures,
)
from caraway.experiments.workers.runners import Runner, Task

# Nobody knows how many trials a search will take, so each counts for this part of what is left.
_TRIAL_SHARE = 0.12


def parts_of(plan: RunPlan) -> list[Task]:
    return [partial(run_part, plan, number) for number in range(count_parts(plan.request.options))]


def least_machines(plan: RunPlan, runner: Runner, progress: Progress) -> Run:
    """The pool as it is, beside each option with the fewest machines that keep the limits."""
    trials, options = _Trials(plan, runner, progress), plan.request.options
    searched = options.named
    if meets(options.goals, trials.estimates(None)):
        # There is nothing to choose between, but some machines may be to spare.
        searched = searched[:1]
    searches = [trials.search(option) for option in searched]
    found = [o.with_machines(s.shown.added) for o, s in zip(searched, searches, strict=True)]
    check_goals(options.goals, [trials.estimates(option) for option in (None, *found)])
    return trials.compared(found)._replace(searches=tuple(searches))


class _Trials:
    def __init__(self, plan: RunPlan, runner: Runner, progress: Progress) -> None:
        self._plan, self._runner, self._progress = plan, runner, progress
        self._figures: dict[NamedOption, list[RunFigures]] = {}

    def search(self, option: NamedOption) -> Search:
        [wanted] = option.changes.added
        shapes = self._planned([option.with_machines(0)]).pools[1].spec.machine_shapes()
        goals, room = self._plan.request.options.goals, room_for(shapes, wanted)
        guess = max(wanted.number, room.doubling // 4)

        def run(count: int) -> Estimates:
            return self.estimates(option.with_machines(count))

        return search(option.name, goals, room, guess, run, self._plan.drains)

    def estimates(self, option: NamedOption | None) -> Estimates:
        return estimates_of(self._runs(option))

    def compared(self, options: Sequence[NamedOption]) -> Run:
        """The figures are the trials' own, so only the first seed runs again, for its samples."""
        plan, figures = self._planned(options), [self._runs(each) for each in (None, *options)]
        polled = self._runner(parts_of(plan)[: len(figures)], partial(self._report, 1))
        parts = [
            Part(seed, None if later else polled[place].run, own[later])
            for later, seed in enumerate(plan.seeds)
            for place, own in enumerate(figures)
        ]
        return join_parts(parts)

    def _runs(self, option: NamedOption | None) -> list[RunFigures]:
        # Options that make the same changes share their runs.
        key = replace(option, name="trial", price=None) if option else NamedOption("trial")
        if key not in self._figures:
            plan = self._planned([key])
            seeds = range(len(plan.seeds))
            tasks = [partial(seed_figures, plan, plan.pools[1].spec, later) for later in seeds]
            self._figures[key] = self._runner(tasks, partial(self._report, _TRIAL_SHARE))
        return self._figures[key]

    def _planned(self, named: Sequence[NamedOption]) -> RunPlan:
        plan = self._plan
        options = replace(plan.request.options, named=tuple(named), least=False)
        request = replace(plan.request, options=options)
        return replace(plan, request=request, pools=plan_pools(options, plan.clone))

    def _report(self, share: float, fraction: float) -> None:
        left = (1 - _TRIAL_SHARE) ** len(self._figures)
        self._progress(1 - left + left * share * fraction)
