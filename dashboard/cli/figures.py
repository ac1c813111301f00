"""The tables that `caraway compare` prints."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from caraway.analysis.recent.sawtooth import Teeth, measure
from caraway.experiments.answers.answer import Answer, Estimate
from caraway.experiments.answers.ranking import Ranking
from caraway.experiments.commands import Comparison, compared_metrics, kind_having
from caraway.experiments.plan.run_plan import RunRequest
from caraway.experiments.reports import outcomes
from caraway.experiments.request.answer_figures import FIGURES, POOL
from caraway.experiments.request.outcome_figures import Form
from caraway.experiments.run import Run, VariantResult
from caraway.model.metrics import canonical
from caraway.state.quotas import Quota
from caraway.text.counts import number, some_of
from caraway.text.times import rounded_duration
from dashboard.cli.output import format_table
from dashboard.pages.runs import choice, wording

MAX_NAMES_SHOWN = 30
_UNKNOWN = "-"
# In characters: what one variant's figures take at least, and what all of them may.
_ESTIMATE_WIDTH, _MOST_WIDTH = 30, 90


def figures(comparison: Comparison, request: RunRequest) -> str:
    run = comparison.run
    heading = f"Simulated for {run.end - run.start} s with seed {request.options.seed}."
    answer, teeth = [], _table(_teeth(run, request), left=(0, 1, 8))
    if run.answer:
        answer = _answer(comparison, run.answer)
        run = _narrowed(run, run.answer)
        answer += [_which(run, comparison.run), *_details(run)]
        heading = f"The rest is of seed {request.options.seed} alone."
    elif any(variant.outcome.jobs_waiting for variant in run.variants):
        heading += " A job that is still waiting counts at its age so far."
    names = _names(run)
    tables = [
        teeth,
        _table(_outcomes(run, names)),
        _table(_shares(run.variants, names)),
        _table(_quotas(run, names)),
        _table(_percents("overstated by rounding", names, outcomes.overstated(run.variants))),
    ]
    return "\n\n".join(filter(None, [*answer, heading, *tables]))


def _answer(comparison: Comparison, answer: Answer) -> list[str]:
    run, backtest = comparison
    told = choice.sentences(run, answer)
    if told and not run.ranking:
        told = [f"{run.variants[1].info.label}: {' '.join(told)}"]
    lines = [f"Simulated for {run.end - run.start} s. {wording.method(run, answer)}", *told]
    if backtest:
        lines.insert(len(lines) if backtest.verdict == "good" else 1, backtest.summary)
    changes = [[variant.name, variant.changes] for variant in run.variants if variant.changes]
    return [
        format_table([[line] for line in lines], (0,)),
        _ranked(run, answer, run.ranking) if run.ranking else "",
        format_table(changes, (0, 1)),
    ]


def _ranked(run: Run, answer: Answer, ranking: Ranking) -> str:
    """A row for each variant. A column that would be empty is left out."""
    columns = {
        "the best first": [variant.name for variant in run.variants],
        "price": ["" if v.price is None else number(v.price) for v in run.variants],
        "keeps limit": ["yes" if each else "no" for each in ranking.meets or ()],
    }
    for (subject, key), title in choice.figure_columns(run, answer).items():
        found, form = answer.across(subject, key), FIGURES[key].form
        cells = [wording.value(each.mean, form) if each else _UNKNOWN for each in found]
        columns[title.lower().replace("gpu", "GPU")] = cells
    columns["who pays"] = [some_of(choice.losers(answer, n), 1) for n in range(len(run.variants))]
    shown = {title: cells for title, cells in columns.items() if any(cells)}
    rows = [[cells[place] for cells in shown.values()] for place in ranking.order]
    left = [n for n, title in enumerate(shown) if not n or title == "who pays"]
    return format_table([list(shown), *rows], left)


def _is_wide(run: Run) -> bool:
    return sum(max(len(variant.name), _ESTIMATE_WIDTH) for variant in run.variants) > _MOST_WIDTH


def _narrowed(run: Run, answer: Answer) -> Run:
    """Where a column for each variant would not fit: the first, and the best of the others."""
    ranking = run.ranking
    if not (ranking and _is_wide(run)):
        return run
    places = [0, *[place for place in ranking.order if place][:1]]
    answer = answer._replace(estimates=[answer.estimates[place] for place in places])
    return run._replace(variants=[run.variants[place] for place in places], answer=answer)


def _which(shown: Run, whole: Run) -> str:
    if _names(shown) == [variant.name for variant in whole.variants]:
        return ""
    sides = zip(_names(shown), shown.variants, strict=True)
    told = " and ".join(name if name == v.name else f"{name} ({v.name})" for name, v in sides)
    rest = "\n--json has every variant." if len(shown.variants) < len(whole.variants) else ""
    return f"The tables below are of {told}.{rest}"


def _names(run: Run) -> list[str]:
    """A grid's own are too long to head a column."""
    names = [variant.name for variant in run.variants]
    return ["A", "B"] if run.answer and len(names) == 2 and "," in names[1] else names


