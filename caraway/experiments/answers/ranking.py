"""The variants in order of merit, by the goals and their prices."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from caraway.errors import InputError
from caraway.experiments.answers.answer import Answer, Estimate, verdict_between
from caraway.experiments.request.answer_figures import FIGURES, POOL, Subject
from caraway.experiments.request.goals import Goal
from caraway.text.counts import some_of

Estimates = Mapping[Subject, Mapping[str, Estimate]]


class Ranking(NamedTuple):
    """Variants are given by their places in the run."""

    # The first goal, and whose figure it is.
    goal: Goal
    subject: Subject
    # The best first.
    order: list[int]
    # For each variant, whether it keeps every limit. None where no limit is set.
    meets: list[bool] | None
    # Whether prices decided among those that keep the limits.
    by_price: bool
    # Those that the seeds cannot tell from the best.
    tied: list[int]


def subject_of(goal: Goal, estimates: Estimates) -> Subject:
    """A submitter may be named without the domain."""
    people = [subject for subject in estimates if subject.scope in ("submitter", "group")]
    named = [s for s in people if goal.who in (s.name, s.name.partition("@")[0])]
    if goal.who and len(named) != 1:
        names = some_of([subject.name for subject in named or people], 10)
        cause = "is the name of several" if named else "is nobody whose waits are known here"
        raise InputError(f"{goal.who[:80]!r} {cause}; give one of {names}", option="for")
    return named[0] if goal.who else POOL


def meets(goals: Sequence[Goal], estimates: Estimates) -> bool:
    """A limit must be kept with every seed."""
    found = ((goal, estimates[subject_of(goal, estimates)].get(goal.figure)) for goal in goals)
    return all(
        goal.limit is None or (each and goal.is_met(each.low) and goal.is_met(each.high))
        for goal, each in found
    )


def check_goals(goals: Sequence[Goal], variants: Sequence[Estimates]) -> None:
    for goal in goals:
        if not any(goal.figure in each[subject_of(goal, each)] for each in variants):
            title = FIGURES[goal.figure].title
            raise InputError(
                f"no job or machine of this run gives a figure for {title}", option="for"
            )


def ranking(answer: Answer, goals: Sequence[Goal], prices: Sequence[float | None]) -> Ranking:
    """Those that keep the limits come first, the cheapest first if all of them have a price."""
    goal = goals[0] if goals else Goal()
    subject = subject_of(goal, answer.estimates[0])
    figures, places = answer.across(subject, goal.figure), range(len(prices))
    has_limit = any(each.limit is not None for each in goals)
    kept = [meets(goals, each) for each in answer.estimates]
    # The pool as it is costs nothing more.
    costs = [prices[0] or 0, *prices[1:]]
    is_priced = any(price is not None for price in prices)
    by_price = has_limit and is_priced and all(costs[n] is not None for n in places if kept[n])

    def merit(place: int) -> tuple[bool, float, float]:
        figure, cost = figures[place], costs[place] if by_price and kept[place] else 0
        return not kept[place], cost or 0, goal.shortfall(figure.mean) if figure else math.inf

    def is_tied(place: int, best: int) -> bool:
        one, other = figures[best], figures[place]
        is_level = merit(place)[:2] == merit(best)[:2]
        return (
            bool(one and other and verdict_between(goal.figure, one, other) == "same") and is_level
        )

    best, *others = order = sorted(places, key=merit)
    tied = [place for place in others if is_tied(place, best)]
    # Of those that do as well, no change is better than a change, and a cheaper one than a dearer.
    first = min([best, *tied], key=lambda n: (n > 0, math.inf if costs[n] is None else costs[n]))
    order.sort(key=lambda place: place != first)
    tied = [place for place in order[1:] if is_tied(place, first)]
    return Ranking(goal, subject, order, kept if has_limit else None, by_price, tied)
