"""One workflow's page: what holds it back, its jobs over time, and what they should request."""

from typing import Any

from dash import html

from caraway.errors import InputError
from caraway.state import PoolState
from caraway.state.workflows import Obstacle, Workflow
from caraway.text.counts import count_of, sentence
from caraway.workflows.course import course
from caraway.workflows.listing import MAX_JOBS_OF_ONE, list_workflows
from caraway.workflows.members import Member
from dashboard.charts.cards import card
from dashboard.charts.charts import palette_of
from dashboard.charts.figures import Axes, Trace, time_figure
from dashboard.context.drawn_chart import DrawnChart
from dashboard.context.view import View
from dashboard.pages.jobs import waiting
from dashboard.pages.jobs.job_table import job_table
from dashboard.pages.jobs.request_table import request_table
from dashboard.pages.jobs.workflow_table import title_of, workflow_address, workflow_table
from dashboard.widgets import blocks, readable
from dashboard.widgets.blocks import Part
from dashboard.widgets.findings import local_times, with_code

MAX_JOBS_LINKED = 12

_STATUSES_NAMED = {"failed": ("completed", "removed"), "held": ("held",), "idle": ("idle",)}
_BADGES = {"dagman": "DAGMan", "sub-dag": "sub-DAG"}


def draw(view: View, name: str) -> list[Part]:
    at = waiting.asked_time(view)
    try:
        listed = list_workflows(PoolState(view.history, view.pool.name, at), name, MAX_JOBS_OF_ONE)
    except InputError as error:
        return [blocks.notice(f"{error}.")]
    if len(listed.found) != 1:
        found = workflow_table(view, [each.workflow for each in listed.found])
        return [found or blocks.notice(f"No workflow is called {name!r:.60}.")]
    [(workflow, members)] = listed.found
    jobs = view.console.lookup.of_workflow(view.pool.name, workflow, members, at)
    notes = [] if members.is_whole else [f"only its newest {len(members.jobs):,} jobs were read"]
    notes += [local_times(view, note) for note in listed.notes if "`" not in note]
    csv = {"workflow": name, "to": view.params.get("to")}
    records, nodes = [job.record for job in jobs], {job.record.name: job.node for job in jobs}
    return [
        html.H2(title_of(workflow), className="section"),
        blocks.intro(_summary(view, workflow)),
        _obstacles(view, workflow, nodes),
        _why_idle(view, workflow),
        _tiles(workflow),
        _chart(view, workflow, jobs),
        request_table(jobs),
        job_table(view, "page", "Its jobs", records, "", ("workflow-jobs.csv", csv), nodes)
        if jobs
        else None,
        html.Div(_facts(view, workflow), className="card"),
        blocks.notice(f"Note: {'; '.join(notes)}.") if notes else None,
    ]


def _summary(view: View, workflow: Workflow) -> str:
    unit = "node" if workflow.type == "dag" else "job"
    done = f"{readable.number(workflow.done)} of {count_of(workflow.total or 0, unit)} done"
    if workflow.outcome == "unknown":
        return "Neither the queue nor the history that is stored has all of it."
    if workflow.outcome:
        ending = "was removed" if workflow.outcome == "removed" else workflow.outcome
        when = f" at {view.moment(workflow.last_end)}" if workflow.last_end else ""
        return f"It {ending}{when}, with {done}."
    text = f"It is {workflow.state}" + (f", with {done}" if workflow.total else "")
    if workflow.quiet_since and not workflow.stuck_below:
        quiet = readable.duration(workflow.time - workflow.quiet_since)
        text += f". No job of it has ended in the {quiet} since {view.moment(workflow.quiet_since)}"
    first = next(iter(workflow.obstacles), None)
    return f"{text}. {sentence(first.text)}" if first else f"{text}."


def _tiles(workflow: Workflow) -> Part:
    figures = {
        "Done": workflow.done,
        "Failed": workflow.failed,
        **({"Removed": workflow.removed} if workflow.removed else {}),
        "Running": workflow.running,
        "Idle": workflow.idle,
        "Held": workflow.held,
        "Not submitted": workflow.unsubmitted,
        "Done an hour": workflow.per_hour,
    }
    return blocks.tiles(figures.items())


