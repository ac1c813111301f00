"""A row for each DAG, factory and batch."""

from caraway.state import PoolState
from caraway.state.workflows import Workflow
from caraway.why import WhyReport
from caraway.workflows.causes import IdleCauses
from caraway.workflows.listing import list_workflows
from dashboard.context.view import View
from dashboard.pages.jobs.waiting import asked_time
from dashboard.widgets.blocks import Part
from dashboard.widgets.tables import Column, Row, table

MAX_ROWS = 100
# For failures, rates and the workflows that have ended. The queue tells the rest.
MAX_JOBS_READ = 1500

TYPES = {"dag": "DAG", "factory": "Factory", "batch": "Batch"}

_COLUMNS = (
    Column("name", "Workflow", "name"),
    Column("submitter", "Submitter", "text"),
    Column("state", "State", "text"),
    Column("done", "Done", help="Nodes of a DAG, or jobs. With no figure of failures, those too"),
    Column("total", "Of"),
    Column("failed", "Failed"),
    Column("obstacles", "What holds it back", "prose"),
    Column("running", "Running"),
    Column("per_hour", "Done an hour", help="In the last hour, or over the life of one that ended"),
)


def title_of(workflow: Workflow) -> str:
    label = workflow.label.removesuffix(f"+{workflow.cluster}")
    return f"{TYPES[workflow.type]} {workflow.cluster}" + (f", {label}" if label else "")


def workflow_address(view: View, cluster: int, schedd: str) -> str:
    return view.visit("jobs", view.pool.name, {"workflow": f"{cluster}/{schedd}".removesuffix("/")})


def listed_workflows(view: View, submitter: str = "") -> list[Workflow]:
    if view.shows_run:
        return []
    state = PoolState(view.history, view.pool.name, asked_time(view))
    return [each.workflow for each in list_workflows(state, submitter, MAX_JOBS_READ).found]


def recent_workflows(view: View, submitter: str, report: WhyReport | None) -> Part:
    of_one = bool(submitter) or view.console.role.sees_totals_only
    return workflow_table(
        view, listed_workflows(view, submitter), IdleCauses(report), of_one=of_one
    )


def workflow_table(
    view: View, workflows: list[Workflow], causes: IdleCauses | None = None, *, of_one: bool = False
) -> Part:
    causes = causes or IdleCauses()
    workflows = sorted(workflows, key=causes.is_stuck, reverse=True)
    rows = [_row(view, each, causes) for each in workflows[:MAX_ROWS]]
    columns = [column for column in _COLUMNS if not (of_one and column.key == "submitter")]
    if len({each.schedd for each in workflows}) > 1:
        columns.append(Column("schedd", "Schedd", "text"))
    help, csv = "DAGs, factories and batches. Those that are stuck come first", ""
    if len(workflows) > MAX_ROWS:
        help += f". These are {MAX_ROWS} of {len(workflows):,}: find a submitter for the others"
        asked = {"subject": view.params.get("submitter"), "at": view.params.get("to")}
        csv = view.link("workflows.csv", {"pool": view.pool.name, **asked})
    return table("workflows", "Workflows", columns, rows, help, csv_address=csv) if rows else None


def _row(view: View, workflow: Workflow, causes: IdleCauses) -> Row:
    figures = ("submitter", "schedd", "state", "done", "total", "failed", "running", "per_hour")
    return {name: getattr(workflow, name) for name in figures} | {
        "id": f"{workflow.cluster} {workflow.schedd} {workflow.submitted}",
        "name": title_of(workflow),
        "href": workflow_address(view, workflow.cluster, workflow.schedd),
        "obstacles": causes.held_back_by(workflow),
    }
