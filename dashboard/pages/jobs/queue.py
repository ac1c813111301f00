"""The whole queue: by submitter, by cause and over time."""

from dash import html

from caraway.state.queues import CurrentQueues
from caraway.state.rounds import own_name
from caraway.text.counts import count_of
from caraway.why import CAUSES, WhyReport, why_idle
from caraway.why.queue_summary import (
    JobCounts,
    holds_by_cause,
    main_causes,
    series_by_peak,
    total_counts,
)
from caraway.workflows.causes import IdleCauses
from dashboard.charts import charts
from dashboard.charts.charts import Chart
from dashboard.charts.names import MAX_NAMES_DRAWN, Leading
from dashboard.charts.panels import QUEUE
from dashboard.context.view import View
from dashboard.pages.jobs import waiting
from dashboard.pages.jobs.job_table import finished_table
from dashboard.pages.jobs.workflow_table import listed_workflows, workflow_table
from dashboard.widgets import as_of, blocks
from dashboard.widgets.blocks import Part
from dashboard.widgets.tables import Column, table

MAX_SUBMITTERS_NAMED = 8
# With more, the charts read only those that they draw.
MAX_SERIES_RANKED = 100
# Of more groups of like jobs, the causes are worked out only on request.
MAX_GROUPS_EXPLAINED = 500

SUBMITTER_COLUMNS = (
    Column("name", "Submitter", "name"),
    Column("running", "Running"),
    Column("idle", "Idle"),
    Column("held", "Held"),
    Column("causes", "Why they wait", "text"),
)
HOLD_COLUMNS = (
    Column("cause", "Held because", "text"),
    Column("jobs", "Jobs"),
    Column("code", "Code", help="HoldReasonCode"),
    Column("submitters", "Submitters", "text"),
)
ALL_JOBS = QUEUE._replace(title="All jobs")


def draw(view: View) -> list[Part]:
    history, pool, at = view.history, view.pool.name, waiting.asked_time(view)
    queues, time, counts = waiting.queue_shown(view)
    groups = sum(group.status != "running" for group in queues.groups) if queues else 0
    is_put_off = groups > MAX_GROUPS_EXPLAINED and "causes" not in view.params
    report = why_idle(history, pool, "", at) if queues and not is_put_off else None
    total, workflows = total_counts(counts.values()), listed_workflows(view)
    tiles, causes = waiting.count_tiles(total), IdleCauses(report)
    return [
        _answer(total, sum(map(causes.is_stuck, workflows))) if queues else waiting.no_queue(view),
        blocks.tiles([*tiles, ("Submitters", len(counts))])
        if counts or (queues and queues.queues)
        else None,
        workflow_table(view, workflows, causes),
        _submitter_table(view, counts, report, time) if counts else None,
        waiting.reasons_card(view, report, of_one=False) if report else None,
        _causes_on_request(view, groups) if is_put_off else None,
        _charts(view, counts),
        _hold_table(queues) if queues else None,
        finished_table(view, None),
    ]


def _answer(total: JobCounts, stuck: int) -> Part:
    text = f"The queue has {count_of(total.idle, 'idle job')} and {total.held:,.0f} held."
    return blocks.intro(f"{text} Stuck: {count_of(stuck, 'workflow')}." if stuck else text)


def _causes_on_request(view: View, groups: int) -> Part:
    text = (
        f"The jobs that wait are of {groups:,} sorts. Choose a submitter to see why theirs do, or "
    )
    link = blocks.link("explain them all", view.href({"causes": "1"}))
    return blocks.card("Why jobs wait", [html.P([text, link, ", which takes some seconds."])])


def _submitter_table(
    view: View, counts: dict[str, JobCounts], report: WhyReport | None, time: int | None
) -> Part:
    causes = main_causes(report.explanations if report else ())
    rows = [
        {
            "name": name,
            "href": view.visit("jobs", view.pool.name, {"submitter": name}),
            "causes": "; ".join(CAUSES[cause] for cause in causes.get(name, ())),
            **each._asdict(),
        }
        for name, each in counts.items()
    ]
    columns = SUBMITTER_COLUMNS if report else SUBMITTER_COLUMNS[:-1]
    return table("submitters", "Queue by submitter", columns, rows, as_of.caption(view, time))


def _hold_table(queues: CurrentQueues) -> Part:
    rows = [
        {
            "id": f"{each.code} {each.hold.cause}",
            "cause": each.hold.cause,
            "jobs": each.size,
            "code": each.code,
            "submitters": ", ".join(each.submitters[:MAX_SUBMITTERS_NAMED]),
        }
        for each in holds_by_cause(queues)
    ]
    return table("holds", "Holds by cause", HOLD_COLUMNS, rows) if rows else None


def _charts(view: View, counts: dict[str, JobCounts]) -> Part:
    history, pool = view.history, view.pool.name
    series = history.names(pool, "submitter", *view.range)
    is_large = len(series) > MAX_SERIES_RANKED and bool(counts)
    found = [ALL_JOBS.chart(view, "schedd", total=True)] if is_large else []
    for state in ("running", "idle", "held"):
        metric, help = f"{state.title()}Jobs", "Without the local and scheduler universes"
        if is_large:
            sizes = {n: getattr(counts.get(own_name(n), JobCounts()), state) for n in series}
            ranked = sorted(filter(sizes.get, sizes), key=lambda n: -sizes[n])[:MAX_NAMES_DRAWN]
            help += f". Only the {len(ranked)} with the most in the last queue"
        else:
            ranked = series_by_peak(history, pool, metric, *view.range)
        query = view.query("submitter", [metric])
        chart = Chart(f"{state.title()} jobs by submitter", [query], help, "stacked")
        found += [charts.of_leading(view, chart, Leading.of(ranked))] if ranked else []
    return blocks.grid(charts.chart_cards(view, found)) if found else None
