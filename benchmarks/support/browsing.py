"""What is measured inside Chromium: the first teeth, and how busy an open page keeps it."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
from playwright.sync_api import Browser, CDPSession, Page

from tests.browser.driving import SET_HIDDEN
from tests.serving import PATIENCE, Server

WINDOW = {"width": 1280, "height": 900}

# Ten falls of 15 jobs or more, in a line that has been drawn.
TEETH_DRAWN = """() => [...document.querySelectorAll(".js-plotly-plot")].some(plot =>
    plot.querySelector(".js-line") && plot.data.some(({y}) =>
        y.filter((value, i) => value !== null && y[i - 1] - value >= 15).length >= 10))"""


def seconds_to_teeth(browser: Browser, command: Sequence[str | Path]) -> float:
    """With an empty data folder, and nothing in the browser's cache."""
    with browser.new_page(viewport=WINDOW) as page:
        began = time.monotonic()
        with Server(ready=None, command=command) as server:
            page.goto(server.url, wait_until="commit")
            page.wait_for_function(TEETH_DRAWN, polling=50, timeout=1000 * PATIENCE)
            return time.monotonic() - began


class Busy(NamedTuple):
    """Per cents of the main thread's time."""

    total: float
    # Scripts, style and layout. The rest is painting, and Chromium's collecting of garbage.
    for_page: float


def busy_shares(browser: Browser, tabs: Sequence[tuple[Server, bool]], seconds: int) -> list[Busy]:
    """How much the main thread works on a Schedulers page, in each tab.

    A tab is a server and whether it is hidden. All are open at once, each in its own process.
    """
    with ExitStack() as stack:
        pages = [stack.enter_context(browser.new_page(viewport=WINDOW)) for _ in tabs]
        sessions = [_open(page, *tab) for page, tab in zip(pages, tabs, strict=True)]
        pages[0].wait_for_timeout(300 * seconds)
        used, began = [_task_seconds(session) for session in sessions], time.monotonic()
        pages[0].wait_for_timeout(1000 * seconds)
        return [
            Busy(*100 * (_task_seconds(session) - before).clip(0) / (time.monotonic() - began))
            for session, before in zip(sessions, used, strict=True)
        ]


def _open(page: Page, server: Server, hidden: bool) -> CDPSession:
    page.set_default_timeout(1000 * PATIENCE)
    page.goto(f"{server.url}schedulers")
    page.locator(".chart").last.locator(".nsewdrag").wait_for(state="attached")
    page.locator(".ag-cell").first.wait_for()
    # A browser without a window hides no tab, so the page is told what it would be told.
    page.evaluate(SET_HIDDEN, hidden)
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    return session


def _task_seconds(session: CDPSession) -> np.ndarray:
    listed = session.send("Performance.getMetrics")["metrics"]
    metrics = {metric["name"]: metric["value"] for metric in listed}
    for_page = sum(metrics[f"{what}Duration"] for what in ("Script", "RecalcStyle", "Layout"))
    return np.array([metrics["TaskDuration"] - metrics["DevToolsCommandDuration"], for_page])