def _obstacles(view: View, workflow: Workflow, nodes: dict[str, str]) -> Part:
    items = [_obstacle(view, workflow, each, nodes) for each in workflow.obstacles]
    title = "What went wrong" if workflow.outcome else "What holds it back"
    return blocks.card(title, items) if items else None


def _obstacle(view: View, workflow: Workflow, obstacle: Obstacle, nodes: dict[str, str]) -> Part:
    def job_link(text: str, name: str) -> Part:
        return blocks.link(text, waiting.job_address(view, name, workflow.schedd))

    links = [
        job_link(f"{node} ({job.name})" if node else f"Job {job.name}", job.name)
        for job in workflow.named(*_STATUSES_NAMED.get(obstacle.kind, ()))[:MAX_JOBS_LINKED]
        for node in [job.node or nodes.get(job.name)]
    ]
    if obstacle.kind == "dagman":
        links = [job_link("Its DAGMan job", f"{workflow.cluster}.0")]
    for below in workflow.stuck_below[:MAX_JOBS_LINKED] if obstacle.kind == "sub-dag" else ():
        links += [blocks.link(title_of(below), workflow_address(view, below.cluster, below.schedd))]
    passes = obstacle.kind in ("throttle", "idle")
    badge = blocks.badge(_BADGES.get(obstacle.kind, obstacle.kind), "info" if passes else "warning")
    lines = [
        html.P([badge, " ", sentence(obstacle.text)]),
        html.P(links, className="links") if links else None,
        html.P(with_code(view, obstacle.remedy), className="help") if obstacle.remedy else None,
    ]
    return html.Div(lines, className="finding stack")


def _why_idle(view: View, workflow: Workflow) -> Part:
    """For a DAG, that of one of its nodes."""
    named = [job.name for job in workflow.named("idle")[:1]] or list(
        map(str, workflow.clusters[-1:])
    )
    if not (named and (workflow.idle or (workflow.held and workflow.type != "dag"))):
        return None
    return waiting.reasons_of(view, f"{named[0]}/{workflow.schedd}".removesuffix("/"))


def _chart(view: View, workflow: Workflow, jobs: list[Member]) -> Part:
    start = min((job.made for job in jobs), default=None)
    end = (workflow.last_end if workflow.outcome else None) or workflow.time
    if start is None or end <= start:
        return None
    counts, palette = course(jobs, start, end), palette_of(view)
    colours = {"done": palette.green, "failed": palette.red, "removed": palette.grey}
    colours |= {"running": palette.blue, "held": palette.purple, "idle": palette.orange}
    traces = [
        Trace(status, counts.times, counts[status], colour)
        for status, colour in colours.items()
        if counts[status].any()
    ]
    unit = "nodes" if workflow.type == "dag" else "jobs"
    figure = time_figure(traces, "stacked", Axes(start, end, view.zone, "jobs"), [], palette)
    help = "From the jobs on record. Time that a job was held counts as idle unless it is dated"
    title = f"Its {unit} over time"
    drawn = DrawnChart("workflow", title, figure, "", help, title_of(workflow), [view.pool])
    return card(view, drawn)


def _facts(view: View, workflow: Workflow) -> Part:
    whose = view.visit("jobs", view.pool.name, {"submitter": workflow.submitter})
    above, counted = workflow.ad.get("DAGManJobId"), workflow.ad.get("DAG_AdUpdateTime")
    about: dict[str, Any] = {
        "Submitter": blocks.link(workflow.submitter, whose),
        "Schedd": workflow.schedd,
        "Submitted": workflow.submitted and view.moment(workflow.submitted),
        "A node of": isinstance(above, int)
        and blocks.link(f"DAG {above}", workflow_address(view, above, workflow.schedd)),
        "Queue read": not workflow.outcome and view.moment(workflow.time),
        "DAGMan last counted": isinstance(counted, int) and view.moment(counted),
    }
    return waiting.facts([(label, text) for label, text in about.items() if text])
