"""What happened to one job, in order: its runs and how each ended, its holds, its removal."""

from collections.abc import Iterator
from typing import NamedTuple

from caraway.analysis.jobs.holds import describe_hold
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.job import Job
from caraway.model.jobs.record import JobEvent, JobRecord, JobRun
from caraway.text.counts import count_of
from caraway.text.times import rounded_duration

_SUBMITTED_ON_HOLD = 15
# A run's end and the event that caused it are dated by different programs.
_SAME_SECONDS = 5


class Step(NamedTuple):
    # None where no record dates it.
    time: int | None
    what: str
    detail: str = ""


def job_story(job: Job) -> list[Step]:
    record, ad = job.record, JobAttributes(job.ad)
    runs = job.known_runs or record.runs
    events = _with_last_hold(record, ad, runs)
    steps = [*_beginning(record, ad), *_runs(record, ad, runs, events), *_holds(record, events)]
    # Within one second a run ends before its job is held, which is before it is released.
    steps.sort(key=lambda step: step.time or 0)
    undated, ending = list(_undated_holds(record, ad, events)), list(_ending(record, ad, events))
    if undated and ad.whole("lastholdreasoncode") == _SUBMITTED_ON_HOLD:
        return [*steps[:1], *undated, *steps[1:], *ending]
    # A hold is over by the time of the run that completes.
    place = -1 if runs and record.status in ("completed", "running") else len(steps)
    return [*steps[:place], *undated, *steps[place:], *ending]


def story_summary(job: Job) -> str:
    """How it stands or ended, in a sentence."""
    record, ad = job.record, JobAttributes(job.ad)
    runs = job.known_runs or record.runs
    events = _with_last_hold(record, ad, runs)
    ran = rounded_duration(sum(run.seconds for run in runs))
    turns = [event for event in events if event.what in ("held", "released")]
    hold = turns[-1] if turns and turns[-1].what == "held" else None
    held = hold and rounded_duration((record.ended or record.as_of) - hold.time)
    if record.status == "completed":
        return f"It ran for {ran}, and {_exit(record)}."
    if record.status == "removed":
        before = f"ran for {ran}" if runs else "never ran"
        if hold or ad.whole("lastjobstatus") == 5:
            before += f", was held for {held}" if hold else ", was held"
        return f"It {before}, and was removed{_quoting(_removal(ad, events))}."
    if record.status == "held":
        cause = describe_hold(record.hold_code, record.hold_subcode).cause
        return f"It {f'has been held for {held}' if hold else 'is held'}, because {cause}."
    if record.status == "running":
        return (
            f"It has been running for {rounded_duration(runs[-1].seconds)}." if runs else "It runs."
        )
    if record.status == "idle":
        return (
            f"It has run for {ran}, and is idle again." if runs else "It is idle, and has not run."
        )
    return "It has left the queue, and no record says how it ended."


def _with_last_hold(
    record: JobRecord, ad: JobAttributes, runs: tuple[JobRun, ...]
) -> tuple[JobEvent, ...]:
    """A job that was removed while it was held may show when that hold began."""
    if record.status != "removed" or ad.whole("lastjobstatus") != 5 or record.events:
        return record.events
    code = ad.whole("holdreasoncode") or ad.whole("lastholdreasoncode")
    began = None
    if code == _SUBMITTED_ON_HOLD:
        began = record.id.submitted
    elif runs and _stopped_its_run(ad, code):
        began = runs[-1].end
    return (JobEvent(began, "held", _hold_reason(ad)),) if began else ()


def _stopped_its_run(ad: JobAttributes, code: int | None) -> bool:
    # These holds come from the machine or the shadow, and so only to a job that runs.
    of_a_run = (*range(6, 15), 19, 21, *range(32, 37), *range(43, 48))
    return code in of_a_run or (code is not None and ad.whole("vacatereasoncode") == code)


