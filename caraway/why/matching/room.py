"""What is left of the free slots, as a cycle gives them to jobs."""

import re
from contextlib import suppress
from math import ceil

import numpy as np
from numpy.typing import NDArray

from caraway.condor.ads.ad import Ad, Expression
from caraway.condor.classad import Budget, OverBudgetError, examine
from caraway.why.matching.fit import Fit, Fitter

# By the stock MODIFY_REQUEST_EXPR_*, a startd rounds these requests up where it has the room.
_QUANTA = {"cpus": 1, "memory": 128, "disk": 1024}
_SECONDS_PER_JOB = 0.001


class Room:
    """Rows are those of the fitter's table. Amounts are by a resource's lower-case name."""

    def __init__(self, fitter: Fitter) -> None:
        self._fitter, self._table = fitter, fitter.table
        self._left: dict[str, NDArray[np.float64]] = {}
        # Of each slot that has been carved: how its ad has changed.
        self._changes: dict[int, Ad] = {}
        self._is_divisible = self._table.flags(self._table.divisible)
        self.is_open = np.ones(self._table.size, np.bool_)

    def left(self, resource: str) -> NDArray[np.float64]:
        """A slot that does not say how much it has has one core, and enough of the rest."""
        if resource not in self._left:
            unstated = 1 if resource == "cpus" else np.inf
            self._left[resource] = np.nan_to_num(self._table.numbers(resource), nan=unstated)
        return self._left[resource]

    def large_enough(self, needs: dict[str, float]) -> NDArray[np.bool_]:
        flags = self.is_open.copy()
        for resource, amount in needs.items():
            flags &= self.left(resource) >= amount
        return flags

    def accepts(self, row: int, fit: Fit, needs: dict[str, float], budget: Budget) -> bool:
        """For a job that the slot suited before anything was carved from it."""
        if not self.is_open[row] or any(self.left(r)[row] < need for r, need in needs.items()):
            return False
        if row not in self._changes or not self._fitter.minds_carving(fit):
            return True
        budget.seconds += _SECONDS_PER_JOB
        with suppress(OverBudgetError), budget:
            return self._fitter.still_fits(fit, row, self._changes[row])
        return False

    def take(self, row: int, fit: Fit | None, needs: dict[str, float]) -> float:
        """Gives a job its part of a slot. Returns the cores that it holds."""
        cores = self.left("cpus")
        before = float(cores[row])
        if not self._is_divisible[row]:
            self.is_open[row] = False
            return before
        changes = self._changes.setdefault(row, {})
        for resource, amount in needs.items():
            left, quantum = self.left(resource), _QUANTA.get(resource, 1)
            rounded = ceil(amount / quantum) * quantum
            left[row] -= rounded if rounded <= left[row] else amount
            changes[resource] = float(left[row])
        if fit and "gpus" in needs:
            changes["availablegpus"] = self._gpus_left(row, fit, ceil(needs["gpus"]))
        self.is_open[row] = cores[row] > 0
        return before - float(cores[row])

    def _gpus_left(self, row: int, fit: Fit, count: int) -> Expression:
        slot = self._table.ad(row, self._changes[row])
        listed = slot["availablegpus"]
        names = re.findall(r"\w+", listed.text) if isinstance(listed, Expression) else []

        def suits(name: str) -> bool:
            test = f"countMatches(MY.RequireGPUs, {{ TARGET.{name} }})"
            return examine(test, fit.job.class_ad, slot).holds

        return Expression(f"{{ {','.join(sorted(names, key=lambda n: not suits(n))[count:])} }}")


def needs_of(fit: Fit) -> dict[str, float]:
    return {"cpus": 1} | {request.resource.lower(): request.amount for request in fit.requests}
