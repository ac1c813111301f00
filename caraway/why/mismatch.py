"""Why no slot would take a job even if it were empty, and what would change that."""

from difflib import get_close_matches
from functools import reduce

import numpy as np

from caraway.condor.ads.ad import Expression
from caraway.condor.ads.values import format_value
from caraway.condor.classad import attributes_used
from caraway.condor.classad.values import ABSENT
from caraway.errors import InputError
from caraway.model.machines.attributes import names_in
from caraway.text.counts import count_of
from caraway.why.explanation import Reason
from caraway.why.matching.fit import Fit, Fitter, Request
from caraway.why.matching.matcher import Passing
from caraway.why.matching.slot_table import Rows
from caraway.why.wording import joined, quantity, quantity_of, quoted, slots_fit

MAX_CLAUSES_NAMED = 3
MAX_VALUES_NAMED = 5

# A policy that names one of these may take the job later.
_CHANGING = {
    *("keyboardidle", "consoleidle", "cpubusy", "clockmin", "clockday", "currenttime"),
    *("loadavg", "totalloadavg", "condorloadavg", "totalcondorloadavg"),
    *("mycurrenttime", "enteredcurrentstate", "enteredcurrentactivity"),
}
_EDIT_REQUIREMENTS = "Change its Requirements with condor_qedit."


