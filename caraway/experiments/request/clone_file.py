"""A clone as a scenario file, and back."""

import csv
import io
import math
from collections.abc import Mapping
from typing import Any, cast, get_args

import msgspec

from caraway.clone.anonymising import anonymised, settings_in_force
from caraway.clone.model import Clone, Fact
from caraway.clone.saved import SavedClone, SavedMachines, SavedSlots, SavedSubmitter, SavedWorkflow
from caraway.condor.ads.ad import Ad, Value
from caraway.condor.ads.values import format_value, parse_number, parse_value
from caraway.errors import InputError
from caraway.experiments.request.scenario import Scenario
from caraway.limits import MAX_CORES, MAX_JOBS_IN_ROW, MAX_RUN_DURATION, MAX_TOML_CHARACTERS
from caraway.text.times import format_time
from caraway.text.toml import locate, write_toml
from caraway.twin.spec import InitialAccount
from caraway.twin.startd.machine_shapes import MachineShape, SlotType, shape_of
from caraway.twin.workload import Replay, Submission, Workflow, fields
from caraway.twin.workload.model import Apart

_COLUMNS = (
    *("time", "submitter", "runtime", "count", "cpus", "memory", "request", "removed", "name"),
    *("memory_used", "waited", "ran", "machine"),
    *("held", "deferral", "workflow", "node", "parents", "delay", "apart", "partial", "joined"),
)


