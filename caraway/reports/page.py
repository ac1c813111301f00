"""A report as one HTML file that asks for nothing else, and as the text of a mail."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import jinja2

from caraway.analysis.usage.report import UsageReport
from caraway.model.usage.table import total_usage
from caraway.reports import charts, wording
from caraway.reports.figures import Figures
from caraway.reports.wording import Wording, amount, hours, money, percent

MAX_ROWS, MAX_SUBMITTERS, MAX_OUTAGES, MAX_MAILED_ROWS = 200, 10, 20, 10


class Row(NamedTuple):
    name: str
    figures: dict[str, float | None]
    is_total: bool = False


def report_html(figures: Figures) -> str:
    words = Wording(figures)
    longest = sorted(figures.outages or (), key=lambda each: each.start - each.end)[:MAX_OUTAGES]
    return _template().render(
        figures._asdict(),
        end=figures.end,
        words=words,
        rows=list(_rows(figures.usage, MAX_ROWS, figures.median_wait)),
        submitters=list(_rows(figures.by_submitter, MAX_SUBMITTERS)),
        longest_outages=sorted(longest),
        steps_chart=charts.steps_chart(figures, words),
        months_chart=charts.months_chart(figures, words),
        waits_chart=charts.waits_chart(figures),
        utilisation_chart=charts.utilisation_chart(figures, words),
    )


def file_name(figures: Figures) -> str:
    subject, words = figures.subject, Wording(figures)
    days = (words.clock(time, "%Y-%m-%d") for time in (subject.start, figures.end - 1))
    period = words.clock(subject.start, "%Y-%m") if subject.is_month else "-to-".join(days)
    parts = filter(None, ("report", subject.pool[:60], subject.user[:40], period))
    return re.sub(r"[^A-Za-z0-9.]+", "-", "-".join(parts)) + ".html"


def report_lines(figures: Figures) -> list[str]:
    """Its gist, in plain text."""
    words, usage = Wording(figures), figures.usage
    lines = [*words.summary(), *words.caveats(), "", f"By {usage.by}:"]
    for name, row, _ in _rows(usage, MAX_MAILED_ROWS):
        cost = f", {money(row['cost'], usage.prices)}" if row.get("cost") is not None else ""
        lines.append(f"- {name}: {hours(row['core_hours'])} ({percent(row['share'])}){cost}")
    return lines


def _rows(usage: UsageReport, most: int, wait: float | None = None) -> Iterator[Row]:
    """The largest, then one for all the others, so that they add up to the last."""
    names, total, before = list(usage.rows), usage.total.core_seconds, usage.year_before
    most += len(names) == most + 1

    def row(label: str, members: list[str], is_total: bool = False) -> Row:
        used = [usage.rows[name] for name in members]
        summed = used[0] if len(used) == 1 else total_usage(used)
        summed = summed._replace(median_wait=wait) if is_total else summed
        more = {
            "share": summed.core_seconds / total if total else None,
            "year_before": None if before is None else sum(before.get(n, 0) for n in members),
        }
        return Row(label, usage.figures(summed) | more, is_total)

    yield from (row(usage.grouping.label(name), [name]) for name in names[:most])
    if names[most:]:
        yield row(f"{len(names) - most:,} others", names[most:])
    if len(names) > 1:
        yield row("Total", names, is_total=True)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    forms: list[Any] = [amount, money, percent, wording.duration]
    environment.filters |= {form.__name__: form for form in forms}
    return environment.get_template("report.html")
