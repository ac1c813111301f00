"""The fewest machines that keep the limits: double their number until it does, then halve."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from caraway.experiments.answers.answer import Estimate
from caraway.experiments.answers.ranking import Estimates, meets, subject_of
from caraway.experiments.inputs.machines import Room, Size
from caraway.experiments.request.answer_figures import POOL
from caraway.experiments.request.goals import Goal

# Twice the machines that gain less than this part of a figure have not helped.
_LEAST_GAIN = 0.01


class Trial(NamedTuple):
    # Below 0, so many were taken away.
    added: int
    # That of the first goal.
    figure: Estimate | None
    meets: bool


class Search(NamedTuple):
    option: str
    size: Size
    # The pool's machines, of any size, before the search.
    present: int
    # The fewest machines first.
    trials: list[Trial]

    @property
    def found(self) -> Trial | None:
        """None if no number of such machines keeps the limits."""
        return next((trial for trial in self.trials if trial.meets), None)

    @property
    def shown(self) -> Trial:
        return self.found or self.trials[-1]


def search(
    option: str,
    goals: Sequence[Goal],
    room: Room,
    guess: int,
    run: Callable[[int], Estimates],
    drains: bool = False,
) -> Search:
    """`run` gives the figures with so many more machines.

    One machine fewer than the number found was always tried, unless none could go. Where a run
    `drains`, a job that is left can never run, so no machine may go that it needs.
    """
    tried: dict[int, Estimates] = {}

    def holds(count: int) -> bool:
        if count not in tried:
            tried[count] = run(count)
        left, usual = (tried[n][POOL]["jobs_waiting"].high for n in (count, 0))
        return meets(goals, tried[count]) and not (drains and count < 0 and left > usual)

    # One too few, and enough.
    low, high = -room.removable - 1, 0
    is_found = holds(0)
    while not is_found and high < room.addable:
        low, high = high, min(max(2 * high, guess), room.addable)
        is_found = holds(high)
        # A few more machines may change little in a large pool, and many a lot.
        if low >= room.doubling and not _helped(goals, tried[low], tried[high]):
            break
    while is_found and high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    trials = [
        Trial(count, each[subject_of(goals[0], each)].get(goals[0].figure), holds(count))
        for count, each in sorted(tried.items())
    ]
    return Search(option, room.size, room.machines, trials)


def _helped(goals: Sequence[Goal], before: Estimates, after: Estimates) -> bool:
    """Deep in a backlog more jobs start long before any wait gets shorter."""

    def started(estimates: Estimates) -> float:
        return estimates[POOL]["jobs"].mean - estimates[POOL]["jobs_waiting"].mean

    def gains(goal: Goal) -> bool:
        old, new = (each[subject_of(goal, each)].get(goal.figure) for each in (before, after))
        if old is None or new is None:
            return False
        return goal.shortfall(old.mean) - goal.shortfall(new.mean) > _LEAST_GAIN * old.mean

    return started(after) > (1 + _LEAST_GAIN) * started(before) or any(map(gains, [*goals, Goal()]))