class Mismatches:
    def __init__(self, fitter: Fitter) -> None:
        self._fitter, self._table = fitter, fitter.table
        self._hints: dict[str, str] = {}
        self._changing: dict[tuple[str, frozenset[str]], bool] = {}

    def reason(self, fit: Fit) -> Reason:
        if not fit.large_enough.possible:
            return self._too_large(fit)
        suitable = fit.demanded.possible & fit.large_enough.possible
        return self._refused(fit, suitable) if suitable else self._unmet(fit)

    def smaller_requests(self, fit: Fit, when: str = "") -> list[str]:
        """A sentence for each request that alone keeps the job from some slots."""
        sentences = []
        for request in fit.requests:
            most = self._fitter.most(request.resource, self._but_for(request, fit))
            if most is not None and most < request.amount:
                smaller = fit.job.changed(f"Request{request.resource}", most)
                if count := self._fitter.fit(smaller).whole.sure.bit_count():
                    sentences.append(
                        f"With {quantity_of(request.resource, most)} instead of "
                        f"{quantity(request.resource, request.amount)}, {slots_fit(count)}{when}."
                    )
        return sentences

    def _but_for(self, request: Request, fit: Fit) -> Rows:
        name = f"request{request.resource}".lower()
        rows = self._table.all
        for other in fit.requests:
            rows &= self._table.all if other is request else other.passing.sure
        for clause, passing in fit.demands.items():
            rows &= self._table.all if name in clause.lower() else passing.sure
        for clause, refused in fit.refusals.items():
            rows &= self._table.all if name in clause.lower() else ~refused
        return rows

    def _too_large(self, fit: Fit) -> Reason:
        beyond = [request for request in fit.requests if not request.passing.possible]
        if beyond:
            asked = joined([quantity_of(each.resource, each.amount) for each in beyond])
            mosts = [(r.resource, self._fitter.most(r.resource, self._table.all)) for r in beyond]
            has = [quantity(resource, most) for resource, most in mosts if most]
            ending = f"no slot has more than {joined(has, 'or')}"
            summary = f"It asks for {asked}, and "
            summary += ending if len(has) == len(beyond) else "no slot has that"
        else:
            scarce = [each for each in fit.requests if each.passing.possible != self._table.all]
            asked = joined([quantity_of(each.resource, each.amount) for each in scarce])
            summary = f"It asks for {asked}, and no slot has those together"
        advice = self.smaller_requests(fit) or ["Ask for less, or add a machine that large."]
        if unmet := [clause for clause, passing in fit.demands.items() if not passing.possible]:
            advice.append(f"No slot passes {_listed(unmet)} of its Requirements either.")
        return Reason("too-large", f"{summary}.", " ".join(advice), lasting=True)

    def _unmet(self, fit: Fit) -> Reason:
        unmet = [clause for clause, passing in fit.demands.items() if not passing.possible]
        if any(clause.lower() == "false" for clause in unmet):
            summary = "Its Requirements are always false, whatever the slot."
            return Reason("requirements", summary, _EDIT_REQUIREMENTS, lasting=True)
        if unmet:
            summary = f"No slot passes {_listed(unmet)} in its Requirements."
            advice = [self._hint(clause, fit) for clause in unmet[:MAX_CLAUSES_NAMED]]
            choices = [unmet]
        else:
            conflict = self._conflict(fit)
            unmet = [clause for clause in conflict if clause in fit.demands]
            parts = [quoted(each) if each in fit.demands else f"has {each}" for each in conflict]
            summary = f"No one slot passes {joined(parts)}, though each is met by some."
            advice, choices = self.smaller_requests(fit), [[clause] for clause in unmet]
        for dropped in choices[:MAX_CLAUSES_NAMED]:
            rest = [passing for clause, passing in fit.demands.items() if clause not in dropped]
            without = reduce(Passing.both, rest, fit.large_enough.both(fit.start))
            if count := without.sure.bit_count():
                advice.append(f"Without {_listed(dropped)}, {slots_fit(count)}.")
        remedy = " ".join(filter(None, advice)) or _EDIT_REQUIREMENTS
        lasting = not any(self._may_change(clause, fit, of_slot=False) for clause in unmet)
        return Reason("requirements", summary, remedy, lasting)

    def _conflict(self, fit: Fit) -> list[str]:
        """Clauses and requests that no slot meets together, of which none can be left out."""
        tests = {clause: passing.possible for clause, passing in fit.demands.items()}
        tests |= {quantity_of(r.resource, r.amount): r.passing.possible for r in fit.requests}
        for name in list(tests):
            others = (rows for other, rows in tests.items() if other != name)
            if not reduce(int.__and__, others, self._table.all):
                del tests[name]
        return list(tests)

    def _refused(self, fit: Fit, suitable: Rows) -> Reason:
        fixed = {c: r for c, r in fit.refusals.items() if not self._may_change(c, fit, True)}
        lasting = not suitable & ~reduce(int.__or__, fixed.values(), 0)
        decisive = _fewest_covering(fixed if lasting else fit.refusals, suitable)
        total = suitable.bit_count()
        which = "the one slot that suits it" if total == 1 else f"all {total:,} slots that suit it"
        summary = f"START refuses it on {which}, by {_listed(decisive)}."
        advice = self.smaller_requests(fit)
        if seen := self._job_values(decisive[0], fit):
            advice.append(f"That policy sees {joined(seen)}.")
        advice.append(
            "Change the job to meet it, or have the machines' administrator change START."
            if lasting
            else "It depends on the time or the machines' load, so it may take the job later."
        )
        return Reason("start", summary, " ".join(advice), lasting)

    def _job_values(self, clause: str, fit: Fit) -> list[str]:
        """What a slot's clause finds in the job."""
        try:
            names = attributes_used(clause, self._table.spellings).target
        except InputError:
            return []
        values = {
            name: fit.job.class_ad[key] for key, name in names.items() if key != "currenttime"
        }
        return [
            f"no {name} in the job"
            if value is ABSENT
            else quoted(f"{name} = {format_value(value)}")
            for name, value in list(values.items())[:MAX_VALUES_NAMED]
        ]

    def _may_change(self, clause: str, fit: Fit, of_slot: bool) -> bool:
        needed = self._fitter.matcher.needs(clause, fit.job, of_slot).slot
        if (clause, needed) not in self._changing:
            texts = {clause}.union(*(self._table.column(name).expressions for name in needed))
            names = needed.union(*(names_in(Expression(text)) for text in texts))
            uses_time = any("time()" in text.lower() for text in texts)
            self._changing[clause, needed] = uses_time or bool(names & _CHANGING)
        return self._changing[clause, needed]

    def _hint(self, clause: str, fit: Fit) -> str:
        """What the slots have in place of what a clause asks for."""
        try:
            names = attributes_used(clause, fit.job.class_ad).target
        except InputError:
            return ""
        absent = [name for key, name in names.items() if key not in self._table.spellings]
        if not absent and len(names) != 1:
            return ""
        name = next(iter(absent or names.values()))
        if name not in self._hints:
            self._hints[name] = self._misspelling(name) if absent else self._values(name)
        return self._hints[name]

    def _misspelling(self, name: str) -> str:
        spellings = self._table.spellings
        close = get_close_matches(name.lower(), spellings, n=1, cutoff=0.75)
        return f"No slot has `{name}`" + (
            f"; did you mean `{spellings[close[0]]}`?" if close else "."
        )

    def _values(self, name: str) -> str:
        values, codes, expressions = self._table.column(name.lower())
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


def _fewest_covering(refusals: dict[str, Rows], rows: Rows) -> list[str]:
    """Clauses that between them refuse all of these rows, the one that refuses most first."""
    chosen: list[str] = []
    for clause in sorted(refusals, key=lambda each: -(refusals[each] & rows).bit_count()):
        if refusals[clause] & rows:
            chosen.append(clause)
            rows &= ~refusals[clause]
    return chosen


def _listed(clauses: list[str]) -> str:
    more = len(clauses) - MAX_CLAUSES_NAMED
    named = list(map(quoted, clauses[:MAX_CLAUSES_NAMED]))
    return joined(named + ([count_of(more, "more clause")] if more > 0 else []))
