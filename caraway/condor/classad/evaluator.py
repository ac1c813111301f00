"""Evaluate a ClassAd expression between two ads.

There is no clock here: `time()` is `now`, else the attribute `CurrentTime` of either ad. These
functions raise InputError only if the text that they are given does not parse, and
OverBudgetError only within a Budget.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from caraway.condor.ads.ad import Expression, Value
from caraway.condor.classad.budget import (
    Evaluation,
    OverBudgetError,
    TooCostlyError,
    is_over_budget,
)
from caraway.condor.classad.compiler import CircularError, run
from caraway.condor.classad.dependencies import clauses
from caraway.condor.classad.syntax import Node
from caraway.condor.classad.values import ERROR, ClassAd, Result, Scope, literal, truth
from caraway.errors import InputError

TOO_COSTLY = "an expression that takes too much time or memory to evaluate"

_ORDINARY_STEPS = 10_000
_NO_AD = ClassAd({})

AnyAd = Mapping[str, Any]


class Verdict(NamedTuple):
    # None is undefined, and ERROR is error.
    value: Result
    # The attributes that were asked for and that neither ad has.
    missing: list[str]
    # What a daemon may have evaluated otherwise. With any, the value proves nothing.
    unsettled: list[str]

    @property
    def holds(self) -> bool:
        return truth(self.value) is True


def examine(
    expression: str | Node, my: AnyAd = _NO_AD, target: AnyAd = _NO_AD, now: int | None = None
) -> Verdict:
    evaluation = Evaluation(now, [], [])
    scope = Scope(_class_ad(my), evaluation, {})
    scope.target = Scope(_class_ad(target), evaluation, {}, scope)
    try:
        value = run(expression, scope)
    except CircularError:
        value = ERROR
    except RecursionError:
        value = ERROR
        evaluation.unsettled.append("attributes that are nested too deeply")
    except TooCostlyError:
        value = ERROR
        evaluation.unsettled.append(TOO_COSTLY)
    if is_over_budget():
        raise OverBudgetError
    return Verdict(value, evaluation.missing, evaluation.unsettled)


def evaluate(
    expression: str | Node, my: AnyAd = _NO_AD, target: AnyAd = _NO_AD, now: int | None = None
) -> Value:
    """The value as an ad holds it, with None for undefined and for error."""
    value = examine(expression, my, target, now).value
    if isinstance(value, int | float | str):
        return value
    if value is None or value is ERROR:
        return None
    return Expression(literal(tuple(value) if isinstance(value, tuple) else value))


def try_evaluate(expression: str, my: AnyAd = _NO_AD, now: int | None = None) -> Value:
    """As `evaluate`, with None also for what cannot be parsed or is too costly."""
    try:
        return evaluate(expression, my, now=now)
    except InputError:
        return None


def is_costly(ad: AnyAd) -> bool:
    """Whether an ad's expressions take far more work than is ordinary, even with no target."""
    scope = Scope(ClassAd(ad), Evaluation(0, [], []), {})
    try:
        for value in ad.values():
            with suppress(InputError, CircularError):
                for clause in clauses(value.text) if type(value) is Expression else ():
                    run(clause, scope)
    except (TooCostlyError, RecursionError):
        return True
    return scope.evaluation.steps > _ORDINARY_STEPS


def _class_ad(ad: AnyAd) -> ClassAd:
    if ad is _NO_AD:
        # A shared one would remember every name that it was ever asked for.
        return ClassAd({})
    return ad if isinstance(ad, ClassAd) else ClassAd(ad)
