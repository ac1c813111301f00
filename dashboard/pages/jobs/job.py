"""One job's page: what became of it, why it waits, its runs and its ad."""

from collections.abc import Sequence

from dash import html

from caraway.analysis.jobs.attributes import job_attributes
from caraway.analysis.jobs.job_figures import job_figures
from caraway.analysis.jobs.listing import JOB_NAME, find_jobs
from caraway.condor.ads.values import format_value
from caraway.errors import InputError
from caraway.model.jobs.job import Job
from caraway.model.jobs.record import JobRecord, JobRun
from caraway.why import why_idle
from dashboard.context.view import View
from dashboard.pages.jobs import waiting
from dashboard.pages.jobs.forecast import forecast_card
from dashboard.pages.jobs.job_table import PAGE_SIZE, job_table, page_number
from dashboard.widgets import blocks, readable
from dashboard.widgets.blocks import Part
from dashboard.widgets.tables import Column, Row, table

RUN_COLUMNS = (
    Column("start", "Started", "text"),
    Column("machine", "Machine", "name"),
    Column("seconds", "Ran for", "duration"),
    Column("committed", "Work kept", "duration", "All of a run that completed, or to a checkpoint"),
    Column("cpus", "Cores"),
    Column("memory", "Memory (MiB)"),
    Column("gpus", "GPUs"),
    Column("cpu_seconds", "CPU time", "duration"),
    Column("remark", "Remark", "text"),
)


def is_job_name(text: str) -> bool:
    return JOB_NAME.fullmatch(text) is not None


def draw(view: View, name: str) -> list[Part]:
    if not is_job_name(name):
        return [blocks.notice(f"{name!r:.60} is not the name of a job; give one such as 12.0.")]
    jobs, notes = _jobs_called(view, name)
    if len(jobs) == 1:
        return _one_job(view, jobs[0], name)
    reasons = _reasons(view, name)
    if not jobs:
        return _no_record(view, name, notes, reasons)
    first = page_number(view, "page", len(jobs)) * PAGE_SIZE
    shown = jobs[first : first + PAGE_SIZE]
    return [reasons, job_table(view, "page", f"Jobs called {name}", shown, len(jobs), "")]


def _jobs_called(view: View, name: str) -> tuple[list[Job], Sequence[str]]:
    """Those that are stored, one that is only in the queue, and why a schedd was not asked."""
    notes: Sequence[str] = ()
    jobs = find_jobs(view.history, view.pool.name, name)
    numbers, _, schedd = name.partition("/")
    cluster, _, proc = numbers.partition(".")
    if proc and not view.shows_run:
        queued, _, notes = view.console.lookup.of_job(
            view.pool.name, int(cluster), int(proc), schedd
        )
        # The queue may have been read before the job ended.
        stored = {job.record.id for job in jobs} | {
            job.record.id._replace(submitted=None) for job in jobs
        }
        jobs = [job for job in queued if job.record.id not in stored] + jobs
    submitted = view.params.get("submitted")
    return [job for job in jobs if str(job.record.id.submitted) == submitted] or jobs, notes


def _no_record(view: View, name: str, notes: Sequence[str], reasons: Part) -> list[Part]:
    """`reasons` are there if it waited when the whole queue was last read."""
    missing = f"{view.pool.label} has no record of a job {name}."
    if notes:
        return [blocks.notice(" ".join([missing, *notes])), reasons]
    if view.pool.origin == "live" and "." in name and waiting.asked_time(view) is None:
        missing = f"Job {name} has left the queue." if reasons else missing
        return [blocks.notice(f"{missing} A job that has ended appears within a minute or so.")]
    return [reasons or blocks.notice(missing)]


def _reasons(view: View, name: str) -> Part:
    try:
        report = why_idle(view.history, view.pool.name, name, waiting.asked_time(view))
    except InputError:
        return None  # No queue of that time holds it.
    return waiting.reasons_card(view, report, of_one=True) if report.explanations else None


def _one_job(view: View, job: Job, name: str) -> list[Part]:
    record, figures = job.record, job_figures(job.record)
    tiles = [
        _wait_tile(record),
        ("Ran for", readable.duration(figures.run_time)),
        ("Cores", readable.number(figures.cpus)),
        ("CPU used", readable.percent(figures.cpu_efficiency)),
        ("Memory (MiB)", readable.number(figures.memory)),
        ("Peak memory (MiB)", readable.number(figures.memory_used)),
    ]
    owner = view.visit("jobs", view.pool.name, {"submitter": record.submitter})
    about = {
        "State": figures.outcome,
        "Submitter": record.submitter and blocks.link(record.submitter, owner),
        "Schedd": record.id.schedd,
        "Submitted": figures.submitted and view.moment(figures.submitted),
        "Ended": figures.ended and view.moment(figures.ended),
        "Last seen": None if record.finished else view.moment(record.as_of),
    }
    runs = [_run_row(view, run) for run in job.known_runs or record.runs]
    attributes = sorted(job_attributes(job).attributes.items(), key=lambda item: item[0].lower())
    ad = "\n".join(f"{attribute} = {format_value(value)}" for attribute, value in attributes)
    facts = waiting.facts([(label, text) for label, text in about.items() if text])
    asks_why = record.status in ("idle", "held") or waiting.asked_time(view) is not None
    return [
        html.H2(f"Job {record.name}", className="section"),
        html.Div(facts, className="card"),
        (_reasons(view, name) or _not_read_yet(view, record)) if asks_why else None,
        forecast_card(view, job) if _waits(view, record) else None,
        blocks.tiles(tiles),
        table("runs", "Runs", RUN_COLUMNS, runs) if runs else None,
        blocks.folded("Attributes", [blocks.config_lines(ad)]) if ad else None,
    ]


def _wait_tile(job: JobRecord) -> tuple[str, str]:
    if job.runs or job.finished or job.id.submitted is None:
        return "Waited", readable.duration(job.wait)
    return "Waited so far", readable.duration(job.as_of - job.id.submitted)


def _not_read_yet(view: View, job: JobRecord) -> Part:
    if job.status not in ("idle", "held") or waiting.asked_time(view) is not None:
        return None
    return blocks.notice(
        "It began to wait after the queue was last read. The next reading will give the cause."
    )


def _waits(view: View, job: JobRecord) -> bool:
    """Now, or for its first start at the end of the range."""
    at = waiting.asked_time(view)
    if view.shows_run or job.id.submitted is None:
        return False
    if at is None or at >= job.as_of:
        return job.status == "idle"
    return job.id.submitted <= at and all(run.start > at for run in job.runs)


def _run_row(view: View, run: JobRun) -> Row:
    machine = view.visit("slots/machine", view.pool.name, {"machine": run.machine})
    remark = "" if run.over else "still running"
    return {
        "id": f"{run.start} {run.end} {run.summed}",
        "start": view.moment(run.start),
        "machine": run.machine,
        "href": machine if run.machine else None,
        "seconds": run.seconds,
        "committed": run.committed if run.over else None,
        "cpu_seconds": run.valid_cpu_seconds,
        "remark": "all earlier runs together" if run.summed else remark,
        **run.resources._asdict(),
    }
