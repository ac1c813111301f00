"""One job's page: what became of it, why it waits, its runs and its ad."""

import re
from collections.abc import Sequence

from dash import html

from caraway.analysis.jobs.attributes import job_attributes
from caraway.analysis.jobs.job_figures import job_figures
from caraway.analysis.jobs.listing import JOB_NAME, find_jobs
from caraway.analysis.jobs.story import job_story, story_summary
from caraway.condor.ads.values import format_value
from caraway.errors import InputError
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.job import Job, JobFilter
from caraway.model.jobs.membership import WorkflowKey, is_dagman, own_workflow
from caraway.model.jobs.record import JobRecord, JobRun
from caraway.state import PoolState
from caraway.workflows.listing import list_workflows
from dashboard.context.view import View
from dashboard.pages.jobs import waiting
from dashboard.pages.jobs.forecast import forecast_card
from dashboard.pages.jobs.job_table import job_table, stored_table
from dashboard.pages.jobs.workflow_table import (
    MAX_JOBS_READ,
    TYPES,
    workflow_address,
    workflow_table,
)
from dashboard.widgets import blocks, readable
from dashboard.widgets.blocks import Part, Tile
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


def draw(view: View, name: str) -> list[Part]:
    if (parsed := JOB_NAME.fullmatch(name)) is None:
        return [blocks.notice(f"{name!r:.60} is not the name of a job; give one such as 12.0.")]
    jobs, notes = _jobs_called(view, parsed)
    cluster, is_job, schedd = int(parsed[1]), parsed[2] is not None, parsed[3]
    if len(jobs) == 1 and (
        is_job or (JobAttributes(jobs[0].ad).whole("totalsubmitprocs") or 1) == 1
    ):
        return _one_job(view, jobs[0], name)
    reasons = waiting.reasons_of(view, name)
    if not jobs:
        queued = None if is_job else _workflows(view, name)
        return [queued, reasons] if queued else _no_record(view, name, notes, reasons)
    if is_job:
        # These are different jobs, so no one answer is true of them all.
        records, help = [job.record for job in jobs], "Each schedd numbers its own jobs. Choose one"
        return [job_table(view, "page", f"Jobs called {name}", records, help, None)]
    where = JobFilter(cluster=cluster, schedd=schedd)
    return [_workflows(view, name), reasons, stored_table(view, f"Jobs of cluster {name}", where)]


def _workflows(view: View, name: str) -> Part:
    try:
        listed = list_workflows(PoolState(view.history, view.pool.name), name, MAX_JOBS_READ)
    except InputError:
        return None  # The cluster is in none.
    return workflow_table(view, [each.workflow for each in listed.found])


def _workflow_link(view: View, job: Job) -> Part:
    ad, record = JobAttributes(job.ad), job.record
    key = WorkflowKey("dag", record.id.cluster) if is_dagman(ad) else own_workflow(ad, record)
    is_alone = (
        key and key.type == "batch" and not key.label and (ad.whole("totalsubmitprocs") or 0) < 2
    )
    if key is None or is_alone:
        return None
    cluster, node = key.cluster or record.id.cluster, ad.text("dagnodename")
    text = f"{TYPES[key.type]} {key.label or cluster}"
    text += f", as the node {node}" if node and not is_dagman(ad) else ""
    return blocks.link(text, workflow_address(view, cluster, record.id.schedd))


def _story(view: View, job: Job) -> Part:
    rows = [
        (
            view.moment(time) if time else "Not dated",
            html.Span([html.Strong(what), html.Span(detail, className="detail")]),
        )
        for time, what, detail in job_story(job)
    ]
    return blocks.card("What happened", [waiting.facts(rows)]) if rows else None


def _jobs_called(view: View, name: re.Match[str]) -> tuple[list[Job], Sequence[str]]:
    """Those that are stored, one that is only in the queue, and why a schedd was not asked."""
    notes: Sequence[str] = ()
    pool, (cluster, proc, schedd) = view.pool.name, name.groups("")
    jobs = find_jobs(view.history, pool, name[0])
    if proc and not view.shows_run:
        queued, _, notes = view.console.lookup.of_job(pool, int(cluster), int(proc), schedd)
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


def _one_job(view: View, job: Job, name: str) -> list[Part]:
    record, figures = job.record, job_figures(job.record)
    tiles: list[Tile] = [
        _wait_tile(record),
        ("Ran for", readable.duration(figures.run_time)),
        ("Cores", figures.cpus),
        ("CPU used", readable.percent(figures.cpu_efficiency)),
        ("Memory (MiB)", figures.memory),
        ("Peak memory (MiB)", figures.memory_used),
    ]
    owner = view.visit("jobs", view.pool.name, {"submitter": record.submitter})
    about = {
        "State": figures.outcome,
        "Submitter": record.submitter and blocks.link(record.submitter, owner),
        "Workflow": _workflow_link(view, job),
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
        blocks.intro(story_summary(job)),
        blocks.grid([_story(view, job), html.Div(facts, className="card")], "halves"),
        (waiting.reasons_of(view, name) or _not_read_yet(view, record)) if asks_why else None,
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
