"""One machine: its slots and their users, its policy, and the jobs that have ended on it."""

from caraway.analysis.jobs.job_figures import outcome
from caraway.analysis.machines.inventory import inventory_of, value_text
from caraway.analysis.machines.totals import total_of
from caraway.model.jobs.job import JobFilter
from caraway.model.machines.attributes import OWN_ATTRIBUTES
from caraway.model.machines.slots import Slot, amount, gpu_model, job_age, slot_submitter
from caraway.state.availability import Unavailable
from caraway.text.counts import count_of
from dashboard.context.view import View
from dashboard.pages.jobs.waiting import job_address
from dashboard.pages.page import Page
from dashboard.widgets import as_of, blocks, readable
from dashboard.widgets.blocks import Part
from dashboard.widgets.findings import local_times
from dashboard.widgets.slot_tables import gib
from dashboard.widgets.tables import Column, Row, table

MAX_JOBS_LISTED = 200

_SLOT_COLUMNS = (
    Column("slot", "Slot", "text"),
    Column("state", "State", "text", "A partitionable slot shows what it has left"),
    Column("submitter", "Submitter", "text"),
    Column("job", "Job", "name"),
    Column("age", "Running for", "duration"),
    Column("cpus", "Has", group="Cores"),
    Column("cpus_used", "Uses", group="Cores"),
    Column("memory", "Has", group="Memory (MiB)"),
    Column("memory_used", "Uses", group="Memory (MiB)"),
)
_GPU_COLUMNS = (Column("gpus", "Has", group="GPUs"), Column("gpus_used", "Uses", group="GPUs"))
_AMOUNTS = {
    "cpus": "Cpus",
    "cpus_used": "CPUsUsage",
    "memory": "Memory",
    "memory_used": "MemoryUsage",
    "gpus": "GPUs",
    "gpus_used": "GPUsAverageUsage",
}
_JOB_COLUMNS = (
    Column("job", "Job", "name"),
    Column("submitter", "Submitter", "text"),
    Column("ended", "Ended", "text"),
    Column("seconds", "Last run", "duration"),
    Column("outcome", "Outcome", "text"),
)
_ATTRIBUTE_COLUMNS = (Column("attribute", "Attribute", "text"), Column("value", "Value", "text"))


def draw_controls(view: View) -> list[Part]:
    pool = view.pool
    back = blocks.link(f"All machines of {pool.label}", view.visit("slots", pool.name))
    return [back, blocks.badge(pool.origin)]


def draw_body(view: View) -> list[Part]:
    name, state = view.params.get("machine", "").strip(), as_of.state_shown(view, "slots")
    if not name:
        return [blocks.notice("Choose a machine in the table on Slots.")]
    time, inventory = (state.time, inventory_of(state)) if state else (None, None)
    if inventory is None or name not in inventory.by_machine:
        absent = f"No slots of {name:.200} are known. {as_of.caption(view, time)}"
        gone = state.gone.get(name) if state else None
        return [
            _unavailable(view, gone) if gone else blocks.notice(absent),
            _ended_jobs(view, name),
        ]
    slots, when = inventory.by_machine[name], as_of.caption(view, inventory.time)
    rows = [_slot_row(view, slot, inventory.time) for slot in slots]
    columns = _SLOT_COLUMNS + (_GPU_COLUMNS if any(row["gpus"] for row in rows) else ())
    return [
        _unavailable(view, inventory.unavailable.get(name)),
        blocks.card(name, [_tiles(slots)], help=". ".join([*_description(slots), when])),
        table("machine-slots", "Slots", columns, rows),
        _ended_jobs(view, name),
        _policy(slots),
        table("machine-attributes", "Attributes", _ATTRIBUTE_COLUMNS, _attribute_rows(slots)),
    ]


def _unavailable(view: View, machine: Unavailable | None) -> Part:
    if machine is None:
        return None
    state = "refusing every job" if machine.state == "refusing" else machine.state
    since = machine.since and view.moment(machine.since)
    told = f"has been {state} since {since}" if since else f"is {state}"
    why = f": {local_times(view, machine.reason)}" if machine.reason else ""
    return blocks.notice(f"{machine.machine} {told}{why}.", "warning")