def _beginning(record: JobRecord, ad: JobAttributes) -> Iterator[Step]:
    if record.id.submitted:
        node = ad.text("dagnodename")
        yield Step(record.id.submitted, "Submitted", node and f"as the node {node}")
    if (made := ad.date("jobmaterializedate")) and made != record.id.submitted:
        yield Step(made, "Made by its factory")


def _runs(
    record: JobRecord, ad: JobAttributes, runs: tuple[JobRun, ...], events: tuple[JobEvent, ...]
) -> Iterator[Step]:
    for run in runs:
        length = rounded_duration(run.seconds)
        if run.summed:
            count = max(1, (ad.whole("numjobstarts") or 0) - len(runs) + 1)
            detail = f"{length} in all. An event log or epoch file would tell of each"
            yield Step(run.start, f"Began {count_of(count, 'earlier run')}", detail)
            continue
        yield Step(run.start, "Started", run.machine and f"on {run.machine}")
        is_last = run is runs[-1]
        if not run.over or (is_last and record.status == "completed"):
            continue
        near = [
            e for e in events if abs(e.time - run.end) <= _SAME_SECONDS and e.what != "released"
        ]
        if any(e.what in ("held", "removed") for e in near):
            continue
        reason = near[0].reason if near else ad.text("vacatereason") if is_last else ""
        if not (is_last and abs((record.ended or 0) - run.end) <= _SAME_SECONDS):
            what = "Evicted" if near or reason else "Stopped"
            yield Step(run.end, what, f"after {length}{_quoting(reason)}")


def _holds(record: JobRecord, events: tuple[JobEvent, ...]) -> Iterator[Step]:
    turns = [event for event in events if event.what in ("held", "released")]
    for event, following in zip(turns, [*turns[1:], None], strict=False):
        if event.what == "released":
            yield Step(event.time, "Released", event.reason)
            continue
        is_to_the_end = following is None and record.status in ("held", "removed")
        until = following.time if following and following.what == "released" else None
        until = (record.ended or record.as_of) if is_to_the_end else until
        length = f" for {rounded_duration(until - event.time)}" if until else ""
        yield Step(event.time, f"Held{length}", event.reason)


def _undated_holds(
    record: JobRecord, ad: JobAttributes, events: tuple[JobEvent, ...]
) -> Iterator[Step]:
    dated = sum(event.what == "held" for event in events)
    count = (ad.whole("numholds") or bool(_hold_reason(ad))) - dated
    # A shadow that holds a job raises NumHolds several times. Only a release allows a second hold.
    if dated and record.status == "held" and not ("lastholdreason" in ad or "releasereason" in ad):
        return
    if count <= 0:
        return
    times = (
        "" if count == 1 and not dated else f" {count_of(count, 'more time' if dated else 'time')}"
    )
    reason = (
        ""
        if dated and record.status != "held"
        else ad.text("lastholdreason") or ad.text("holdreason")
    )
    yield Step(None, f"Held{times}", reason and (f"last with: {reason}" if count > 1 else reason))
    if not dated and (released := ad.text("releasereason")) and ad.whole("lastjobstatus") != 5:
        yield Step(None, "Released", released)


def _ending(record: JobRecord, ad: JobAttributes, events: tuple[JobEvent, ...]) -> Iterator[Step]:
    if record.status == "completed":
        yield Step(record.ended, "Failed" if record.failed else "Completed", f"it {_exit(record)}")
    elif record.status == "removed":
        yield Step(record.ended, "Removed", _removal(ad, events) or "no reason is on record")


def _exit(record: JobRecord) -> str:
    if record.exit_signal:
        return f"was killed by signal {record.exit_signal}"
    return "completed" if record.exit_code is None else f"ended with exit code {record.exit_code}"


def _hold_reason(ad: JobAttributes) -> str:
    return ad.text("holdreason") or ad.text("lastholdreason")


def _removal(ad: JobAttributes, events: tuple[JobEvent, ...]) -> str:
    return ad.text("removereason") or next((e.reason for e in events if e.what == "removed"), "")


def _quoting(reason: str) -> str:
    return f', with "{reason}"' if reason else ""
