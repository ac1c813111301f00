"""The machines on Slots: who takes no job, the map of the pool, and the table of them all."""

import re
from functools import cached_property

from caraway.analysis.machines.inventory import Inventory
from caraway.analysis.machines.states import MachineRow
from caraway.model.usage.table import Usage
from caraway.state import PoolState
from caraway.state.readings import DAY
from caraway.text.counts import count_of
from dashboard.charts import charts
from dashboard.context.view import View
from dashboard.pages.slots.machine_map import COLOURINGS, STATE_NAMES, machine_map
from dashboard.widgets import as_of, blocks, controls
from dashboard.widgets.blocks import Part
from dashboard.widgets.findings import local_times
from dashboard.widgets.tables import Column, Row, table

_COLUMNS = (
    Column("machine", "Machine", "name"),
    Column("state", "State", "text", "Every state that one of its slots is in"),
    Column("slots", "Slots"),
    Column("cpus", "Cores"),
    Column("claimed_cpus", "Claimed cores"),
    Column("free_cpus", "Free cores", help="Unclaimed, awake, and open to some job"),
    Column(
        "stranded_cpus", "Stranded cores", help="Free, but with less memory left than the floor"
    ),
    Column("other_cpus", "Other cores", help="Neither claimed nor free: see the state"),
    Column("memory", "Memory (MiB)"),
    Column("free_memory", "Free memory (MiB)"),
    Column("gpus", "GPUs"),
)
_FAILURE_COLUMNS = (Column("jobs", "Jobs run"), Column("failed", "Jobs failed"))
_UNAVAILABLE_COLUMNS = (
    Column("machine", "Machine", "name"),
    Column("state", "State", "text", "Unusable: it refuses every job, as an unhealthy one does"),
    Column("since", "Since", "text", "Empty where no ad says"),
    Column("reason", "Why", "text"),
)


class MachineCards:
    """Each card shows the machines that have every word of the search in their name or state."""

    def __init__(
        self, view: View, state: PoolState, inventory: Inventory, machines: list[MachineRow]
    ) -> None:
        self._view, self._state, self._machines = view, state, machines
        self._when = as_of.caption(view, inventory.time)
        self._page = view.visit("slots/machine", view.pool.name)
        self._href = view.visits("slots/machine", view.pool.name, "machine")
        self._unavailable = inventory.unavailable | state.lost
        # Usage by machine is summed by the day in UTC, and a part of a day is slow to work out.
        self._days = (state.time // DAY - 1) * DAY, (state.time // DAY + 1) * DAY

    def summary(self) -> str:
        states = [each.state for each in self._unavailable.values()]
        counts = [
            f"{states.count(s):,} {name.lower()}" for s, name in STATE_NAMES.items() if s in states
        ]
        known = len(self._machines) + states.count("gone")
        if not counts:
            return "No machine is drained, offline or refusing jobs"
        verb = "takes" if len(states) == 1 else "take"
        return (
            f"{len(states):,} of {count_of(known, 'machine')} {verb} no jobs: {', '.join(counts)}"
        )

    def map(self) -> Part:
        view, palette = self._view, charts.palette_of(self._view)
        offered = [each for each in COLOURINGS if each != "failures" or self._usage]
        chosen = view.params.get("colour", "") if view.params.get("colour") in offered else "state"
        links = [
            (COLOURINGS[each], view.href({"colour": each}), each == chosen) for each in offered
        ]
        cells = machine_map(self._rows, chosen, palette, self._page)
        content = (
            cells if self._rows else [blocks.notice("No machine has that in its name or state.")]
        )
        help = self._help(chosen == "failures", "A cell for each machine")
        return blocks.card(
            "Map of the pool", content, [controls.segments("Colour by", links)], help
        )

    def unavailable(self) -> Part:
        rows = [
            {
                "machine": each.machine,
                "href": row["href"],
                "state": STATE_NAMES[each.state],
                "since": each.since and self._view.moment(each.since),
                "reason": local_times(self._view, each.reason),
            }
            for row in self._rows
            if (each := self._unavailable.get(row["machine"]))
        ]
        title = "Machines that take no jobs"
        return table("unavailable", title, _UNAVAILABLE_COLUMNS, rows, self._when) if rows else None

    def listing(self) -> Part:
        columns = (*_COLUMNS[:2], *(_FAILURE_COLUMNS if self._usage else ()), *_COLUMNS[2:])
        rows = [row for row in self._rows if "cpus" in row]
        return table("machines", "Machines", columns, rows, self._help(bool(self._usage)))

    def _help(self, has_jobs: bool, *sentences: str) -> str:
        of_jobs = "Jobs are those of the day shown and the one before, in UTC"
        return ". ".join(filter(None, [*sentences, self._when, of_jobs * has_jobs]))

    @cached_property
    def _usage(self) -> dict[str, Usage]:
        return self._state.history.usage(self._state.pool, "machine", *self._days).totals()

    @cached_property
    def _rows(self) -> list[Row]:
        words = self._view.params.get("find", "").casefold().split()
        gone: list[Row] = [{"machine": name, "state": ""} for name in self._state.lost]
        rows = map(self._row, sorted([*self._machines, *gone], key=_natural_order))
        return [
            row
            for row in rows
            for text in [f"{row['machine']} {row['state']} {row['unavailable']}".casefold()]
            if all(word in text for word in words)
        ]

    def _row(self, machine: Row) -> Row:
        name = machine["machine"]
        unavailable, usage = self._unavailable.get(name), self._usage.get(name)
        return {
            **machine,
            "href": self._href(name),
            "unavailable": STATE_NAMES[unavailable.state] if unavailable else "",
            "jobs": usage.jobs if usage else 0,
            "failed": usage.failed if usage else 0,
        }


def _natural_order(row: Row) -> str:
    """So that node2 comes before node10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(10), row["machine"])
