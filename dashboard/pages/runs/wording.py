"""An answer in words, for the page and for `caraway compare`."""

from caraway.experiments.answers.answer import Answer, Estimate, Verdict
from caraway.experiments.request.answer_figures import FIGURES, POOL, Scope
from caraway.experiments.request.outcome_figures import Form
from caraway.experiments.run import Run
from caraway.text import counts
from caraway.text.spelling import short_names
from dashboard.widgets import readable

SCOPES: dict[Scope, str] = {"submitter": "Submitter", "group": "Group", "size": "Job size"}
MAX_NAMED = 40
_SECONDS = {"d": 86400, "h": 3600, "min": 60, "s": 1}


def value(number: float, form: Form) -> str:
    if form == "duration":
        return readable.duration(number)
    return f"{number:.1%}" if form == "percent" else readable.number(number)


def spread(estimate: Estimate | None, form: Form) -> str:
    """The mean, and the lowest and highest of the seeds."""
    if estimate is None:
        return readable.GAP
    mean, low, high = (value(each, form) for each in (estimate.mean, estimate.low, estimate.high))
    if low == high:
        return mean
    # Rounded as the mean is, so that it lies between them. A unit that all share is said once.
    if len({text.lstrip("0123456789.,") for text in (mean, low, high)}) == 1:
        low, high = (text.rstrip(" %smindh") for text in (low, high))
    return f"{mean} ({low} to {high})"


def exact(limit: float, form: Form) -> str:
    """A limit as it was given."""
    if form != "duration":
        return f"{100 * limit:g}%" if form == "percent" else counts.number(limit)
    unit = next((unit for unit, size in _SECONDS.items() if limit and not limit % size), "s")
    return f"{counts.number(limit / _SECONDS[unit])} {unit}"


def change(before: Estimate | None, after: Estimate | None, form: Form) -> str:
    if before is None or after is None or after.change is None:
        return ""
    if after.verdict == "same" or not after.change:
        return "no difference"
    size = value(abs(after.change), form)
    if form == "percent":
        size = f"{100 * abs(after.change):.1f} points"
    elif 0 < before.mean > after.change:
        part = abs(after.change) / before.mean
        size = f"{part:.{0 if 0.01 <= part <= 0.99 or part >= 0.9995 else 1}%}"
    doubt = "?" if after.verdict == "unknown" else ""
    return f"{size} {'higher' if after.change > 0 else 'lower'}{doubt}"


def method(run: Run, answer: Answer) -> str:
    longer = "Waits and turnarounds are followed beyond that, until every job has ended. "
    longer *= run.drains
    if len(answer.seeds) == 1:
        return f"{longer}One seed has no spread, so a difference may be chance."
    return (
        f"{longer}Means of {len(answer.seeds)} seeds with the daemons' jitter, and their range."
        " A difference inside that spread is no difference."
    )


def sentences(answer: Answer, variant: int) -> list[str]:
    """What a variant does to the mean wait, to whom, and to the rest of the pool's figures."""
    short = short_names(subject.name for subject in answer.subjects("submitter"))

    def who(opening: str, verdict: Verdict, figure: str = "mean_wait") -> str:
        names = [short[name] for name in answer.who_waits(variant, verdict, figure)]
        return f"{opening}: {counts.some_of(names, MAX_NAMED)}." if names else ""

    told = [moved(answer, variant, "mean_wait") or "No difference in the mean wait."]
    told.append(moved(answer, variant, "turnaround"))
    if len(answer.seeds) > 1:
        unclear = who("Too small a change for the twin's error", "unknown")
        nobody = "Nobody clearly" if unclear else "Nobody"
        told += [
            who("Waiting less", "lower") or f"{nobody} waits less.",
            who("Waiting longer", "higher") or f"{nobody} waits longer.",
            unclear,
            who("Finishing sooner", "lower", "turnaround"),
            who("Finishing later", "higher", "turnaround"),
        ]
    others = ("gpu_mean_wait", "throughput", "utilisation", "gpu_utilisation", "lost_core_hours")
    return list(filter(None, [*told, *(moved(answer, variant, key) for key in others)]))


def moved(answer: Answer, variant: int, key: str) -> str:
    estimates, figure = answer.across(POOL, key), FIGURES[key]
    before, after = estimates[0], estimates[variant]
    if not (before and after and after.change) or after.verdict == "same":
        return ""
    ends = f"from {value(before.mean, figure.form)} to {value(after.mean, figure.form)}"
    return f"{figure.title}: {'up' if after.change > 0 else 'down'} {ends}."
