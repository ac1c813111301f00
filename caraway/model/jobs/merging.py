"""Several accounts of one job, made into one."""

from caraway.model.jobs.events import join_events
from caraway.model.jobs.record import JobRecord, JobRun

# A shadow logs that a job executes only once its input has arrived, so two accounts of one run
# differ in when it began. An ad has the time for which the slot was held.
_TRUST = {"event-log": 0, "queue": 1, "epoch": 2, "history": 3}


def merge_jobs(one: JobRecord, other: JobRecord) -> JobRecord:
    """The job as it last stood, with each of its runs once, whichever account comes first."""
    older, newer = sorted((one, other), key=_recency)
    named = newer if newer.submitter else older
    weaker, stronger = sorted((older, newer), key=lambda job: _TRUST[job.source])
    runs = _merge_runs(stronger.runs, weaker.runs)
    going_on = runs[-1] if runs and newer.status == "running" else None
    return newer._replace(
        id=stronger.id,
        submitter=named.submitter,
        owner=named.owner,
        group=named.group,
        role=stronger.role,
        runs=tuple(run if run is going_on else run._replace(over=True) for run in runs),
        events=join_events(one.events, other.events),
        memory_used=max(filter(None, (one.memory_used, other.memory_used)), default=None),
    )


def _recency(job: JobRecord) -> tuple[bool, int, int]:
    """A job whose epoch record says that it completed may yet be retried."""
    final = job.finished and job.source != "epoch"
    return final, _TRUST[job.source] if final else 0, job.as_of


def _merge_runs(preferred: tuple[JobRun, ...], others: tuple[JobRun, ...]) -> tuple[JobRun, ...]:
    runs: list[JobRun] = []
    single = [run for run in (*preferred, *others) if not run.summed]
    for run in sorted(single, key=lambda run: (not run.over, 0 if run.over else -run.end)):
        if not any(_is_same_run(run, kept) for kept in runs):
            runs.append(run)
    return tuple(sorted(runs + _unexplained(preferred, others, runs), key=lambda run: run.start))


def _is_same_run(one: JobRun, other: JobRun) -> bool:
    """Runs that follow each other may share a second."""
    overlap = min(one.end, other.end) - max(one.start, other.start)
    return one.start == other.start or overlap > 1 or (overlap >= 0 and one.end == other.end)


def _unexplained(
    preferred: tuple[JobRun, ...], others: tuple[JobRun, ...], known: list[JobRun]
) -> list[JobRun]:
    """What is left of an ad's sum of earlier runs, once those known singly are taken from it."""
    sums = [(runs[-1].start, runs) for runs in (preferred, others) if any(r.summed for r in runs)]
    if not sums:
        return []
    until, runs = max(sums, key=lambda each: each[0])
    earlier = runs[:-1]
    singly = [run for run in known if run.start < until and not _is_same_run(run, runs[-1])]
    seconds = sum(run.seconds for run in earlier) - sum(run.seconds for run in singly)
    # Each account rounds each run to whole seconds.
    if seconds <= 2 * len(singly):
        return []
    total = next(run for run in earlier if run.summed)
    committed = sum(run.committed for run in earlier) - sum(run.committed for run in singly)
    return [
        total._replace(
            end=total.start + seconds,
            committed=min(max(0, committed), seconds),
            cpu_seconds=None if singly else total.cpu_seconds,
        )
    ]
