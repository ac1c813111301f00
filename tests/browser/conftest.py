import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.driving import CHROMIUM_FLAGS, Visit
from tests.serving import PATIENCE, need_program

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = need_program("chromium")
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture
def visit(browser):
    """Opens an address. Afterwards: no console error, and no request to anywhere else."""
    visits = []

    def open_address(url, **options):
        visits.append(Visit(browser, url, **options))
        return visits[-1]

    yield open_address
    for each in visits:
        each.context.close()
    assert [problem for each in visits for problem in each.problems] == []
