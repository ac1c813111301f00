"""Which variant to choose, in words and as a table, for the page and for `caraway compare`."""

from caraway.experiments.answers.answer import Answer
from caraway.experiments.answers.ranking import Ranking, subject_of
from caraway.experiments.answers.search import Search
from caraway.experiments.request.answer_figures import FIGURES, POOL, Subject
from caraway.experiments.request.goals import Goal
from caraway.experiments.run import Run
from caraway.text.counts import count_of, number, some_of
from caraway.text.spelling import short_names
from dashboard.pages.runs import wording

_SIDE_BY_SIDE = (
    "mean_wait",
    "p95_wait",
    "turnaround",
    "utilisation",
    "gpu_mean_wait",
    "gpu_utilisation",
)


def sentences(run: Run, answer: Answer) -> list[str]:
    """The answer first. Then what the best variant does, and to whom."""
    ranking = run.ranking
    if ranking is None:
        return wording.sentences(answer, 1) if run.variants[1:] else []
    if len(run.searches) == 1:
        best, told, rest, again = 1, _searched(run, run.searches[0]), [], ""
    else:
        best, told = ranking.order[0], _verdict(run, answer, ranking)
        rest = [f"{each.option}: {' '.join(_searched(run, each))}" for each in run.searches]
        rest = rest or [_in_brief(run, answer, place) for place in ranking.order[1:]]
        again = wording.moved(answer, best, ranking.goal.figure) if ranking.subject == POOL else ""
    if ranking.meets and ranking.meets[best]:
        told += [_close_call(goal, answer, best) for goal in run.goals]
        told.append(_falling_behind(run, answer, best))
    if best and not (run.searches and run.searches[best - 1].shown.added == 0):
        told += [line for line in wording.sentences(answer, best) if line != again]
        told.append(_who_pays(answer, best))
    told.append(_still_waiting(answer, best) if ranking.meets else "")
    return list(filter(None, [*told, *rest]))


def figure_columns(run: Run, answer: Answer) -> dict[tuple[Subject, str], str]:
    """The titles of the figures to set side by side, with the goal's first."""
    ranking = run.ranking
    columns = {(ranking.subject, ranking.goal.figure): _title(ranking.goal)} if ranking else {}
    return columns | {
        (POOL, key): FIGURES[key].title for key in _SIDE_BY_SIDE if any(answer.across(POOL, key))
    }


def losers(answer: Answer, variant: int) -> list[str]:
    """Who waits longer or finishes later than in the first variant."""
    short = short_names(subject.name for subject in answer.subjects("submitter"))
    found = (answer.who_waits(variant, "higher", key) for key in ("mean_wait", "turnaround"))
    return list(dict.fromkeys(short[name] for names in found for name in names))


def _title(goal: Goal) -> str:
    title = FIGURES[goal.figure].title
    return f"{title} of {goal.who}" if goal.who else title


def _named(goal: Goal) -> str:
    title = _title(goal)
    return f"the {title if title.startswith('GPU') else title[0].lower() + title[1:]}"


def _limits(run: Run) -> str:
    def limit(goal: Goal, amount: float) -> str:
        side = "at or " * goal.allows_equal + ("over" if goal.higher_is_better else "under")
        return f"{_named(goal)} {side} {wording.exact(amount, FIGURES[goal.figure].form)}"

    return " and ".join(limit(goal, goal.limit) for goal in run.goals if goal.limit is not None)


def _verdict(run: Run, answer: Answer, ranking: Ranking) -> list[str]:
    labels, goal = [variant.info.label for variant in run.variants], ranking.goal
    best, form = ranking.order[0], FIGURES[goal.figure].form
    figures = [wording.spread(each, form) for each in answer.across(ranking.subject, goal.figure)]
    against = f", against {figures[0]} in {labels[0]}" if best else ""
    figure = f"{_title(goal)}: {figures[best]}{against}."
    if ranking.meets and not any(ranking.meets):
        return [f"None keeps {_limits(run)}. The nearest is {labels[best]}.", figure]
    if len(ranking.tied) == len(labels) - 1 and not ranking.meets:
        return [f"No difference in {_named(goal)}: none is better than {labels[0]}.", figure]
    chosen = run.variants[best]
    price = "" if chosen.price is None else f"for {number(chosen.price)}"
    name = ", ".join(
        filter(None, (labels[best], chosen.changes and f"with {chosen.changes}", price))
    )
    told = [f"Best for {_named(goal)}: {name}.", figure]
    if ranking.meets:
        rank = "The cheapest" if ranking.by_price else "The best"
        told[0] = f"{rank} that keeps {_limits(run)}: {name}."
    if ranking.tied:
        told.append(
            f"As good, within the seeds' spread: {some_of([labels[n] for n in ranking.tied])}."
        )
    return [*told, "" if ranking.meets else _for_its_price(run, answer, ranking)]


