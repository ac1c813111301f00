"""Make a clone of a stored pool for a period."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from caraway.analysis.jobs.coverage import NO_JOB_RECORDS, expiry_notes, gap_notes
from caraway.analysis.series.lookup import find_pool
from caraway.clone.cost import affordable_start
from caraway.clone.figures import JobRow, JobTimeline, Period, timeline_of
from caraway.clone.model import PERIOD, SETTINGS, Clone
from caraway.clone.reading import costs
from caraway.clone.reading.accounts import PastAccounts
from caraway.clone.reading.daemon_config import sampled_config
from caraway.clone.reading.facts import note_jobs, note_machines
from caraway.clone.reading.gpus import with_suitable_gpus
from caraway.clone.reading.job_attributes import CarriedAttributes
from caraway.clone.reading.jobs import PastJob, in_period, read_past_jobs
from caraway.clone.reading.machines import PastMachines, machine_shapes, read_past_machines
from caraway.clone.reading.queued import read_queued
from caraway.clone.reading.settings import (
    CloneSettings,
    infer_cycle_timing,
    infer_schedd_interval,
    infer_statistics,
    read_cycles,
)
from caraway.clone.reading.workflows import placed_in_workflows
from caraway.clone.workload import RunTimes, WorkloadRules, ready_time, workload_of
from caraway.condor.config import read_config
from caraway.errors import InputError
from caraway.limits import MAX_CLONED_PERIOD, MAX_REPLAY_COST, USUAL_REPLAY_COST
from caraway.model.history import History
from caraway.model.machines.limits import cap_knobs
from caraway.model.machines.slots import amount
from caraway.model.records import AD_LIFETIME, PoolInfo
from caraway.model.samples import Samples
from caraway.state import PoolState
from caraway.text.source import Source
from caraway.text.times import format_time, rounded_duration
from caraway.twin.startd.machine_shapes import MachineShape

DEFAULT_PERIOD = 7 * 86400

NO_SLOT_ADS = "has no slot ads; import the output of condor_status -l, or sample the pool"

_KNOBS_THAT_MATTER = (
    *("NEGOTIATOR_INTERVAL", "NEGOTIATOR_CYCLE_DELAY", "CLAIM_WORKLIFE", "PRIORITY_HALFLIFE"),
    "PREEMPTION_REQUIREMENTS",
)
_EVICTING = ("PREEMPTION_REQUIREMENTS", "PREEMPT", "RANK", "DEFRAG_DRAINING_MACHINES_PER_HOUR")
_MOST_SCHEDDS = 1000
# Every schedd that answers is read within this many seconds.
_ROUND_OF_QUEUES = 600


class CloneInputs(NamedTuple):
    """What is stored of a pool for a period, apart from its daemons' samples."""

    pool: str
    period: Period
    drains: bool
    jobs: list[PastJob]
    machines: PastMachines
    # In lower case, the attributes that jobs and configs read.
    names: frozenset[str]
    facts: CloneSettings


def missing_for_clone(history: History, pool: str) -> str | None:
    """Why no period of this pool can be cloned, if that is so."""
    if history.job_span(pool) is None:
        return f"pool {pool} {NO_JOB_RECORDS}"
    return None if history.machine_times(pool) else f"pool {pool} {NO_SLOT_ADS}"


def last_whole_reading(state: PoolState) -> int | None:
    """When a sampled pool's queues were last read. Of later jobs, only finished ones were known.

    None for an import, and where the queues were not being read.
    """
    if not state.is_polled or not (current := state.queues).queues:
        return None
    return min(each.time for each in current.queues if current.read - each.time <= _ROUND_OF_QUEUES)


def clone_pool(
    history: History,
    pool: str,
    start: int | None = None,
    end: int | None = None,
    configs: Sequence[Source] = (),
    mentioned: str = "",
    progress: Callable[[float], None] = lambda done: None,
) -> Clone:
    """By default, for the last week that has jobs. `configs` are the pool's own.

    Jobs and slots keep the attributes that matching reads, and any that `mentioned` names.
    """
    inputs = read_clone_inputs(history, pool, start, end, configs, mentioned, progress)
    return build_clone(history, inputs, configs)[0]


