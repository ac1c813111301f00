"""One job in a line: the figures that a list of jobs shows, and their CSV."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from caraway.analysis.jobs.attributes import as_text
from caraway.analysis.jobs.holds import describe_hold
from caraway.analysis.series.csv_writer import csv_text_row
from caraway.model.jobs.job import last_machine
from caraway.model.jobs.record import JobRecord
from caraway.text.times import format_time


class JobFigures(NamedTuple):
    name: str
    schedd: str
    submitter: str
    outcome: str
    submitted: int | None
    ended: int | None
    wait: int | None
    run_time: int | None
    cpus: float
    gpus: float
    memory: float | None
    memory_used: float | None
    cpu_efficiency: float | None
    machine: str


def outcome(job: JobRecord) -> str:
    if job.status == "held":
        return f"held because {describe_hold(job.hold_code, job.hold_subcode).cause}"
    if job.failed:
        return f"killed by signal {job.exit_signal}" if job.exit_signal else f"exit {job.exit_code}"
    return "left the queue" if job.status == "unknown" and job.source != "epoch" else job.status


def job_figures(job: JobRecord) -> JobFigures:
    cpus, memory, gpus = job.runs[-1].resources if job.runs else job.requested
    return JobFigures(
        job.name,
        job.id.schedd,
        job.submitter,
        outcome(job),
        job.id.submitted,
        job.ended,
        job.wait,
        sum(run.seconds for run in job.runs) if job.runs else None,
        cpus,
        gpus,
        memory,
        job.memory_used,
        # A running job's CPU time is reported minutes late.
        job.cpu_efficiency if job.ended else None,
        last_machine(job),
    )


def figures_csv(jobs: Iterable[JobRecord]) -> Iterator[bytes]:
    yield csv_text_row(JobFigures._fields)
    for figures in map(job_figures, jobs):
        cells = figures._asdict()
        for name in ("submitted", "ended"):
            cells[name] = cells[name] and format_time(cells[name])
        yield csv_text_row([as_text(cell) for cell in cells.values()])
