"""Jobs: the whole queue, one submitter, workflow or job, and why they wait."""

from collections.abc import Mapping

from caraway.analysis.jobs.listing import JOB_NAME
from caraway.errors import InputError
from caraway.why.queue_summary import find_submitters, near_submitters
from dashboard.context.view import Changes, View
from dashboard.pages.jobs import job, queue, submitter, workflow
from dashboard.pages.jobs.job_table import TABLE_PARAMS
from dashboard.pages.page import Page, open_on_last_hour
from dashboard.widgets import blocks, controls
from dashboard.widgets.blocks import Part

SUBJECT_PARAMS = ("submitter", "job", "workflow", "submitted", *TABLE_PARAMS)


def find(view: View, fields: Mapping[str, str]) -> Changes:
    typed = fields["subject"].strip()
    changes: dict[str, str | None] = dict.fromkeys(SUBJECT_PARAMS)
    if not typed or JOB_NAME.fullmatch(typed):
        return changes | {"job": typed}
    found = find_submitters(view.history, view.pool.name, typed)
    if not found:
        message = f"{view.pool.label} has no submitter, group or job called {typed!r:.60}"
        if close := near_submitters(view.history, view.pool.name, typed):
            message += f"; did you mean {' or '.join(close)}?"
        raise InputError(message, option="subject")
    return changes | {"submitter": found[0] if len(found) == 1 else typed}


def draw_controls(view: View) -> list[Part]:
    field = controls.field("find", "subject", "Submitter or job", "", "alice, or 12.0")
    has_subject = any(name in view.params for name in ("submitter", "job", "workflow"))
    return [
        *controls.pool_choice(view, resets=" ".join(SUBJECT_PARAMS)),
        controls.form("find", [field], "Find", "inline"),
        blocks.link("Whole queue", view.visit("jobs", view.pool.name)) if has_subject else None,
    ]


def draw_body(view: View) -> list[Part]:
    if name := view.params.get("job"):
        return job.draw(view, name)
    if name := view.params.get("workflow"):
        return workflow.draw(view, name)
    if name := view.params.get("submitter"):
        return submitter.draw(view, name)
    return queue.draw(view)


PAGE = Page(
    "jobs",
    "Jobs",
    draw_body,
    draw_controls,
    forms={"find": find},
    refresh_seconds=5,
    prepare=open_on_last_hour,
    users_see="own",
)