def scenario_text(clone: Clone, anonymise: bool = False) -> str:
    """With no more of the pool's config than the twin reads, and nothing of what happened."""
    if anonymise:
        clone = anonymised(clone)
    requests: dict[int, tuple[int, str]] = {}
    workflows: dict[Workflow, int] = {}
    parents: dict[tuple[str, ...], int] = {}
    jobs = io.StringIO()
    writer = csv.DictWriter(jobs, _COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for job in clone.workload.listed:
        if job.attributes and id(job.attributes) not in requests:
            requests[id(job.attributes)] = len(requests), _lines(job.attributes)
        request = requests[id(job.attributes)][0] if job.attributes else None
        own = {
            "request": request,
            "removed": int(job.removed),
            "workflow": job.workflow and workflows.setdefault(job.workflow, len(workflows)),
            "parents": parents.setdefault(job.parents, len(parents)) if job.parents else None,
            **{name: getattr(job, name) or None for name in ("held", "deferral", "delay")},
            **{name: int(getattr(job, name)) or None for name in ("partial", "joined")},
        }
        writer.writerow(job._asdict() | own)
    factors, accounts = dict(clone.setfactors), {s.submitter: s for s in clone.accounts}
    submitters = (
        accounts.get(name, InitialAccount(name)) for name in sorted({*factors, *accounts})
    )
    saved = SavedClone(
        clone.start,
        clone.period,
        jobs.getvalue(),
        tuple(map(_saved_machines, clone.machines)),
        tuple(text for _, text in requests.values()),
        clone.drains,
        tuple(
            SavedSubmitter(name, real, factors.get(name, 0), floor, ceiling, places)
            for name, real, floor, ceiling, places in submitters
        ),
        tuple(SavedWorkflow(w.type, w.max_idle, w.max_jobs, w.age) for w in workflows),
        tuple(map(" ".join, parents)),
    )
    start, end = map(format_time, clone.period)
    document = {
        "title": f"Clone of {clone.pool}",
        "summary": f"Its machines and jobs from {start} to {end}.",
        "duration": clone.duration,
        "pool": "".join(f"{knob} = {value}\n" for knob, value in settings_in_force(clone).items()),
        "clone": msgspec.to_builtins(saved),
    }
    text = write_toml(document)
    if len(text) > MAX_TOML_CHARACTERS:
        message = (
            f"the clone takes {len(text):,} characters, and a scenario {MAX_TOML_CHARACTERS:,}"
        )
        raise InputError(f"{message}; give a shorter period", option="from")
    return text


def saved_clone(scenario: Scenario) -> Clone | None:
    saved = scenario.clone
    if saved is None:
        return None
    where = locate(scenario.source, "clone")
    start, (since, until) = saved.start, saved.period
    try:
        if not start <= since < until <= start + MAX_RUN_DURATION:
            raise InputError("its period must begin at or after its start, and end later")
        machines = tuple(map(_shape, saved.machines))
        if sum(shape.machines * shape.cpus for shape in machines) > MAX_CORES:
            raise InputError(f"a pool may have at most {MAX_CORES:,} cores")
        workload = _workload(saved, scenario.source.name)
    except InputError as error:
        raise InputError(f"{where}: in the clone, {error}") from None
    return Clone(
        scenario.name,
        start,
        (since, until),
        saved.drains,
        scenario.excerpt(scenario.pool),
        (scenario.excerpt(scenario.config),) if scenario.config else (),
        machines,
        tuple(
            InitialAccount(s.name, s.real_priority, s.floor, s.ceiling, s.places)
            for s in saved.submitters
        ),
        tuple((each.name, each.factor) for each in saved.submitters if each.factor),
        workload,
        (Fact("known", "Pool", f"as saved in {scenario.source.name}"),),
    )


def _lines(ad: Mapping[str, Value]) -> str:
    return "".join(f"{name} = {format_value(value)}\n" for name, value in ad.items())


def _ad(lines: str) -> Ad:
    ad: Ad = {}
    for line in filter(str.strip, lines.split("\n")):
        name, _, value = (part.strip() for part in line.partition("="))
        try:
            if not fields.ATTRIBUTE_NAME.fullmatch(name):
                raise ValueError(name)
            ad[name] = parse_value(value)
        except ValueError:
            raise InputError(f"{line[:60]!r} is not of the form Name = value") from None
    return ad


def _saved_machines(shape: MachineShape) -> SavedMachines:
    slots = (
        SavedSlots(
            each.cpus,
            each.memory,
            each.per_machine,
            each.partitionable,
            each.number,
            _lines(each.assets),
            _lines(each.attributes),
        )
        for each in shape.slot_types
    )
    leaves = shape.leaves if shape.leaves < math.inf else None
    return SavedMachines(shape.names, tuple(slots), shape.arrives, leaves)


def _shape(saved: SavedMachines) -> MachineShape:
    types = []
    for each in saved.slots:
        amounts = {n: _whole(n, v, 0, 2**53) for n, v in _ad(each.resources).items()}
        sizes = each.count, each.cpus, each.memory
        types.append(SlotType(each.type, *sizes, each.partitionable, amounts, _ad(each.attributes)))
    leaves = math.inf if saved.leaves is None else saved.leaves
    timed = shape_of(types)._replace(arrives=saved.arrives, leaves=leaves)
    return timed._replace(machines=len(saved.names), names=saved.names)


def _whole(name: str, value: Any, low: int, high: int) -> int:
    return fields.whole(name, value if isinstance(value, int | float) else str(value), low, high)


def _workload(saved: SavedClone, name: str) -> Replay:
    requests = [_ad(text) for text in saved.requests]
    workflows = [
        Workflow(each.type, each.type, str(place), each.max_idle, each.max_jobs, each.age)
        for place, each in enumerate(saved.workflows)
    ]
    parents = [tuple(text.split()) for text in saved.parents]
    listed = []
    try:
        for row in csv.DictReader(io.StringIO(saved.jobs.strip(), newline="")):
            origin = f"{name}: job {row.get('name')}"
            listed.append(_submission(row, requests, workflows, parents, origin))
    except (InputError, csv.Error) as error:
        raise InputError(f"row {len(listed) + 1} of the jobs: {error}") from None
    listed.sort(key=lambda each: (each.time, each.ran is None))
    return Replay(listed)


def _submission(
    row: dict[str, str],
    requests: list[Ad],
    workflows: list[Workflow],
    parent_lists: list[tuple[str, ...]],
    origin: str,
) -> Submission:
    def whole(column: str, low: int = 0, high: int = 2**31 - 1) -> int | None:
        text = row.get(column)
        return _whole(column, _number(column, text), low, high) if text else None

    def seconds(column: str) -> float:
        return fields.seconds(column, _number(column, row.get(column) or "0"))

    workflow = whole("workflow", 0, len(workflows) - 1)
    parents, apart = whole("parents", 0, len(parent_lists) - 1), row.get("apart") or ""
    if apart not in get_args(Apart):
        raise InputError(f"apart is {apart[:60]!r}; give hold, estimate or nothing")
    used, request = row.get("memory_used"), whole("request", 0, len(requests) - 1)
    time = fields.seconds("time", _number("time", row.get("time")))
    waited, ran = whole("waited") or 0, whole("ran")
    if time and (waited or ran is not None):
        raise InputError("a job that had waited or run before the start must have a time of 0")
    return Submission(
        time,
        fields.submitter(row.get("submitter") or ""),
        fields.seconds("runtime", _number("runtime", row.get("runtime"))),
        whole("count", 1, MAX_JOBS_IN_ROW) or 1,
        whole("cpus", 1, fields.MAX_CPUS) or 1,
        whole("memory"),
        {} if request is None else requests[request],
        origin,
        bool(whole("removed", 0, 1)),
        row.get("name") or "",
        _number("memory_used", used) if used else None,
        waited,
        ran,
        row.get("machine") or "",
        seconds("held"),
        seconds("deferral"),
        None if workflow is None else workflows[workflow],
        row.get("node") or "",
        () if parents is None else parent_lists[parents],
        seconds("delay"),
        cast(Apart, apart),
        bool(whole("partial", 0, 1)),
        bool(whole("joined", 0, 1)),
    )


def _number(column: str, text: str | None) -> float:
    value = parse_number((text or "").strip())
    if value is None:
        raise InputError(f"{column} is {(text or '')[:60]!r}; give a number")
    return value