def read_clone_inputs(
    history: History,
    pool: str,
    start: int | None,
    end: int | None,
    configs: Sequence[Source],
    mentioned: str = "",
    progress: Callable[[float], None] = lambda done: None,
    most_cost: float = MAX_REPLAY_COST,
) -> CloneInputs:
    """The period is shortened if a replay would take more CPU seconds than `most_cost`."""
    own = _own_lines(find_pool(history, pool))
    if missing := missing_for_clone(history, pool):
        raise InputError(missing, option="pool")
    first_end, last_end = history.job_span(pool) or (0, 0)
    newest = PoolState(history, pool).jobs_time
    # An end that is a little past the data is kept, so that figures are for what was asked.
    until = newest if end is None or end > newest + AD_LIFETIME else end
    # A sampled pool is read as it was known then, so that more samples change no answer.
    last, queues = PoolState(history, pool, end), None
    if reading := last_whole_reading(last):
        queues = {queue.schedd: queue.time for queue in last.queues.queues}
        until, newest = reading, last.queues.read
    else:
        last = PoolState(history, pool).as_of_queues()
    since = until - DEFAULT_PERIOD if start is None else start
    since = max(since, history.jobs_expired_until(pool) or since)
    if until - max(since, first_end) > MAX_CLONED_PERIOD:
        message = f"a clone covers at most {MAX_CLONED_PERIOD // 86400} days; give a shorter period"
        raise InputError(message, option="from")
    known = max(since, first_end)
    most_cost = USUAL_REPLAY_COST if start is None else most_cost
    affordable, cost = affordable_start(history, pool, (known, until), most_cost)
    since = affordable if affordable > known else since
    machines = read_past_machines(history, pool, since, until)
    if machines is None:
        raise InputError(f"pool {pool} {NO_SLOT_ADS}", option="pool")

    files = [Source(SETTINGS, own), *configs]
    sampled = sampled_config(PoolState(history, pool, until), read_config(files), since)
    facts = CloneSettings(given := read_config([*files, sampled.lines]), own, sampled)
    text = " ".join([mentioned, *(each.text for each in given.macros if not each.by_template)])
    words = frozenset(re.findall(r"[a-z_]\w*", text.lower()))
    carried = CarriedAttributes(machines.names_read() | words)
    stored = read_past_jobs(history, pool, (since, until), newest, carried, progress, queues)
    queued = read_queued(last, newest, stored, carried)
    if since < first_end:
        whole = stored.whole_since(first_end, queued)
        if since < whole - (0 if start is None else AD_LIFETIME):
            since = whole
            machines = read_past_machines(history, pool, since, until) or machines
    jobs = sorted(in_period([*stored.jobs, *queued], since, until), key=lambda job: job[:4])
    if since >= until or not any(job.finished for job in jobs):
        stored_range = f"from {format_time(first_end)} to {format_time(last_end)}"
        raise InputError(
            f"pool {pool} has no finished job in this period, to tell how long jobs run; its "
            f"jobs ended {stored_range}. Give another period, or import more of condor_history",
            option="from",
        )
    drains = end is None and until >= max(newest, last_end) and all(job.finished for job in jobs)
    if drains:
        until = max(since + 1, *(job.runs[-1].end for job in jobs))
        stored.dagmen.update({k: v._replace(ended=until) for k, v in stored.dagmen.items()})

    if affordable > known:
        whole_text = (
            f"all {rounded_duration(until - known)} would take about {rounded_duration(cost)}"
        )
        facts.note(
            "known",
            PERIOD,
            f"only the last {rounded_duration(until - since)}; to replay {whole_text}",
        )
    for reason, count in stored.dropped.items():
        facts.note("known", "Jobs", f"{count:,} that {reason} are left out")
    if estimated := len(in_period(queued, since, until)):
        text = "are known only from the last queue; where it is long, cluster numbers date them"
        facts.note("inferred", "Jobs", f"{estimated:,} {text}")
    ever = max(history.queue_times(pool), default=None)
    read = min((queue.time for queue in last.queues.queues), default=ever)
    if read is None:
        text = "none was still queued when the history was saved, as no queue is stored"
        facts.note("assumed", "Jobs", text)
    elif read < until:
        text = f"all that came after the last queue, of {format_time(read)}, have finished"
        facts.note("assumed", "Jobs", text)
    if carried.lacking:
        names = ", ".join(sorted(carried.lacking))
        facts.note("assumed", "Jobs", f"Requirements are met where they read the unstored {names}")
    if carried.guessed:
        text = "that were running take the site's attributes from other jobs"
        facts.note("inferred", "Jobs", f"{carried.guessed:,} {text}")
    if carried.costly:
        facts.note("assumed", "Jobs", "Requirements are met where they are too costly to evaluate")
    jobs, machines, kinds = with_suitable_gpus(jobs, machines)
    if kinds:
        text = (
            "a job gets only GPUs that meet its RequireGPUs, and others leave it those if they can"
        )
        facts.note("assumed", "Jobs", text)
    jobs = placed_in_workflows(jobs, stored.dagmen, (since, until), facts)
    for note in (*gap_notes(history, pool, since, until), *expiry_notes(history, pool, start)):
        facts.note("known", "Jobs", note)
    read_names = carried.names_read() | words
    return CloneInputs(pool, (since, until), drains, jobs, machines, read_names, facts)