def _description(slots: list[Slot]) -> list[str]:
    facts = [slots[0].get(name) for name in ("GLIDEIN_Site", "OpSysAndVer", "Arch")]
    told = ", ".join(str(fact) for fact in (*facts, *sorted(set(map(gpu_model, slots)))) if fact)
    return [told] if told else []


def _tiles(slots: list[Slot]) -> Part:
    totals = total_of(slots)
    figures: dict[str, str | float | None] = {
        "Cores": totals.cpus.total,
        "Claimed cores": totals.cpus.claimed,
        "Cores in use": totals.cpus.used,
        "Memory (GiB)": gib(totals.memory.total),
        "Claimed (GiB)": gib(totals.memory.claimed),
        "In use (GiB)": gib(totals.memory.used),
    }
    if totals.gpus.total:
        figures |= {"GPUs": totals.gpus.total, "Claimed GPUs": totals.gpus.claimed}
    if (ended := amount(slots[0], "RecentJobBusyTimeCount")) is not None:
        figures["Jobs lately ended"] = ended
        figures["Their mean length"] = readable.duration(amount(slots[0], "RecentJobBusyTimeAvg"))
    return blocks.tiles(figures.items())


def _slot_row(view: View, slot: Slot, time: int) -> Row:
    job, schedd = str(slot.get("JobId", "")), str(slot.get("RemoteScheddName", ""))
    is_parent = slot["SlotType"] == "Partitionable"
    doing = "partitionable" if is_parent else str(slot.get("Activity", "")).lower()
    return {
        "id": slot["Name"],
        "slot": str(slot["Name"]).rpartition("@")[0] or slot["Name"],
        "state": f"{slot.get('State', 'Unknown')}, {doing}".removesuffix(", "),
        "submitter": slot_submitter(slot),
        "job": job,
        "href": job_address(view, job, schedd) if job else None,
        "age": job_age(slot, time),
        **{key: amount(slot, attribute) for key, attribute in _AMOUNTS.items()},
    }


def _ended_jobs(view: View, machine: str) -> Part:
    """Up to the range's end however long ago, since a machine may end no job for days."""
    end = view.range[1] if view.params.get("to") else None
    where = JobFilter(end=end, machine=machine, finished=True)
    read = view.history.jobs(
        view.pool.name, where, newest_first=True, limit=MAX_JOBS_LISTED, with_ads=False
    )
    jobs = [job.record for job in read]
    if not jobs:
        return None
    rows = [
        {
            "id": str(job.id),
            "job": job.name,
            "href": job_address(view, job.name, job.id.schedd, job.id.submitted),
            "submitter": job.submitter,
            "ended": view.moment(job.ended or job.as_of),
            "seconds": job.runs[-1].seconds,
            "outcome": outcome(job),
        }
        for job in jobs
    ]
    failed = sum(job.failed for job in jobs)
    summary = f"{failed:,} of the last {count_of(len(jobs), 'job')} failed"
    return table("machine-jobs", "Jobs that ended here", _JOB_COLUMNS, rows, summary)


def _policy(slots: list[Slot]) -> Part:
    lines = dict.fromkeys(
        f"{name.upper()} = {value_text(slot[name])}"
        for name in ("Start", "Rank")
        for slot in slots
        if name in slot
    )
    return blocks.card("Policy", [blocks.config_lines("\n".join(lines))]) if lines else None


def _attribute_rows(slots: list[Slot]) -> list[Row]:
    """A value that differs among the slots is listed with its others."""
    values: dict[str, dict[str, None]] = {}
    for slot in slots:
        for name in slot.keys() - OWN_ATTRIBUTES:
            values.setdefault(name, {})[value_text(slot[name])] = None
    names = sorted(values, key=str.lower)
    return [{"attribute": name, "value": "; ".join(values[name])} for name in names]


PAGE = Page("slots/machine", "Slots", draw_body, draw_controls, refresh_seconds=10)
