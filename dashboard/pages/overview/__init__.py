"""Overview: the pools from the worst down, their totals, and the sampling's health."""

from collections import Counter
from collections.abc import Mapping, Sequence

from dash import html

from caraway.analysis.pool.display_names import set_display_name
from caraway.errors import InputError
from caraway.findings.judge import THRESHOLDS_KEY
from caraway.findings.thresholds_file import read_thresholds, write_thresholds
from caraway.overview.survey import RankedPool, Ranking
from caraway.overview.totals import Total
from caraway.text.counts import count_of
from caraway.text.source import Source
from caraway.text.times import parse_duration
from dashboard.context.view import Changes, NoPoolsError, View
from dashboard.pages.overview.pool_card import STATES, UNKNOWN, count_tiles, pool_card
from dashboard.pages.page import Page
from dashboard.widgets import blocks, controls
from dashboard.widgets.blocks import Part
from dashboard.widgets.controls import Paging, sign_in_note
from dashboard.widgets.import_box import import_box
from dashboard.widgets.sampling_health import sampling_health

FILE_DECIDES = "Caraway was started with a thresholds file, which decides. Edit it and restart."
NO_POOLS = "There are no pools yet. Import saved ads, or start Caraway on a pool."
# By a ranked pool's level. They count pools, not findings.
VERDICTS = ("ok", "with warnings", "critical")
POOLS_PER_PAGE = 8
SPANS = ("1h", "6h", "1d", "7d")


def _thresholds_box(view: View) -> Part:
    text = write_thresholds(view.console.current_thresholds())
    if view.console.thresholds is not None:
        content = [blocks.intro(FILE_DECIDES), blocks.config_lines(text)]
        return blocks.folded("Thresholds for findings", content)
    label = "Empty the box and save to go back to the defaults"
    fields = [controls.text_field("thresholds", "text", label, text, rows=12)]
    form = controls.form("thresholds", fields, "Save", done="Thresholds saved")
    return blocks.folded("Thresholds for findings", [form])


def save_thresholds(view: View, fields: Mapping[str, str]) -> Changes:
    view.require_administrator("thresholds cannot be changed")
    if view.console.thresholds is not None:
        raise InputError(FILE_DECIDES)
    text = fields["text"]
    checked = write_thresholds(read_thresholds(Source("thresholds", text))) if text.strip() else ""
    view.console.store.put(THRESHOLDS_KEY, checked.encode())
    view.console.record_action("edit", "set the thresholds" if checked else "reset the thresholds")
    return {}


def rename_pool(view: View, fields: Mapping[str, str]) -> Changes:
    view.require_administrator("pools cannot be renamed")
    set_display_name(view.console.store, fields["pool"], fields["text"])
    view.console.record_action("edit", f"named the pool {fields['text']!r}", fields["pool"])
    return {}


def _span(view: View) -> str:
    return next(iter(view.chosen("last", SPANS, 1)), SPANS[0])


def draw_inputs(view: View) -> list[Part]:
    if view.console.read_only:
        return [sign_in_note(view, "import saved ads or change thresholds")]
    # Above a live pool they would stand between an administrator and its trouble.
    place = "last" if any(pool.origin == "live" for pool in view.pools) else "first"
    return [html.Div([import_box(view), _thresholds_box(view)], className=f"drawers {place}")]


def draw_controls(view: View) -> list[Part]:
    if not view.pools:
        return []
    spans = [(span, view.href({"last": span}), span == _span(view)) for span in SPANS]
    found: list[Part] = [controls.segments("Span of the charts", spans)]
    if len(view.pools) > POOLS_PER_PAGE or "find" in view.params:
        found.append(controls.search_form(view, "Pool", "part of a name"))
    return found


def _verdict(ranking: Ranking) -> Part:
    """How many pools are in each state. Simulated ones count only where there is no other."""
    real = [each for each in ranking.ranked if each.pool.origin != "simulated"]
    counted = real or ranking.ranked
    known = [each for each in counted if not each.is_unknown]
    levels = Counter(each.level for each in known if each.is_judged or each.level)
    badges = [
        blocks.badge(f"{count:,} {VERDICTS[level]}", STATES[level])
        for level, count in sorted(levels.items(), reverse=True)
    ]
    if unknown := len(counted) - len(known):
        badges.append(blocks.badge(f"{unknown:,} {UNKNOWN}", "info"))
    pools = count_of(len(counted), "pool" if real else "simulated pool")
    others = len(ranking.ranked) - len(counted)
    notes = [f"and {count_of(others, 'simulated pool')}"] if others else []
    if ranking.pending:
        notes.append(f"still judging {ranking.pending:,}, so the order may change")
    line = [html.Strong(pools), *badges, html.Span("; ".join(notes), className="help")]
    return html.P(line, className="standing")


def _total_card(origin: str, total: Total) -> Part:
    figures = count_tiles(total, total)
    counts = (
        (total.shared_schedds, "schedd", "in several pools, counted once"),
        (total.repeated_pools, "pool", "with the slots of another, counted once"),
        (total.silent_pools, "pool", "with no current figures, left out"),
    )
    notes = ["Each as of its own last sample"] if origin == "imported" else []
    notes += [f"{count_of(count, noun)} {how}" for count, noun, how in counts if count]
    card = blocks.card(f"All {origin} pools", [blocks.tiles(figures)], help=". ".join(notes))
    return html.Div(card, className="total")


def _matching(view: View, ranked: Sequence[RankedPool]) -> list[RankedPool]:
    words = view.params.get("find", "").casefold().split()
    return [
        each
        for each in ranked
        if all(word in f"{each.pool.label} {each.pool.name}".casefold() for word in words)
    ]


def draw_body(view: View) -> list[Part]:
    if not view.pools and view.console.hidden().pools:
        raise NoPoolsError
    if not view.pools:
        return [blocks.notice(NO_POOLS), *sampling_health(view, [])]
    ranking = view.shared.survey.rank(view.pools, view.now)
    view.is_unfinished = ranking.pending > 0
    matching = _matching(view, ranking.ranked)
    paging = Paging(view, "page", len(matching), POOLS_PER_PAGE)
    shown, seconds = matching[paging.first : paging.last], int(parse_duration(_span(view)))
    pager = paging.links("pools", " pools, the worst first")
    totals = [_total_card(origin, total) for origin, total in ranking.totals.items()]
    has_trouble = any(each.level for each in shown)
    return [
        html.Div([_verdict(ranking), pager], className="overview"),
        *(() if has_trouble else totals),
        html.Div([pool_card(view, each, seconds) for each in shown], className="pools"),
        pager if shown else blocks.notice("No pool has that in its name."),
        *(totals if has_trouble else ()),
        *sampling_health(view, [each.pool for each in shown]),
    ]


PAGE = Page(
    "overview",
    "Overview",
    draw_body,
    draw_controls,
    draw_inputs,
    forms={"thresholds": save_thresholds, "display-name": rename_pool, "find": controls.search},
    of_one_pool=False,
    refresh_seconds=5,
    has_range=lambda view: False,
)
