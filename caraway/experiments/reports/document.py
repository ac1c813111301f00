"""An answer as the JSON that `compare` prints, for a site's own scripts."""

from collections.abc import Sequence
from typing import Any

from caraway.clone.backtest import Backtest
from caraway.experiments.answers.search import Search
from caraway.experiments.run import Run

_SECTIONS = {"submitter": "submitters", "group": "groups", "size": "sizes"}


def answer_document(run: Run, backtest: Backtest | None, notes: Sequence[str]) -> dict[str, Any]:
    answer, ranking = run.answer, run.ranking
    assert answer
    variants: list[dict[str, Any]] = [
        {
            "name": variant.name,
            "label": variant.info.label,
            "changes": variant.changes,
            "price": variant.price,
            "meets": ranking.meets[place] if ranking and ranking.meets else None,
            "gain": answer.who_waits(place, "lower"),
            "lose": answer.who_waits(place, "higher"),
            "sooner": answer.who_waits(place, "lower", "turnaround"),
            "later": answer.who_waits(place, "higher", "turnaround"),
            **{section: {} for section in ("pool", *_SECTIONS.values())},
        }
        for place, variant in enumerate(run.variants)
    ]
    for place, (scope, name), figure, estimate in answer.rows():
        variant = variants[place]
        into = (
            variant["pool"] if scope == "pool" else variant[_SECTIONS[scope]].setdefault(name, {})
        )
        into[figure] = estimate._asdict()
    return {
        "seeds": list(answer.seeds),
        "duration": run.end - run.start,
        "variants": variants,
        **choice_document(run),
        "backtest": backtest and backtest.as_json() | {"summary": backtest.summary},
        "facts": [fact._asdict() for fact in run.facts],
        "notes": list(notes),
    }


def choice_document(run: Run) -> dict[str, Any]:
    ranking, names = run.ranking, [variant.name for variant in run.variants]
    order = ranking.order if ranking else []
    is_met = ranking and (ranking.meets is None or any(ranking.meets))
    return {
        "best": names[order[0]] if is_met else None,
        "ranking": [names[place] for place in order],
        "least": list(map(_search, run.searches)),
    }


def _search(search: Search) -> dict[str, Any]:
    found = search.found
    return {
        "name": search.option,
        "added": found and found.added,
        "machines": found and search.present + found.added,
        "size": search.size._asdict(),
        "trials": [
            trial._asdict() | {"figure": trial.figure and trial.figure._asdict()}
            for trial in search.trials
        ],
    }