def _details(run: Run) -> list[str]:
    answer, names = run.answer, _names(run)
    assert answer
    whole = {
        FIGURES[key].title.lower().replace("gpu", "GPU"): (
            answer.across(POOL, key),
            FIGURES[key].form,
        )
        for key in answer.pool_figures()
    }
    tables = [_estimates("whole pool", names, whole)]
    for scope, title in wording.SCOPES.items():
        if len(subjects := answer.subjects(scope)) > 1:
            shown = answer.most_changed(subjects, MAX_NAMES_SHOWN)
            more = f"\nand {len(subjects) - len(shown)} more" if subjects[len(shown) :] else ""
            for key in ("mean_wait", "turnaround")[: 2 if scope == "submitter" else 1]:
                rows = {s.name: (answer.across(s, key), FIGURES[key].form) for s in shown}
                heading = f"{FIGURES[key].title} by {title}".lower()
                tables.append(_estimates(heading, names, rows) + more)
    return [*tables, format_table(run.facts, (0, 1, 2))]


def _estimates(
    title: str, names: Sequence[str], rows: Mapping[str, tuple[Sequence[Estimate | None], Form]]
) -> str:
    """A column of figures for each variant, and after all but the first a column of verdicts."""
    first, *others = names
    table = [[title, first, *(cell for name in others for cell in (name, ""))]]
    for name, ((before, *after), form) in rows.items():
        table.append([name, wording.spread(before, form)])
        for estimate in after:
            table[-1] += [wording.spread(estimate, form), wording.change(before, estimate, form)]
    return format_table(table, (0, *range(3, len(table[0]), 2)))


def _table(rows: Iterator[list[str]], left: tuple[int, ...] = (0,)) -> str:
    """Nothing, if there is only a header."""
    listed = list(rows)
    return format_table(listed, left) if len(listed) > 1 else ""


def _teeth(run: Run, request: RunRequest) -> Iterator[list[str]]:
    """A metric that nobody asked for is left out if it has nothing to measure."""
    metrics = compared_metrics(request)
    kind = kind_having(metrics)
    yield ["variant", "metric", "low", "high", "mean", "drop", "period", "mean error", ""]
    for metric in map(canonical, metrics):
        measured = []
        for variant in run.variants:
            names = run.history.names(variant.info.name, kind)
            for name in names:
                teeth = measure(run.history, variant.info.name, name, metric, kind=kind)
                label = metric if len(names) == 1 else f"{metric} of {name}"
                measured.append((variant.name, label, teeth))
        if request.metrics or any(teeth.high for *_, teeth in measured):
            yield from (_teeth_row(*each) for each in measured)


def _teeth_row(variant: str, metric: str, teeth: Teeth) -> list[str]:
    return [
        variant,
        metric,
        *map(_number, (teeth.low, teeth.high, teeth.mean)),
        _percent(teeth.drop),
        _seconds(teeth.period),
        _number(teeth.mean_error),
        teeth.summary if teeth.drop is None else "",
    ]


def _outcomes(run: Run, names: Sequence[str]) -> Iterator[list[str]]:
    forms: dict[Form, Callable[[float], str]] = {
        "number": _number,
        "duration": rounded_duration,
        "percent": _percent,
    }
    figures, variants = outcomes.figures_to_show(run), run.variants
    yield ["variant", *(figure.title.lower() for figure in figures.values())]
    for name, row in zip(names, outcomes.outcome_rows(variants), strict=True):
        cells = [name]
        for key, figure in figures.items():
            text = _UNKNOWN if (value := row[key]) is None else forms[figure.form](value)
            cells.append(f"at least {text}" if row.get(key + outcomes.AT_LEAST) else text)
        yield cells


def _shares(variants: Sequence[VariantResult], names: Sequence[str]) -> Iterator[list[str]]:
    shares = outcomes.shares(variants)
    largest = sorted(shares, key=lambda name: -max(shares[name]))
    shown = {name: shares[name] for name in sorted(largest[:MAX_NAMES_SHOWN])}
    if rest := [shares[name] for name in largest[MAX_NAMES_SHOWN:]]:
        shown[f"{len(rest)} others"] = [sum(column) for column in zip(*rest, strict=True)]
    return _percents("share of core time", names, shown)


def _percents(
    title: str, names: Sequence[str], rows: Mapping[str, Sequence[float]]
) -> Iterator[list[str]]:
    yield [title, *names]
    for name, fractions in rows.items():
        yield [name, *map(_percent, fractions)]


def _quotas(run: Run, names: Sequence[str]) -> Iterator[list[str]]:
    yield ["quota with subgroups: configured / cores / used", *names]
    for group, quotas in outcomes.quotas(run).items():
        yield [group, *map(_quota, quotas)]


def _quota(quota: Quota | None) -> str:
    if quota is None:
        return _UNKNOWN
    return " / ".join(map(_number, (quota.configured, quota.subtree, quota.used_below)))


def _number(value: float | None) -> str:
    if value is None:
        return _UNKNOWN
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _seconds(value: float | None) -> str:
    return _UNKNOWN if value is None else f"{_number(value)} s"


def _percent(value: float | None) -> str:
    return _UNKNOWN if value is None else f"{value:,.0%}"
