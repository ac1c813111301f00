"""Every page, in the order of the menu."""

from importlib import import_module

from dashboard.pages.page import Page

# Each is a file of this folder that defines PAGE.
MODULES = (
    "overview",
    "schedulers",
    "compare",
    "what_if",
    "rewindow",
    "negotiator",
    "fair_share",
    "slots",
    "alerts",
    "scenarios",
)

_pages: list[Page] = [import_module(f"dashboard.pages.{name}").PAGE for name in MODULES]
PAGES = {page.path: page for page in _pages}