def _close_call(goal: Goal, answer: Answer, variant: int) -> str:
    subject = subject_of(goal, answer.estimates[0])
    figure, error = answer.across(subject, goal.figure)[variant], answer.error(subject, goal.figure)
    if goal.limit is None or figure is None or error <= -goal.shortfall(figure.mean):
        return ""
    return (
        f"The real pool may miss that limit: the back-test was {wording.value(error, 'duration')}"
        f" off in {_named(goal)}."
    )


def _falling_behind(run: Run, answer: Answer, variant: int) -> str:
    throughput = answer.across(POOL, "throughput")[variant]
    if not (run.drains and throughput and throughput.verdict == "lower"):
        return ""
    length = wording.value(run.end - run.start, "duration")
    return (
        f"But it falls behind, and jobs come for only {length}."
        " If more came, it might not keep the limit."
    )


def _for_its_price(run: Run, answer: Answer, ranking: Ranking) -> str:
    goal = ranking.goal
    figures = answer.across(ranking.subject, goal.figure)
    better = "higher" if goal.higher_is_better else "lower"
    priced = [(v, figure) for v, figure in zip(run.variants, figures, strict=True) if v.price]
    gains = {
        variant.info.label: abs(figure.change or 0) / (variant.price or 1)
        for variant, figure in priced
        if figure and figure.verdict == better
    }
    if not (priced[1:] and gains):
        return ""
    return f"The largest gain for its price: {max(gains, key=gains.__getitem__)}."


def _searched(run: Run, search: Search) -> list[str]:
    goal, shown = run.goals[0], search.shown
    total = f"{search.present + shown.added:,} in all"

    def figure_with(added: int) -> str:
        [figure] = (trial.figure for trial in search.trials if trial.added == added)
        machines = count_of(search.present + added, "machine")
        return f"{wording.spread(figure, FIGURES[goal.figure].form)} with {machines}"

    if search.found is None:
        return [
            f"No number of machines of {search.size} keeps {_limits(run)}.",
            f"{_title(goal)}: {figure_with(shown.added)}, where more had stopped helping.",
        ]
    first = f"It takes {count_of(shown.added, 'more machine')} of {search.size}, {total}, to keep"
    last = "."
    if shown.added <= 0:
        first = "No more machines are needed to keep"
        spare = f"{count_of(-shown.added, 'machine')} of {search.size} could go, leaving {total}"
        last = f". {spare}." if shown.added else "."
    counts = [t.added for t in search.trials[::-1] if t.added in (shown.added, shown.added - 1)]
    return [
        f"{first} {_limits(run)}{last}",
        f"{_title(goal)}: {', and '.join(map(figure_with, counts))}.",
    ]


def _in_brief(run: Run, answer: Answer, place: int) -> str:
    """A named option may do much for a figure that it was not ranked by."""
    variant, keys = run.variants[place], ("mean_wait", "turnaround", "gpu_mean_wait")
    found = filter(None, (wording.moved(answer, place, key) for key in keys))
    moves = "; ".join(m[0].lower() + m[1:].replace(":", "").removesuffix(".") for m in found)
    return f"With {variant.info.label} instead: {moves}." if variant.changes and moves else ""


def _who_pays(answer: Answer, variant: int) -> str:
    short = short_names(subject.name for subject in answer.subjects("submitter"))
    paying = []
    for name in answer.who_waits(variant, "higher"):
        waits = answer.across(Subject("submitter", name), "mean_wait")
        before, after = (wording.value(w.mean, "duration") for w in (waits[0], waits[variant]) if w)
        paying += [f"{short[name]}, from {before} to {after}"] if before != after else []
    return f"Who pays most, in mean wait: {'; '.join(paying[:3])}." if paying else ""


def _still_waiting(answer: Answer, variant: int) -> str:
    waiting = answer.across(POOL, "jobs_waiting")[variant]
    if not (waiting and round(waiting.mean)):
        return ""
    return (
        f"Jobs still waiting at the end: {number(round(waiting.mean))}. They count at their age"
        " then, so their waits would grow."
    )