def build_clone(
    history: History, inputs: CloneInputs, configs: Sequence[Source], at: int | None = None
) -> tuple[Clone, WorkloadRules]:
    """With `at`, the settings are still the period's, but the pool is as it stood then."""
    pool, period, jobs, machines = inputs.pool, inputs.period, inputs.jobs, inputs.machines
    settings = CloneSettings(inputs.facts.given, inputs.facts.stored, inputs.facts.sampled)
    settings.values |= inputs.facts.values
    submitters = {job.submitter for job in jobs}
    if settings.stored:
        settings.note("known", "Settings", "the config lines stored with this simulated pool")
    if configs:
        settings.note("known", "Settings", f"from {', '.join(each.name for each in configs)}")
    cycles = read_cycles(history, pool, period)
    accounts = PastAccounts(history, pool, period, submitters)
    infer_cycle_timing(settings, cycles, np.array([job.submitted for job in jobs], float))
    infer_schedd_interval(settings, history, pool, period)
    infer_statistics(settings, history, pool, period)
    accounts.infer_half_life(settings)
    accounts.infer_groups(settings)
    setfactors = accounts.setfactors(settings, configs)
    for limit, cap in machines.caps.items():
        settings.set(cap_knobs(limit)[0], f"{cap:g}", "known", "from the negotiator")
    costs.fit_cycle_costs(settings, cycles)
    costs.fit_schedd_costs(settings, history, pool, period, jobs)
    costs.fit_job_overhead(settings, jobs)
    costs.fit_claim_time(settings, jobs)
    settings.note_defaults(_KNOBS_THAT_MATTER)
    domains = Counter(job.submitter.partition("@")[2] for job in jobs)
    if re.fullmatch(r"[\w.-]+", domain := domains.most_common(1)[0][0], re.ASCII):
        settings.set("UID_DOMAIN", domain)
    schedds = sorted({job.schedd for job in jobs})
    settings.set("SIM_SCHEDDS", min(len(schedds), _MOST_SCHEDDS))
    # They decide the order in which the negotiator serves equal submitters.
    if all(re.fullmatch(r"[\w.@-]+", name, re.ASCII) for name in schedds):
        settings.set("SIM_SCHEDD_NAMES", ", ".join(schedds[:_MOST_SCHEDDS]))
    settings.set("SIM_JITTER", "true")

    if at is not None:
        period = at, at + 1
        inputs = inputs._replace(period=period, jobs=in_period(jobs, *period))
        accounts = PastAccounts(history, pool, (at - 1, at - 1), submitters)
    origin = _last_cycle(settings, cycles, inputs)
    least_disk = machines.least_disk_per_core()
    counts_disk = any(job.disk > least_disk * job.cpus for job in jobs)
    shapes = machine_shapes(machines, origin, inputs.names, counts_disk)
    numbers = {name: n for n, name in enumerate(schedds, 1)} if len(schedds) > 1 else {}
    overhead = settings.number("SIM_JOB_OVERHEAD")
    interval = int(settings.number("SCHEDD_INTERVAL"))
    rules = WorkloadRules(overhead, _evicts(settings, shapes), counts_disk, numbers, interval)
    initial_accounts = accounts.initial_accounts(settings)
    note_machines(settings, inputs.machines, period, inputs.jobs, shapes)
    note_jobs(settings, inputs.jobs, period[0])
    # A pool without a domain in its names gets the twin's, and the two sides must agree.
    domain = settings.config(configs).text("UID_DOMAIN") or "example.org"
    facts = [*settings.sampled.facts, *settings.facts, *inputs.facts.facts]
    clone = Clone(
        pool,
        origin,
        period,
        inputs.drains,
        Source(SETTINGS, settings.text()),
        tuple(configs),
        shapes,
        initial_accounts,
        setfactors,
        workload_of(inputs.jobs, origin, period[0], rules, RunTimes(jobs)),
        tuple(sorted(facts, key=lambda fact: "kia".index(fact.basis[0]))),
        _observed(inputs, shapes, origin, domain, rules),
        settings.sampled.lines,
    )
    return clone, rules


