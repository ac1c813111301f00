"""An answer as the JSON that `compare` prints, for a site's own scripts."""

from collections.abc import Sequence
from typing import Any

from caraway.clone.backtest import Backtest
from caraway.experiments.run import Run

_SECTIONS = {"submitter": "submitters", "group": "groups", "size": "sizes"}


def answer_document(run: Run, backtest: Backtest | None, notes: Sequence[str]) -> dict[str, Any]:
    answer = run.answer
    assert answer
    variants: list[dict[str, Any]] = [
        {
            "name": variant.name,
            "label": variant.info.label,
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
        "backtest": backtest and backtest.as_json() | {"summary": backtest.summary},
        "facts": [fact._asdict() for fact in run.facts],
        "notes": list(notes),
    }
