"""A report's figures and sentences, for a reader who does not know HTCondor."""

from collections.abc import Iterator
from datetime import datetime

import numpy as np

from caraway.analysis.usage.billing import Prices
from caraway.analysis.usage.year_before import leeway
from caraway.model.usage.table import HOUR
from caraway.reports.figures import Figures, Period
from caraway.reports.outages import seconds_of
from caraway.text.counts import count_of, number, sentence
from caraway.text.times import rounded_duration

GAP = "–"


def amount(value: float | None) -> str:
    if value is None:
        return GAP
    return f"{value:,.0f}" if value >= 100 else number(value) if value >= 0.01 else f"{value:.1g}"


def hours(value: float | None, of: str = "core") -> str:
    return f"{amount(value)} {of}-hour{'' if amount(value) == '1' else 's'}"


def percent(share: float | None) -> str:
    """Never rounded to none or to all."""
    if share is None:
        return GAP
    return "<1%" if 0 < share <= 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def duration(seconds: float | None) -> str:
    return GAP if seconds is None else rounded_duration(seconds)


def money(cost: float | None, prices: Prices | None = None) -> str:
    return GAP if cost is None else f"{cost:,.2f} {prices.currency if prices else ''}".strip()


class Wording:
    def __init__(self, figures: Figures) -> None:
        self._figures, self._subject, self._usage = figures, figures.subject, figures.usage
        self._total = figures.usage.total
        self.totals = figures.usage.figures(self._total)

    def clock(self, time: int, form: str = "%Y-%m-%d %H:%M") -> str:
        return datetime.fromtimestamp(time, self._subject.zone).strftime(form)

    def name(self, name: str) -> str:
        return self._usage.grouping.label(name)

    @property
    def period(self) -> str:
        start, end = self._subject.start, self._figures.end
        if self._subject.is_month:
            return self.clock(start, "%B %Y") + (" so far" if end < self._subject.end else "")
        if self.clock(start, "%X") == self.clock(end, "%X") == "00:00:00":
            days = (self.clock(time, "%Y-%m-%d") for time in (start, end - 1))
            return " to ".join(dict.fromkeys(days))
        return f"{self.clock(start)} to {self.clock(end)}"

    @property
    def title(self) -> str:
        pool, user = self._figures.pool, self._subject.user
        simulated = " (simulated)" if pool.origin == "simulated" else ""
        return f"Usage of {pool.name}{simulated}{user and f' by {user}'}, {self.period}"

    def summary(self) -> Iterator[str]:
        figures, totals, total = self._figures, self.totals, self._total
        used = hours(totals["core_hours"])
        used += f" and {hours(totals['gpu_hours'], 'GPU')}" if total.gpu_seconds else ""
        if totals.get("cost") is not None:
            used += f", at a cost of {money(totals['cost'], self._usage.prices)}"
        whose = self._subject.user or count_of(len(figures.by_submitter.rows), "submitter")
        # By machine, a job counts on each that it ran on.
        jobs = figures.by_submitter.total.jobs
        yield (
            f"{count_of(jobs, 'job')} of {whose} used {used}." if jobs else f"{whose} used {used}."
        )
        before = "the month before" if self._subject.is_month else "the period before"
        changes = [
            _change(figures.trend[-1], figures.trend[-2], before),
            _change(figures.period, figures.year_before, "the same period a year before"),
        ]
        if any(changes):
            yield f"In core-hours, that is {' and '.join(filter(None, changes))}."

    def caveats(self) -> Iterator[str]:
        """What makes the totals less than the whole truth."""
        figures, recorded = self._figures, self._figures.recorded
        notes = self._usage.notes
        if recorded and self._usage.rows and self._usage.table is not None:
            notes = [note for note in notes if not note.startswith("job records begin")]
            first, last = map(self.clock, recorded)
            spare = leeway(self._subject.start, figures.end)
            if recorded[0] >= self._subject.start + spare:
                yield f"Job records begin on {first}. Any usage before that is missing."
            if recorded[1] <= figures.end - spare:
                yield f"Job records end on {last}. Any usage after that is missing."
        yield from (sentence(note, figures.pool.name) for note in notes)

    def shares(self) -> str:
        rows = [each for each in self._usage.rows.items() if each[1].core_seconds]
        if len(rows) < 2:
            return ""
        (first, most), (second, next_most) = rows[:2]
        shares = [percent(u.core_seconds / self._total.core_seconds) for u in (most, next_most)]
        return (
            f"{self.name(first)} used {shares[0]} of the core-hours, and {self.name(second)}"
            f" {shares[1]}."
        )

    def prices(self) -> str:
        prices = self._usage.prices
        if not prices:
            return ""
        core, gpu = (f"{each:,.10g} {prices.currency}".strip() for each in prices[:2])
        return f"A core-hour costs {core} and a GPU-hour {gpu}, whatever the job did with it."

    def waits(self) -> str:
        waits = self._figures.waits
        if not len(waits):
            return "No job is known to have first started in this period."
        most = np.quantile(waits, 0.9, method="inverted_cdf")
        return (
            f"Of the {count_of(len(waits), 'job')} that first started in this period, half had"
            f" waited {duration(self._figures.median_wait)} or less since submission, and nine"
            f" in ten {duration(float(most))} or less. The longest was {duration(int(waits[-1]))}."
            " Jobs that were still waiting at its end, or never started, are not among them."
        )

    def utilisation(self) -> str:
        found = self._figures.utilisation
        if found is None:
            return (
                "Not known: no record is kept of the pool's machines over any part of this period."
            )
        cores, gpus = (amount(found.mean_present(each)) for each in ("Cpus", "GPUs"))
        claimed = f"{percent(found.share('Cpus'))} of the pool's {cores} cores"
        if found.share("GPUs") is not None:
            claimed += f" and {percent(found.share('GPUs'))} of its {gpus} GPUs"
        when = " while it was watched" if self._sampled() else ""
        return f"On average{when}, jobs held {claimed}.{self._sampled()}"

    def outages(self) -> str:
        found = self._figures.outages
        if found is None:
            return "Not known: no record is kept of the pool being watched in this period."
        if not found:
            return f"None was seen.{self._sampled()}"
        seconds = seconds_of(found)
        share = percent(seconds / (self._figures.end - self._subject.start))
        return (
            f"{count_of(len(found), 'outage')} of the pool or of a part of it took"
            f" {duration(seconds)} in all, which is {share} of the period.{self._sampled()}"
        )

    def waste(self) -> Iterator[str]:
        total = self._total

        def cores(part: float) -> str:
            return f"{hours(part)} ({percent(part * HOUR / (total.core_seconds or 1))})"

        failed = (
            f"{count_of(total.failed, 'job') if total.failed else 'No job'} ended with an error."
        )
        # These include jobs that went on to fail after the period.
        spent = total.failed_core_hours
        yield f"{failed} Jobs that failed used {cores(spent)}." if spent else failed
        if (lost := round(total.lost_core_hours, 6)) > 0:
            yield f"Runs that were interrupted or removed lost {cores(lost)}."
        if total.idle_core_hours is not None:
            known = _known(total.measured_core_seconds, total.core_seconds)
            yield f"Jobs held {cores(total.idle_core_hours)} that they left idle{known}."
        if total.gpu_efficiency is not None:
            known = _known(total.measured_gpu_seconds, total.gpu_seconds)
            yield f"GPUs were busy for {percent(total.gpu_efficiency)} of the time held{known}."
        if total.unused_gib_hours is not None:
            share = percent(total.unused_memory / total.memory_provisioned)
            yield (
                f"{share} of the memory that jobs held was never needed, even at their peaks:"
                f" {hours(total.unused_gib_hours, 'GiB')}. Smaller requests would free it."
            )

    def _sampled(self) -> str:
        found = self._figures.utilisation
        if found is None:
            return " The pool may not have been watched throughout."
        covered = f" The pool's machines were watched for {percent(found.coverage)} of the period."
        return covered if found.coverage < 0.995 else ""


def _change(now: Period, then: Period, when: str) -> str:
    if not (now.is_whole and then.is_whole and now.core_hours and then.core_hours):
        return ""
    change = now.core_hours / then.core_hours - 1
    how = f"{abs(change):.0%} {'more' if change > 0 else 'less'} than"
    return f"{'about as much as' if abs(change) <= 0.005 else how} in {when}"


def _known(measured: float, whole: float) -> str:
    share = measured / whole
    return "" if share >= 0.995 else f", going by the {percent(share)} of hours that were measured"