def _own_lines(pool: PoolInfo) -> str:
    """A simulated pool's config is stored with it, but not the macros that it may use."""
    try:
        read_config([Source(SETTINGS, pool.config_lines)])
    except InputError:
        return ""
    # Its jobs' run times already show which of them a black hole took.
    return re.sub(r"(?im)^SIM_BLACK_HOLE\s*=.*\n?", "", pool.config_lines)


def _last_cycle(settings: CloneSettings, cycles: Samples, inputs: CloneInputs) -> int:
    """When the negotiator last ran before the period, so that the twin's cycles keep in step."""
    start = inputs.period[0]
    delay = int(settings.number("NEGOTIATOR_CYCLE_DELAY"))
    interval = max(int(settings.number("NEGOTIATOR_INTERVAL")), delay, 1)
    seen = cycles.until(start - 1).times
    if len(seen):
        return start - 1 - (start - 1 - int(seen[-1])) % interval
    # In a new pool, the cycles have been counting since its first slot came up.
    slots = list(inputs.machines.descriptions())
    since = min(amount(slot, "EnteredCurrentState") or 0 for slot in slots)
    if 0 < start - since <= AD_LIFETIME and all(slot.get("State") == "Unclaimed" for slot in slots):
        return start - 1 - (start - 1 - int(since)) % interval
    return start - max(min(delay, AD_LIFETIME), 1)


def _evicts(settings: CloneSettings, shapes: Sequence[MachineShape]) -> bool:
    texts = (
        settings.given.text(knob, "NEGOTIATOR") for knob in filter(settings.is_given, _EVICTING)
    )
    return any(str(text).lower() not in ("false", "0") for text in texts) or any(
        shape.leaves < math.inf or any(kind.attributes.get("Rank") for kind in shape.slot_types)
        for shape in shapes
    )


def _observed(
    inputs: CloneInputs,
    shapes: Sequence[MachineShape],
    origin: int,
    domain: str,
    rules: WorkloadRules,
) -> JobTimeline:
    names = {n: n if "@" in n else f"{n}@{domain}" for n in {job.submitter for job in inputs.jobs}}
    jobs, runs = [], []
    for job in inputs.jobs:
        name, first = names[job.submitter], job.runs[0].start if job.runs else math.inf
        started = first if job.runs else math.nan
        place = job.place
        row = JobRow(
            name,
            job.cpus,
            ready_time(job, rules),
            started,
            first,
            batch=place.workflow if place else job[:3],
            began=place.submitted if place else job.submitted,
            ended=job.ended,
            apart=job.apart,
            partial=place.is_partial if place else job.partial,
        )
        jobs += [row] * job.hosts
        for run in job.runs:
            end = math.inf if job.running and run is job.runs[-1] else run.end
            runs += [(name, job.cpus, run.start, end)] * job.hosts
    guessed = (run.start for job in inputs.jobs for run in job.runs if run.is_guess)
    timeline = timeline_of(inputs.period, jobs, runs, shapes, origin)
    return timeline._replace(runs_known_until=min(guessed, default=math.inf))
