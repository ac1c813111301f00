"""Who gains and who loses by each variant."""

from collections.abc import Sequence

from dash import html

from caraway.experiments.answers.answer import Answer
from caraway.experiments.plan.pools import EVERY_VARIANT
from caraway.experiments.request.answer_figures import FIGURES, POOL, Scope
from caraway.experiments.run import Run
from caraway.text.counts import some_of
from dashboard.context.view import View
from dashboard.pages.runs import choice, wording
from dashboard.pages.runs.wait_bars import MAX_BARS, wait_card, wait_figure
from dashboard.widgets import blocks, readable
from dashboard.widgets.blocks import Part
from dashboard.widgets.tables import Column, filled, table

MAX_ROWS = 1000
_SHORT_LABEL = 24


def headline(run: Run, answer: Answer) -> Part:
    first, *others = choice.sentences(run, answer) or ["Nothing is changed, so here is the pool."]
    shared = [note for note in run.variants[0].notes if note.startswith(EVERY_VARIANT)]
    told = html.Ul([html.Li(line) for line in (*others, *shared)], className="answer")
    labels = [variant.info.label for variant in run.variants]
    title = "The answer" if run.ranking or not labels[1:] else labels[1]
    length = readable.duration(run.end - run.start)
    help = f"Against {labels[0]}, over {length}. {wording.method(run, answer)}"
    lines = [html.P(first, className="verdict"), told]
    return blocks.card(title, lines, [blocks.badge("simulated")], help)


def side_by_side(run: Run, answer: Answer) -> Part:
    ranking, figures = run.ranking, choice.figure_columns(run, answer)
    rows: list[dict[str, object]] = []
    for place in ranking.order if ranking else range(len(run.variants)):
        variant = run.variants[place]
        found = (answer.across(*figure)[place] for figure in figures)
        rows.append(
            {
                "id": str(place),
                "variant": variant.info.label,
                "price": variant.price,
                "meets": ranking and ranking.meets and ("yes" if ranking.meets[place] else "no"),
                **{f"figure{n}": each and each.mean for n, each in enumerate(found)},
                "losers": some_of(choice.losers(answer, place), 1),
            }
        )
    is_long = any(len(variant.info.label) > _SHORT_LABEL for variant in run.variants)
    columns = [
        Column("variant", "Variant", "prose" if is_long else "name"),
        Column("price", "Price"),
        Column("meets", "Keeps the limit", "text", "With every seed"),
        *(
            Column(f"figure{n}", title, FIGURES[key].form, FIGURES[key].help)
            for n, ((_, key), title) in enumerate(figures.items())
        ),
        Column("losers", "Who pays", "text", "Who waits longer or finishes later"),
    ]
    shown = filled(columns, rows)
    help = ". ".join(f"{v.info.label}: {v.changes}" for v in run.variants if v.changes)
    return table("side-by-side", "The best first" if ranking else "Side by side", shown, rows, help)


def trials(run: Run) -> Part:
    form = FIGURES[run.goals[0].figure].form
    columns = [
        Column("option", "Option", "text"),
        Column("added", "Machines added"),
        Column("figure", FIGURES[run.goals[0].figure].title, "text", "Mean (range)"),
        Column("meets", "Keeps the limit", "text", "With every seed"),
    ]
    rows = [
        {
            "id": f"{search.option} {trial.added}",
            "option": search.option,
            "added": trial.added,
            "figure": wording.spread(trial.figure, form),
            "meets": "yes" if trial.meets else "no",
        }
        for search in run.searches
        for trial in search.trials
    ]
    return table("trials", "Numbers of machines tried", columns, rows)


def details(view: View, answer: Answer, labels: Sequence[str]) -> list[Part]:
    shown = answer.most_changed(answer.subjects("submitter"), MAX_BARS)
    waits = [answer.across(subject, "mean_wait") for subject in shown]
    series = {label: [each[place] for each in waits] for place, label in enumerate(labels)}
    figure = wait_figure(view, [subject.name for subject in shown], series)
    help = f"Up to {MAX_BARS} with most at stake. Whiskers span the seeds. The table below has all"
    return [
        wait_card(view, "waits", figure, help, "waits-submitter") if shown else None,
        _whole_pool(answer, labels),
        *(_waits(answer, scope, labels) for scope in wording.SCOPES),
    ]


def _whole_pool(answer: Answer, labels: Sequence[str]) -> Part:
    columns = [Column("figure", "Figure", "text")]
    for place, label in enumerate(labels):
        columns.append(Column(f"value{place}", "Mean (range)", "text", group=label))
        columns += [Column(f"change{place}", "Change", "text", group=label)] if place else []
    rows = []
    for key in answer.pool_figures():
        figure = FIGURES[key]
        estimates, row = answer.across(POOL, key), {"figure": figure.title}
        for place, estimate in enumerate(estimates):
            row[f"value{place}"] = wording.spread(estimate, figure.form)
            row[f"change{place}"] = wording.change(estimates[0], estimate, figure.form)
        rows.append(row)
    return table("whole-pool", "The whole pool", columns, rows, FIGURES["mean_wait"].help)


def _waits(answer: Answer, scope: Scope, labels: Sequence[str]) -> Part:
    subjects, title = answer.subjects(scope), wording.SCOPES[scope]
    if len(subjects) < (1 if scope == "submitter" else 2):
        return None
    columns = [Column("name", title, "name"), Column("jobs", "Jobs", help=f"In {labels[0]}")]
    for place, label in enumerate(labels):
        columns += [
            Column(f"mean{place}", "Mean wait", "duration", group=label),
            Column(f"spread{place}", "Spread", "duration", "Highest seed less lowest", label),
            # With more variants, the last one's verdict would be out of sight.
            *([] if labels[2:] else [Column(f"p95{place}", "95% wait", "duration", group=label)]),
            *([Column(f"change{place}", "Mean wait is", "text", group=label)] if place else []),
            Column(
                f"turnaround{place}", "Turnaround", "duration", FIGURES["turnaround"].help, label
            ),
        ]
    rows = []
    for subject in answer.most_changed(subjects, MAX_ROWS):
        jobs, means, tails = (answer.across(subject, k) for k in ("jobs", "mean_wait", "p95_wait"))
        row: dict[str, object] = {"name": subject.name, "jobs": jobs[0] and round(jobs[0].mean)}
        for place, (mean, tail) in enumerate(zip(means, tails, strict=True)):
            row[f"mean{place}"], row[f"p95{place}"] = mean and mean.mean, tail and tail.mean
            row[f"spread{place}"] = mean.high - mean.low if mean and answer.seeds[1:] else None
            row[f"change{place}"] = wording.change(means[0], mean, "duration")
        for place, turnaround in enumerate(answer.across(subject, "turnaround")):
            row[f"turnaround{place}"] = turnaround and turnaround.mean
        rows.append(row)
    help = f"The {MAX_ROWS:,} with most at stake" if subjects[MAX_ROWS:] else ""
    return table(f"waits-{scope}", f"Waits by {title.lower()}", columns, rows, help)
