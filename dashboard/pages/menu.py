"""Every page, in the groups and order of the menu."""

from importlib import import_module

from dashboard.pages.page import Page

# Each name is a file of this folder that defines PAGE.
GROUPS = {
    "Watch": ("my_jobs", "overview", "alerts", "timeline", "boards"),
    "Inspect": ("schedulers", "jobs", "usage", "negotiator", "fair_share", "slots", "machine"),
    "Experiment": ("compare", "what_if", "rewindow", "before_after", "scenarios"),
}

MENU: dict[str, list[Page]] = {
    group: [import_module(f"dashboard.pages.{name}").PAGE for name in names]
    for group, names in GROUPS.items()
}
PAGES = {page.path: page for pages in MENU.values() for page in pages}
