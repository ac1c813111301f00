"""Boards: the list of them, and one board to look at, arrange or leave on a wall."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from dash import html
from msgspec.structs import replace

from caraway.boards.library import BoardLibrary, Entry
from caraway.errors import CarawayError, InputError
from caraway.text.counts import count_of
from dashboard.charts import pins
from dashboard.context.console import Role
from dashboard.context.view import Changes, NoPoolsError, View, covering
from dashboard.pages.boards.cards import BUTTONS, board_grid
from dashboard.pages.page import Page
from dashboard.widgets import blocks, controls
from dashboard.widgets.blocks import Part
from dashboard.widgets.commands import Question, command
from dashboard.widgets.controls import sign_in_note
from dashboard.widgets.watch import watch_strip

HOW_TO_PIN = "Press Pin on a chart of any page, and name a board for it."
HOW_TO_ARRANGE = "Drag a chart by its title, or use its buttons. Each change is saved at once."
MAX_TITLES_LISTED = 6
# So that a file which was edited or pulled shows soon, whatever the range.
LONGEST_KEEP = 10.0
# By form, what the timeline says was done to the board.
EDITS = {
    "arrange": "arranged",
    "new-board": "made",
    "restore": "put a chart back",
    "keep-range": "kept a range",
    "rename": "renamed",
    "board-text": "edited as text",
    "delete": "deleted",
}


def _entry(view: View) -> Entry | None:
    """The board on view. A kiosk with none named shows the first."""
    if view.console.role == Role.GUEST:
        return None
    if "board" in view.params:
        return view.shared.boards.entry(view.params["board"])
    return next(iter(view.shared.boards.entries()), None) if view.is_kiosk else None


def _is_arranging(view: View) -> bool:
    return "arrange" in view.params and not (view.console.read_only or view.is_kiosk)


def prepare(view: View) -> None:
    if entry := _entry(view):
        names = pins.pool_names(entry.board.pins)
        view.named_pools = [pool for pool in view.pools if pool.name in names]
        view.saved_range = entry.board.start, entry.board.end
        # A pool's usage may reach further back than its samples.
        usage = pins.pool_names([pin for pin in entry.board.pins if pin.page.startswith("usage")])
        jobs = (view.job_span(pool) for pool in view.named_pools if pool.name in usage)
        view.span = covering([view.span, *jobs])


def _edit(form: str, view: View, fields: Mapping[str, str]) -> Changes:
    view.require_administrator("its boards cannot be changed")
    name, boards = view.params.get("board", ""), view.shared.boards
    changes: Changes = {}
    match form:
        case "arrange":
            _arrange(boards, name, fields)
        case "new-board":
            name = boards.create(fields["text"])
            changes = {"board": name}
        case "restore":
            boards.restore(name)
        case "keep-range":
            start, end = view.range_params
            boards.change(name, lambda board: replace(board, start=start, end=end))
            changes = {"from": None, "to": None}
        case "rename":
            boards.retitle(name, fields["text"], fields["title"])
        case "board-text":
            boards.replace_text(name, fields["text"], fields["revision"])
        case "delete":
            boards.delete(name, fields["revision"])
            changes = dict.fromkeys(view.params)
    view.console.record_action("edit", f"board {name}: {EDITS[form]}")
    return changes


def _arrange(boards: BoardLibrary, name: str, fields: Mapping[str, str]) -> None:
    key = fields["chart"]
    if "onto" in fields:
        boards.change(name, lambda board: board.moved_onto(key, fields["onto"]))
    elif fields["change"] == "remove":
        boards.remove(name, key)
    elif change := next((each for each in BUTTONS if each == fields["change"]), None):
        boards.change(name, lambda board: board.changed(key, change))
    else:
        raise InputError("a chart cannot be changed in that way")


def _summary_card(view: View, entry: Entry) -> Part:
    board, address = entry.board, {"board": entry.name, "utc": view.params.get("utc")}
    titles = [pin.title or ", ".join(pin.metrics) for pin in board.pins]
    listed = ", ".join(titles[:MAX_TITLES_LISTED]) + (", …" if titles[MAX_TITLES_LISTED:] else "")
    kiosk = blocks.link("Kiosk", view.link("boards", {**address, "kiosk": "1"}), "tool")
    content = blocks.notice(entry.problem, "critical") if entry.problem else html.P(listed)
    title = blocks.link(board.title, view.link("boards", address))
    return blocks.card(title, [content], [kiosk], count_of(len(titles), "chart"))


def _listing(view: View) -> list[Part]:
    if (note := sign_in_note(view, "see boards, or pin charts to one")) is not None:
        return [note]
    cards = [_summary_card(view, entry) for entry in view.shared.boards.entries()]
    advice = "" if view.console.read_only else HOW_TO_PIN
    if not (cards or view.pools):
        raise NoPoolsError
    if not cards:
        return [blocks.notice(f"There are no boards yet. {advice}")]
    return [blocks.intro(advice) if advice else None, blocks.grid(cards)]


def draw_banners(view: View) -> list[Part]:
    """These follow the clock even when the charts are drawn seldom, or paused."""
    with suppress(CarawayError):  # The body says what is wrong.
        prepare(view)
        if entry := _entry(view):
            problem = blocks.notice(entry.problem, "critical") if entry.problem else None
            return [*watch_strip(view, entry.board.title, view.named_pools), problem]
    return []


def _owner_tools(view: View, entry: Entry) -> list[Part]:
    title = entry.board.title
    keep = command("Save this range", "keep-range", {}, "Save this range with the board")
    tools: list[Part] = [keep] if view.range_params != view.saved_range else []
    if not _is_arranging(view):
        return [*tools, blocks.link("Arrange", view.href({"arrange": "1", "paused": None}), "tool")]
    if entry.name in view.shared.boards.removed:
        tools.append(command("Undo Remove", "restore", {}, "Put the removed chart back"))
    renaming = Question("Rename the board", "Name", value=title)
    deleting = Question(f"Delete {title}?", submit="Delete", help="This cannot be undone.")
    return [
        *tools,
        command("Rename", "rename", {"title": title}, "Rename the board", renaming),
        command("Delete", "delete", {"revision": entry.revision}, "Delete the board", deleting),
        blocks.link("Done", view.href({"arrange": None}), "button"),
    ]


def draw_controls(view: View) -> list[Part]:
    if view.is_kiosk:
        return []
    if (entry := _entry(view)) is None:
        naming = Question("New board", "Name", submit="Create")
        new = command("New board", "new-board", {}, "New board", naming)
        return [] if view.console.read_only else [new]
    titles = {each.name: each.board.title for each in view.shared.boards.entries()}
    kiosk = view.href({"kiosk": "1", "arrange": None, "paused": None})
    return [
        controls.choice("Board", "board", titles, entry.name, resets="from to"),
        blocks.link("Kiosk", kiosk, "tool", title="Fill the screen, for a wall"),
        *(() if view.console.read_only else _owner_tools(view, entry)),
    ]


def draw_inputs(view: View) -> list[Part]:
    if (entry := _entry(view)) is None or not _is_arranging(view):
        return []
    fields = [
        controls.text_field("board-text", "text", f"{entry.name}.toml", entry.text, rows=16),
        controls.field("board-text", "revision", "Revision", entry.revision, readOnly=True),
    ]
    form = controls.form(
        "board-text", fields, "Save the text", done="Board saved", draft=entry.name
    )
    return [blocks.folded("Edit as text", [form], open=bool(entry.problem))]


def draw_body(view: View) -> list[Part]:
    if (entry := _entry(view)) is None:
        return _listing(view)
    keyed, arranging = entry.board.pins_by_key(), _is_arranging(view)
    if not keyed:
        advice = "" if view.console.read_only else HOW_TO_PIN
        return [] if entry.problem else [blocks.notice(f"This board has no charts. {advice}")]
    grid = board_grid(view, keyed, pins.draw_pins(view, keyed), arranging)
    return [grid, blocks.intro(HOW_TO_ARRANGE) if arranging else None]


PAGE = Page(
    "boards",
    "Boards",
    draw_body,
    draw_controls,
    draw_inputs,
    banners=draw_banners,
    forms={form: partial(_edit, form) for form in EDITS},
    of_one_pool=False,
    refresh_seconds=2,
    longest_keep=LONGEST_KEEP,
    # A board has a range of its own, so the menu brings none from another page.
    has_range=lambda view: view.path == "boards" and ("board" in view.params or view.is_kiosk),
    prepare=prepare,
    users_see="nothing",
)
