"""What a built-in function declares, and how it is called."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from caraway.condor.classad.budget import Evaluation
from caraway.condor.classad.values import ERROR, MAX_VALUE_LENGTH, Fault, Result, length

_STEPS_OF_A_CALL = 20


class Function(NamedTuple):
    call: Callable[..., Any]
    # An argument with one of these values is the result. The first listed wins.
    passes_on: tuple[Fault | None, ...] = ()
    # What a daemon knows, and Caraway does not, that may change the result.
    depends_on: str = ""

    def takes(self, count: int) -> bool:
        try:
            inspect.signature(self.call).bind(*range(count))
        except TypeError:
            return False
        return True

    def apply(self, arguments: Sequence[Result], evaluation: Evaluation) -> Result:
        """Wrong arguments give error, as in HTCondor."""
        for value in self.passes_on:
            if value in arguments:
                return value
        try:
            result: Result = self.call(*arguments)
        except (TypeError, ValueError, LookupError, ArithmeticError, OSError):
            result = ERROR
        size = length(result)
        evaluation.spend(_STEPS_OF_A_CALL + (size + sum(map(length, arguments))) // 10)
        return ERROR if size > MAX_VALUE_LENGTH else result


def strict(call: Callable[..., Any]) -> Function:
    return Function(call, (ERROR, None))


def undefined_first(call: Callable[..., Any]) -> Function:
    return Function(call, (None, ERROR))
