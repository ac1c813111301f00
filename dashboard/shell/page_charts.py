"""Draws a page only for its charts, which is how a board can hold a chart of any page."""

from dataclasses import replace

from caraway.boards.library import BoardLibrary
from caraway.boards.storage import DatabaseStorage, FolderStorage
from caraway.errors import InputError
from dashboard.context.console import Console
from dashboard.context.drawn_chart import DrawnChart
from dashboard.context.view import View
from dashboard.pages.menu import PAGES
from dashboard.widgets import run_progress

# A board that held a board's chart could hold itself.
PINNABLE_PAGES = [path for path in PAGES if path != "boards"]


def board_library(console: Console) -> BoardLibrary:
    folder = console.boards_folder
    storage = DatabaseStorage(console.store) if folder is None else FolderStorage(folder)
    return BoardLibrary(storage, console.store, PINNABLE_PAGES)


def charts_of(view: View) -> list[DrawnChart] | None:
    """The charts of a view's page, in order. None while its run is under way."""
    if view.path not in PINNABLE_PAGES:
        raise InputError("this page has no charts to pin")
    page = PAGES[view.path]
    if page.shows_run or "run" in view.params:
        # A run has pools and a clock of its own.
        view = replace(view, shows_run=True)
    page.prepare(view)
    if run := run_progress.request_run(view):
        if run.state in ("failed", "cancelled"):
            raise InputError(run.message)
        if run.run is None:
            return None
        view.finished_run = run.run
    page.body(view)
    return view.charts
