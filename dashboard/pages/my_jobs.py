"""A user's own page. The store that it is drawn from has nobody else's jobs."""

from collections import Counter

from dash import html

from caraway.condor.ads.ad import figure
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.job import JobFilter
from caraway.state import PoolState
from caraway.state.quotas import is_group
from caraway.text.counts import count_of
from caraway.why import CAUSES, Cause, WhyReport, why_idle
from caraway.why.queue_summary import JobCounts, total_counts
from caraway.workflows.members import Member
from dashboard.context.console import Role
from dashboard.context.view import View
from dashboard.pages.jobs import submitter, waiting
from dashboard.pages.jobs.job_table import finished_table
from dashboard.pages.jobs.request_table import request_table
from dashboard.pages.jobs.workflow_table import recent_workflows
from dashboard.pages.page import Page
from dashboard.widgets import as_of, blocks, controls
from dashboard.widgets.blocks import Part

MAX_JOBS_ADVISED_ON = 2000
# Somebody who submits under several groups has an account for each.
MAX_ACCOUNTS = 4

_NOT_A_USER = "This page is for a pool's users, whom the site's proxy signs in."


def prepare(view: View) -> None:
    """With no pool named, it shows the first in which they have run or queued anything."""
    if "pool" not in view.params and view.console.role == Role.USER:
        history = view.history
        own = (
            p
            for p in view.pools
            if history.count_jobs(p.name) or history.names(p.name, "submitter")
        )
        view.named_pools = [first] if (first := next(own, None)) else []


def draw_controls(view: View) -> list[Part]:
    return [*controls.pool_choice(view)] if view.console.role == Role.USER else []


def draw_body(view: View) -> list[Part]:
    if view.console.role != Role.USER:
        return [blocks.notice(_NOT_A_USER)]
    history, pool = view.history, view.pool.name
    queues, time, counts = waiting.queue_shown(view)
    report = why_idle(history, pool, "", waiting.asked_time(view)) if queues and counts else None
    total = total_counts(counts.values())
    is_known = bool(counts or (queues and queues.queues))
    return [
        blocks.intro(_answer(view, total, report) if is_known else _no_queue(view)),
        html.P(as_of.caption(view, time), className="help") if is_known else None,
        blocks.tiles(waiting.count_tiles(total)) if counts else None,
        waiting.reasons_card(view, report, of_one=True) if report and report.explanations else None,
        recent_workflows(view, "", report),
        _requests(view),
        blocks.grid([submitter.usage_card(view, None), *_priorities(view)], "halves"),
        *(submitter.queued_table(view, name) for name in list(counts)[:1] if queues),
        *(_other_account(view, name) for name in list(counts)[1:MAX_ACCOUNTS] if queues),
        finished_table(view, None),
    ]


def _answer(view: View, counts: JobCounts, report: WhyReport | None) -> str:
    where = f"in {view.pool.label}"
    queued = counts.running + counts.idle + counts.held
    if not queued + counts.to_come:
        return f"{view.console.user} has no job in the queue {where}."
    text = f"{view.console.user} has {count_of(queued, 'job')} {where}"
    causes: Counter[Cause] = Counter()
    stuck = 0
    for each in report.explanations if report else ():
        causes[each.cause] += each.group.size
        stuck += each.group.size * (each.outlook in ("never", "needs-action"))
    if not causes:
        return f"{text}, and none waits." if queued == counts.running else f"{text}."
    if stuck:
        return f"{text}. {count_of(stuck, 'job')} will not start until something is changed."
    [(cause, size)] = causes.most_common(1)
    return f"{text}. The commonest cause of waiting is “{CAUSES[cause]}”, for {size:,} of them."


def _no_queue(view: View) -> str:
    return f"It is not known what {view.console.user} has in the queue of {view.pool.label}."


def _requests(view: View) -> Part:
    end = (view.history.job_span(view.pool.name) or (0, 0))[1]
    where = JobFilter(start=end - submitter.USAGE_DAYS * 86_400)
    jobs = view.history.jobs(view.pool.name, where, newest_first=True, limit=MAX_JOBS_ADVISED_ON)
    return request_table([Member.of(job.record, JobAttributes(job.ad)) for job in jobs])


def _priorities(view: View) -> list[Part]:
    state = PoolState(view.history, view.pool.name, waiting.asked_time(view)).as_of("accounting")
    own = [(name, ad) for name, ad in state.accounts.items() if not is_group(ad)]
    labels = {
        "Priority": "Priority",
        "PriorityFactor": "Factor",
        "WeightedResourcesUsed": "Cores held",
    }
    help = "A lower priority is served first. It rises while you hold cores, and then falls back"
    return [
        blocks.card(
            f"Priority of {name}",
            [blocks.tiles((text, figure(ad, key)) for key, text in labels.items())],
            help=help,
        )
        for name, ad in own[:MAX_ACCOUNTS]
    ]


def _other_account(view: View, name: str) -> Part:
    address = view.visit("jobs", view.pool.name, {"submitter": name})
    return html.P(blocks.link(f"Your jobs that are charged to {name}", address), className="links")


PAGE = Page(
    "my-jobs",
    "My jobs",
    draw_body,
    draw_controls,
    refresh_seconds=30,
    has_range=lambda view: False,
    prepare=prepare,
    users_see="own",
)
