"""Why jobs wait, as a list: the cause in a sentence, what would help, and the evidence."""

from collections.abc import Sequence

from dash import html
from dash.development.base_component import Component

from caraway.errors import InputError
from caraway.state import PoolState
from caraway.state.queues import CurrentQueues
from caraway.text.counts import count_of, sentence
from caraway.why import CAUSES, WhyReport, why_idle
from caraway.why.explanation import ClauseRow
from caraway.why.queue_summary import JobCounts, Waiting, counts_by_submitter, merge_alike
from dashboard.context.view import View
from dashboard.widgets import as_of, blocks
from dashboard.widgets.blocks import Part, Tile
from dashboard.widgets.findings import local_times, with_code

MAX_REASONS_SHOWN = 25
MAX_JOBS_LINKED = 8


def asked_time(view: View) -> int | None:
    """The end of a range that has one. Otherwise the page is about the newest that is known."""
    return view.range[1] if "to" in view.params else None


def job_address(view: View, name: str, schedd: str, submitted: int | None = None) -> str:
    """Cluster numbers come round again, so it holds the time of submission where that is known."""
    job = {"job": f"{name}/{schedd}".removesuffix("/"), "submitted": str(submitted or "")}
    return view.visit("jobs", view.pool.name, job)


def queue_shown(view: View) -> tuple[CurrentQueues | None, int | None, dict[str, JobCounts]]:
    """The stored queues, their time and the counts by submitter, or else the ads' of those."""
    state = PoolState(view.history, view.pool.name, asked_time(view)).as_of_queues()
    queues = state.queues if state.queues.queues or state.queues.notes else None
    time = queues.read if queues else as_of.time_shown(view, "submitter")
    return (
        queues,
        time,
        counts_by_submitter(state.history, state.pool, queues, time) if time else {},
    )


def reasons_of(view: View, subject: str) -> Part:
    """Why a job or cluster waits, if it does."""
    try:
        report = why_idle(view.history, view.pool.name, subject, asked_time(view))
    except InputError:
        return None  # No queue of that time holds it.
    return reasons_card(view, report, of_one=True) if report.explanations else None


def no_queue(view: View) -> Component:
    """What to do to see causes."""
    first = next(iter(view.history.queue_times(view.pool.name)), None)
    if first is not None:
        return blocks.notice(f"The first stored queue is of {view.moment(first)}.")
    advice = {
        "imported": "import the output of condor_q -allusers -l and condor_status -any -l",
        "live": "have Caraway sample its jobs, as the manual's page on real pools describes",
        "simulated": "serve its scenario for a few minutes; a what-if keeps no queue",
    }[view.pool.origin]
    missing = f"No queue of {view.pool.label} is stored yet."
    return blocks.notice(f"{missing} To see why jobs wait, {advice}.")


def count_tiles(counts: JobCounts) -> list[Tile]:
    labels = ("Running", "Idle", "Held", "Yet to materialize")[: 4 if counts.to_come else 3]
    return list(zip(labels, counts, strict=False))


def reasons_card(view: View, report: WhyReport, *, of_one: bool) -> Component:
    """With `of_one`, the jobs are one submitter's, and the first few show their evidence."""
    merged = merge_alike(report.explanations)
    items: list[Part] = [
        _reason(view, each, of_one, is_open=of_one and place < 3)
        for place, each in enumerate(merged[:MAX_REASONS_SHOWN])
    ]
    notes = [_sentence(view, note) for note in report.notes]
    if rest := merged[MAX_REASONS_SHOWN:]:
        jobs = count_of(sum(each.size for each in rest), "job")
        notes.append(f"And {jobs} more. Choose a submitter or a job to see their causes.")
    items += [html.P(note, className="finding help") for note in notes]
    return blocks.card("Why jobs wait", items, help=as_of.caption(view, report.time))


def _sentence(view: View, note: str) -> str:
    text = local_times(view, note)
    return sentence(text) if note.startswith(("no ", "the ", "only ")) else text


def _reason(view: View, waiting: Waiting, of_one: bool, is_open: bool) -> Component:
    example, pool = waiting.example, view.pool.name
    submitter = example.group.submitter
    severity = "warning" if example.outlook in ("never", "needs-action") else "info"
    whose = "" if of_one else f" of {submitter}"
    if waiting.size > 1 and waiting.jobs and example.cause != "throttle":
        whose += f", such as {waiting.jobs[0]}"
    summary = [
        blocks.badge(CAUSES[example.cause], severity),
        html.Strong(f"{count_of(waiting.size, 'job')}{whose}. "),
        *with_code(view, example.summary),
    ]
    links = [
        blocks.link(name, view.visit("jobs", pool, {"job": name}))
        for name in waiting.jobs[:MAX_JOBS_LINKED]
    ]
    if not of_one:
        links.insert(0, blocks.link(submitter, view.visit("jobs", pool, {"submitter": submitter})))
    clauses = [(html.Code(row.clause), _slots(row)) for row in example.clause_rows()]
    evidence = [(label, local_times(view, text)) for label, text in example.evidence_rows()]
    details = [
        html.P([html.Strong("What would help: "), *with_code(view, example.remedy)]),
        html.Div([facts(evidence), facts(clauses)], className="side-by-side"),
        html.P(links, className="links"),
    ]
    key = f"why {submitter} {example.cause} {example.jobs[:1]}"
    return blocks.finding(key, summary, details, open=is_open)


def _slots(row: ClauseRow) -> Component | str:
    return blocks.badge(row.outcome, "warning") if row.is_decisive else row.outcome


def facts(rows: Sequence[tuple[str | Component, str | Component]]) -> Part:
    lines = [html.Tr([html.Th(label, scope="row"), html.Td(text)]) for label, text in rows]
    return html.Table(html.Tbody(lines), className="facts") if rows else None
