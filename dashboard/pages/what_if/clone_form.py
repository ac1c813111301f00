"""What if on a clone of a stored pool: the question, the answer, and the back-test."""

from collections.abc import Mapping
from contextlib import suppress

from dash import html

from caraway.clone.cloning import missing_for_clone
from caraway.errors import CarawayError, InputError
from caraway.experiments.workers.work import Backtesting, Cloned, present_clone
from caraway.text.counts import count_of
from caraway.text.times import format_time, parse_range
from dashboard.context.run_links import (
    BACKTEST,
    CHOICE_PARAMS,
    clone_params,
    has_question,
    run_request,
    shows_backtest,
)
from dashboard.context.view import Changes, View, encode_params, read_params
from dashboard.pages.runs import backtest, quota_form, results
from dashboard.pages.what_if import question
from dashboard.widgets import blocks, controls, readable, run_progress
from dashboard.widgets.blocks import Part

FORM = "clone"
CONFIG_HINT = (
    "Optional: the pool's present config, for what its daemons did not give. It reads no file"
    " and runs no command."
)


def _backtesting(view: View) -> Backtesting:
    return Backtesting(present_clone(run_request(view.console, view.params).options))


def _cloned(view: View) -> Cloned | None:
    """None until it is ready, and where the body says why there is none."""
    with suppress(CarawayError):
        return run_progress.status_of(view, _backtesting(view).cloning).run
    return None


def _missing(view: View) -> str | None:
    if view.console.role.sees_totals_only:
        return None  # The body says that it is not theirs to run.
    pool = view.console.store.pool(view.params["clone"])
    return missing_for_clone(view.console.store, pool.name) if pool else None


def has_range(view: View) -> bool:
    return not shows_backtest(view.params) or view.span is not None


def prepare(view: View) -> None:
    # A back-test has no samples to take the range from.
    if shows_backtest(view.params):
        cloned = _cloned(view)
        view.span = cloned.period if cloned else None


def ask(view: View, fields: Mapping[str, str]) -> Changes:
    try:
        times = parse_range(fields["since"].strip(), fields["until"].strip(), view.now)
    except InputError as error:
        error.option = "until" if error.option == "to" else "since"
        raise
    if times[0] and times[1] and times[0] > times[1]:
        raise InputError("the period ends before it begins", option="until")
    since, until = (None if time is None else format_time(time) for time in times)
    changes = {
        **question.asked(fields),
        **question.packed_texts(view, fields, "config", "variant"),
        "set": [line.strip() for line in fields["set"].splitlines() if line.strip()],
        "setfactor": question.words(fields["setfactor"]),
        "since": since,
        "until": until,
        "tab": None,
        "metric": None,
    }
    asked = read_params(encode_params(view.params, changes))
    if not has_question(asked) and clone_params(asked) == clone_params(view.params):
        raise InputError("nothing is changed yet; add machines, vary a knob or give another period")
    return run_progress.checked(view, changes)


def _about(cloned: Cloned | None) -> str:
    if cloned is None:
        return ""
    start, end = cloned.period
    size = f"{count_of(cloned.machines, 'machine')} and {count_of(cloned.jobs, 'job')}"
    length = readable.duration(end - start)
    return f"{size}, over the {length} from {format_time(start)} to {format_time(end)}"


def _downloads(view: View) -> list[Part]:
    params = clone_params(view.params)
    plain, nameless = (view.link("clone.toml", {**params, "anonymise": on}) for on in (None, "1"))
    return [
        blocks.download("Save as a scenario", plain, "Save the clone as a scenario file"),
        blocks.download("Save without names", nameless, "Save the clone with its names replaced"),
    ]


def draw_inputs(view: View) -> list[Part]:
    if _missing(view):
        return []
    params, cloned = view.params, _cloned(view)
    *varied, spare = question.vary_fields(view, FORM, "one or more")
    sets = "\n".join(params.getlist("set"))
    more = [
        controls.text_field(FORM, "set", "Changes, one KNOB=VALUE a line", sets, rows=6),
        *question.text_fields(FORM, "config", question.linked_texts(view, "config"), CONFIG_HINT),
        *question.text_fields(FORM, "variant", question.linked_texts(view, "variant")),
        html.Div(
            [
                *spare,
                question.param_field(view, FORM, "setfactor", "Set factors", "alice=2"),
                question.deal_field(view, FORM),
                question.param_field(view, FORM, "seeds", "Seeds", "5"),
            ],
            className="fields",
        ),
    ]
    knob_and_period = [
        *(each for pair in varied for each in pair),
        question.param_field(view, FORM, "since", "Period from (UTC)", "a week before"),
        question.param_field(view, FORM, "until", "To", "the newest job"),
    ]
    is_used = any(n in params for n in ("set", "config", "variant", "setfactor", "deal-users"))
    fields = [
        html.Div(
            question.change_fields(view, FORM, cloned and cloned.commonest), className="fields"
        ),
        *knob_and_period,
        blocks.folded(
            question.CHOICE_TITLE,
            [html.Div(question.choice_fields(view, FORM), className="fields")],
            "after",
            open=any(name in params for name in CHOICE_PARAMS),
        ),
        blocks.folded(
            "More knobs, your config, a whole new config, and seeds",
            [html.Div(more, className="fields")],
            "after",
            open=is_used,
        ),
    ]
    pool = view.console.store.pool(params["clone"])
    title = f"What if, on a clone of {pool.label if pool else params['clone'][:80]}"
    about = [_about(cloned), *(_downloads(view) if cloned or "cancelled" in params else [])]
    content = [controls.form(FORM, fields, "Run"), question.knob_list()]
    tabs = [
        ("Answer", view.href({"tab": None, "cancelled": None}), not shows_backtest(params)),
        ("Back-test", view.href({"tab": BACKTEST, "cancelled": None}), shows_backtest(params)),
    ]
    return [
        question.folded_if_answered(view, title, [html.P(about, className="links help"), *content]),
        html.Div(controls.segments("View", tabs)) if has_question(params) else None,
    ]


def draw_body(view: View) -> list[Part]:
    # Every pool has a button that leads here, so a lack of data is no mistake of the viewer's.
    if missing := _missing(view):
        overview = blocks.link("Open Overview", view.link("overview"))
        return [blocks.notice([f"There is nothing to clone yet: {missing}. ", overview])]
    status = run_progress.status_of(view, _backtesting(view))
    if status.run is None:
        return run_progress.progress_notice(view, status)
    if shows_backtest(view.params):
        # The clone may have been finished since `prepare` looked.
        view.span = status.run.period
        heading = html.H2("Back-test: the period replayed with no change", className="section")
        cloned = _cloned(view)
        quotas = quota_form.draw(view, cloned.quotas, open=True) if cloned else None
        return [quotas, heading, *backtest.draw(view, status.run)]
    return results.results(view, None, status.run)
