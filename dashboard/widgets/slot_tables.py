"""Tables of a pool's machines: by an attribute, by submitter, their GPUs and the limits in use."""

from caraway.analysis.machines.gpus import IDLE_SECONDS, IDLE_USAGE
from caraway.analysis.machines.inventory import Inventory
from caraway.analysis.machines.totals import ResourceUse, SlotTotals
from caraway.state import PoolState
from caraway.store.users import SOMEBODY
from dashboard.context.view import View
from dashboard.widgets import as_of, readable
from dashboard.widgets.blocks import Part
from dashboard.widgets.tables import Column, Row, table

MAX_GROUPS_LISTED = 1000
MAX_VALUE_SHOWN = 200

_MEASURED = "Of the claimed slots that report their use"
_CORES = (
    Column("claimed_cpus", "Claimed", group="Cores"),
    Column("cpu_share", "Used", "percent", _MEASURED, "Cores"),
)
_MEMORY = (
    Column("claimed_memory", "Claimed", group="Memory (GiB)"),
    Column("memory_share", "Used", "percent", _MEASURED, "Memory (GiB)"),
)
_GPUS = (
    Column("model", "Model", "text"),
    Column("total", "GPUs"),
    Column("claimed", "Claimed"),
    Column("busy", "Busy", help="The average use of each claimed GPU, added up"),
    Column(
        "idle",
        "Claimed and idle",
        help=f"Used under {IDLE_USAGE:.0%} by a job that has run {IDLE_SECONDS // 60} minutes",
    ),
    Column("stranded", "Stranded", help="Unclaimed, with no core or memory left beside them"),
)
_LIMITS = (
    Column("name", "Limit", "text"),
    Column("used", "In use"),
    Column("cap", "Cap", help="From the negotiator's config, where that can be read"),
    Column("share", "Share of cap", "percent"),
    Column("state", "State", "text"),
    Column("waiting", "Idle jobs that ask"),
)


def gib(mib: float | None) -> float | None:
    return None if mib is None else mib / 1024


def grouped_table(inventory: Inventory, attribute: str, when: str) -> Part:
    groups = sorted(inventory.by_attribute(attribute).items(), key=lambda g: -g[1].cpus.total)
    rows = [
        {"id": str(place), "value": value[:MAX_VALUE_SHOWN] or "(not set)", **_figures(totals)}
        for place, (value, totals) in enumerate(groups[:MAX_GROUPS_LISTED])
    ]
    if len(groups) > len(rows):
        when += f". The largest {len(rows):,} of {len(groups):,} values"
    columns = [
        Column("value", attribute, "text"),
        Column("machines", "Machines"),
        *(Column("cpus", "All", group="Cores"), *_CORES),
        *(Column("memory", "All", group="Memory (GiB)"), *_MEMORY),
    ]
    if inventory.gpus:
        columns += [Column("gpus", "All", group="GPUs")]
        columns += [Column("claimed_gpus", "Claimed", group="GPUs")]
    return table("slot-groups", f"Slots by {attribute}", columns, rows, when.lstrip(". "))


def claims_table(view: View, inventory: Inventory, when: str) -> Part:
    """Those who leave the most memory unused come first."""
    claims = sorted(inventory.by_submitter.items(), key=lambda each: -(each[1].memory.unused or 0))
    if not claims:
        return None
    jobs_of = view.visits("jobs", view.pool.name, "submitter")
    rows = [
        {
            "submitter": name or "(not stated)",
            "href": jobs_of(name) if name not in ("", SOMEBODY) else None,
            **_figures(totals),
        }
        for name, totals in claims
    ]
    memory = ResourceUse()
    for _, each in claims:
        memory.claimed += each.memory.claimed
        memory.measured += each.memory.measured
        memory.measured_use += each.memory.measured_use
    if memory.measured:
        claimed = f"{readable.number(gib(memory.claimed))} GiB that they claim"
        if memory.measured < memory.claimed:
            measured = readable.number(gib(memory.measured))
            claimed = f"{measured} GiB whose use they report, out of the {claimed}"
        when += f". Jobs use {readable.percent(memory.share_used)} of the {claimed}"
    columns = [
        Column("submitter", "Submitter", "name"),
        Column("claims", "Slots"),
        *(*_CORES, *_MEMORY),
        Column("unused_memory", "Unused", help=_MEASURED, group="Memory (GiB)"),
        *([Column("claimed_gpus", "GPUs")] if inventory.gpus else []),
    ]
    return table("claims", "Claimed against used", columns, rows, when.lstrip(". "))


def gpu_table(inventory: Inventory, when: str) -> Part:
    rows = [use._asdict() | {"model": use.model or "(not stated)"} for use in inventory.gpus]
    return table("gpus", "GPUs", _GPUS, rows, when) if rows else None


def limit_table(view: View, pool: PoolState) -> Part:
    if not pool.is_polled and not view.params.get("to"):
        # An imported queue may be newer than any sample, and so than the range.
        pool = PoolState(pool.history, pool.pool).as_of("slots")
    rows = []
    for use in pool.limits.values():
        state = "Reached" if use.is_reached else "" if use.cap is None else "Has room"
        share = use.used / use.cap if use.cap else None
        waiting = use.waiting if pool.queues.queues else None
        rows.append(use._asdict() | {"share": share, "state": state, "waiting": waiting})
    when = as_of.caption(view, pool.queue_machines.time if pool.queue_machines else None)
    return table("limits", "Concurrency limits", _LIMITS, rows, when) if rows else None


def _figures(totals: SlotTotals) -> Row:
    return {
        "machines": len(totals.machines),
        "claims": totals.claims,
        "cpus": totals.cpus.total,
        "claimed_cpus": totals.cpus.claimed,
        "cpu_share": totals.cpus.share_used,
        "memory": gib(totals.memory.total),
        "claimed_memory": gib(totals.memory.claimed),
        "memory_share": totals.memory.share_used,
        "unused_memory": gib(totals.memory.unused),
        "gpus": totals.gpus.total,
        "claimed_gpus": totals.gpus.claimed,
    }
