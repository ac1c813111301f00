"""What a clone tells its user of the machines and jobs that it has."""

import math
from collections import Counter
from collections.abc import Sequence

from caraway.clone.figures import Period
from caraway.clone.reading.jobs import PastJob
from caraway.clone.reading.machines import PastMachines
from caraway.clone.reading.settings import CloneSettings
from caraway.model.machines.slots import machine_name
from caraway.model.records import AD_LIFETIME
from caraway.text.counts import count_of, some_of
from caraway.text.times import format_time
from caraway.twin.startd.machine_shapes import MachineShape


def note_machines(
    settings: CloneSettings,
    machines: PastMachines,
    period: Period,
    jobs: Sequence[PastJob],
    shapes: Sequence[MachineShape],
) -> None:
    start, end = period
    names = {machine_name(slot) for slot in machines.descriptions()}
    cores = sum(shape.machines * shape.cpus for shape in shapes if shape.arrives == 0)
    classes = len({repr(shape.slot_types) for shape in shapes})
    text = f"{count_of(len(names), 'machine')} of {count_of(classes, 'kind')}"
    settings.note("known", "Machines", f"{text}, with {cores:,} cores at the start")
    came = sum(shape.machines for shape in shapes if shape.arrives > 0)
    went = sum(shape.machines for shape in shapes if shape.leaves < math.inf)
    if came or went:
        text = f"{came:,} came and {went:,} went, by {machines.snapshots:,} sets of slot ads"
        settings.note("known", "Machines", text)
    if machines.drained:
        text = "left out for as long as drained and empty, unless that was under 15 minutes"
        settings.note("known", "Machines", f"{some_of(sorted(machines.drained))}: {text}")
    taken = format_time(machines.first.time)
    if machines.snapshots == 1:
        settings.note("assumed", "Machines", f"the same throughout as in the slot ads of {taken}")
    elif machines.first.time > start + AD_LIFETIME:
        settings.note("assumed", "Machines", f"the same before the first slot ads, of {taken}")
    if machines.snapshots > 1:
        settings.note("assumed", "Machines", "each keeps the policy with which it was first seen")
    used = {run.machine for job in jobs for run in job.runs if run.start <= end}
    if unknown := len(used - names - machines.drained - {""}):
        text = f"jobs ran on {count_of(unknown, 'more machine')}, left out for want of slot ads"
        settings.note("assumed", "Machines", text)


def note_jobs(settings: CloneSettings, jobs: Sequence[PastJob], start: int) -> None:
    before = [job for job in jobs if job.submitted < start]
    running = sum(job.as_of(start - 1).running for job in before if job.runs)
    text = f"{running:,} running and {len(before) - running:,} idle at the start"
    settings.note("known", "Jobs", f"{text}, and {len(jobs) - len(before):,} submitted since")
    if unfinished := sum(not job.finished for job in jobs):
        text = "had not finished; their run times are drawn from those of like jobs"
        settings.note("inferred", "Jobs", f"{unfinished:,} {text}")
    if held := sum(bool(job.released) and job.apart != "hold" for job in jobs):
        settings.note("known", "Jobs", f"{held:,} were on hold at first, which is not waiting")
    apart = Counter(job.apart for job in jobs)
    if apart["hold"]:
        text = "were held for an unknown time; they take slots, but count in no wait or turnaround"
        settings.note("assumed", "Jobs", f"{apart['hold']:,} {text}")
    if apart["estimate"]:
        text = "have estimated times, so the back-test leaves them out on both sides"
        settings.note("inferred", "Jobs", f"{apart['estimate']:,} {text}")
    text = "each cluster or workflow comes when it came, and each job runs as long on any machine"
    settings.note("assumed", "Jobs", text)
