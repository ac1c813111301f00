"""What the slots have in place of what a job asks for, and what asking for less would bring."""

import re
from contextlib import suppress
from difflib import get_close_matches

import numpy as np

from caraway.condor.ads.ad import Expression
from caraway.condor.ads.values import format_value
from caraway.condor.classad import attributes_used, clauses, examine, unparse
from caraway.condor.classad.values import ABSENT, ClassAd
from caraway.errors import InputError
from caraway.text.counts import count_of
from caraway.why.matching.fit import Fit, Fitter, Request
from caraway.why.matching.slot_table import Rows, SlotTable
from caraway.why.wording import joined, quantity, quantity_of, quoted, slots_fit

MAX_VALUES_NAMED = 5


def smaller_requests(fitter: Fitter, fit: Fit, when: str = "") -> list[str]:
    """A sentence for each request that alone keeps the job from some slots."""
    sentences = []
    for request in fit.requests:
        rows = _but_for(request, fit, fitter.table.all)
        most = fitter.most(request.resource, rows) if rows else None
        if most is not None and most < request.amount:
            smaller = fit.job.changed(f"Request{request.resource}", most)
            if count := fitter.fit(smaller).whole.sure.bit_count():
                sentences.append(
                    f"With {quantity_of(request.resource, most)} instead of "
                    f"{quantity(request.resource, request.amount)}, {slots_fit(count)}{when}."
                )
    return sentences


def slots_instead(fitter: Fitter, fit: Fit, clause: str, may_be_misspelt: bool) -> str:
    """The values that slots have for the attribute of a clause, or a name that they do have."""
    try:
        names = attributes_used(clause, fit.job.class_ad).target
    except InputError:
        return ""
    table = fitter.table
    absent = [name for key, name in names.items() if key not in table.spellings]
    has_hint = may_be_misspelt if absent else len(names) == 1
    if not has_hint:
        return ""
    name = next(iter(absent or names.values()))
    if name not in fitter.hints:
        fitter.hints[name] = _misspelling(table, name) if absent else _values(table, name)
    return fitter.hints[name]


def gpu_shortfall(fitter: Fitter, fit: Fit) -> str:
    """What require_gpus asks, beside the best that any GPU has."""
    job, wanted = fit.job.class_ad, fit.job.class_ad["requiregpus"]
    text = wanted.text if isinstance(wanted, Expression) else "false"
    with suppress(InputError):
        for clause in map(unparse, clauses(text)):
            gpus = fitter.table.gpus
            if not any(examine(clause, gpu, job).holds for gpu in gpus):
                summary = f"It needs a GPU with {quoted(_with_values(clause, job))}"
                names = list(attributes_used(clause, job).target.values())
                return f"{summary}, and {_best_of(gpus, names)}."
    count = next((each.amount for each in fit.requests if each.resource.lower() == "gpus"), 1)
    return f"No slot has {count_of(count, 'GPU')} with {quoted(_with_values(text, job))}."


def _with_values(clause: str, job: ClassAd) -> str:
    def value(word: re.Match[str]) -> str:
        found = job[word[0].lower()]
        return format_value(found) if isinstance(found, int | float | str) else word[0]

    return re.sub(r'"[^"]*"|\w+', value, clause)


def _best_of(gpus: list[ClassAd], names: list[str]) -> str:
    values = {examine(names[0], gpu).value for gpu in gpus} if len(names) == 1 else set()
    if numbers := [value for value in values if isinstance(value, int | float)]:
        return f"the best GPU has {format_value(max(numbers))}"
    texts = sorted(format_value(value) for value in values if isinstance(value, str))
    return f"the GPUs have {joined(texts[:MAX_VALUES_NAMED])}" if texts else "no GPU has that"


def _but_for(request: Request, fit: Fit, rows: Rows) -> Rows:
    name = f"request{request.resource}".lower()
    for other in fit.requests:
        rows &= rows if other is request else other.passing.sure
    for clause, passing in fit.demands.items():
        rows &= rows if name in clause.lower() else passing.sure
    for clause, refused in fit.refusals.items():
        rows &= rows if name in clause.lower() else ~refused
    return rows


def _misspelling(table: SlotTable, name: str) -> str:
    close = get_close_matches(name.lower(), table.spellings, n=1, cutoff=0.75)
    ending = f"; did you mean `{table.spellings[close[0]]}`?" if close else "."
    return f"No slot has `{name}`{ending}"


def _values(table: SlotTable, name: str) -> str:
    values, codes, expressions = table.column(name.lower())
    if expressions:
        return ""
    counts = np.bincount(codes)
    common = [code for code in np.argsort(-counts, kind="stable") if values[code] is not ABSENT]
    shown = [
        f"{format_value(values[code])[:60]} on {count_of(counts[code], 'slot')}"
        for code in common[:MAX_VALUES_NAMED]
    ]
    more = [count_of(len(common) - len(shown), "other value")] * (len(common) > len(shown))
    return f"`{name}` is {joined(shown + more)}."
