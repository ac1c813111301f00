"""Two people on one board, and one whose connection drops: nothing is lost without a word."""

import pytest
from playwright.sync_api import expect

from tests.serving import ONE_POOL, ONE_POOL_NAME, Server

pytestmark = pytest.mark.browser

WALL = f'title = "Wall"\n[[chart]]\ntitle = "Idle"\npools = ["{ONE_POOL_NAME}"]\n'
WALL += 'metrics = ["TotalIdleJobs"]\n'
TYPED = WALL.replace('Idle"', 'Waiting"')


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("boards")


@pytest.fixture(scope="module")
def server(folder):
    with Server(*ONE_POOL, "--interval", "60", "--boards", folder) as server:
        yield server


@pytest.fixture
def board(folder, request):
    """Each test has its own, since the server keeps a drawing for a while."""
    path = folder / f"{request.node.name}.toml"
    path.write_text(WALL)
    return path


@pytest.fixture
def arrange(visit, server, board):
    return lambda: visit(f"{server.url}boards?board={board.stem}&arrange=1")


def press(tab, name):
    tab.page.get_by_role("button", name=name, exact=True).last.click()


def type_text(tab):
    tab.page.get_by_text("Edit as text").click()
    tab.page.locator("textarea").fill(TYPED)


def begin_renaming(tab, title):
    press(tab, "Rename the board")
    tab.page.get_by_role("dialog").get_by_label("Name").fill(title)


@pytest.mark.long
def test_neither_a_rename_nor_unsaved_text_is_lost_to_the_other(arrange, board):
    ann, ben = arrange(), arrange()
    type_text(ann)
    begin_renaming(ann, "Ann's")
    begin_renaming(ben, "Ben's")
    press(ben, "Save")
    expect(ben.page.get_by_role("dialog")).to_have_count(0)
    press(ann, "Save")
    expect(ann.page.get_by_role("dialog")).to_contain_text("renamed it Ben's")
    press(ann, "Cancel")

    # Each of these has the server send the form again, with Ben's text.
    for redraw in (lambda: ann.follow("1h"), lambda: ann.go(ann.page.url)):
        redraw()
        expect(ann.page.get_by_text("not saved yet")).to_be_visible()
        expect(ann.page.locator("textarea")).to_have_value(TYPED)
    press(ann, "Save the text")
    expect(ann.page.locator(".message")).to_contain_text('''title = "Ben's"''')
    assert "Ben's" in board.read_text()
    press(ann, "Save mine over it")
    expect(ann.page.get_by_text("Board saved")).to_be_visible()
    expect(ann.page.get_by_text("not saved yet")).to_be_hidden()
    assert board.read_text() == TYPED


def test_a_change_made_offline_says_so_and_can_be_made_again(arrange, board):
    tab = arrange()
    type_text(tab)
    tab.context.set_offline(True)
    press(tab, "Make Idle wider")
    expect(tab.page.locator("#confirmation")).to_contain_text("may not have been saved")
    press(tab, "Save the text")
    expect(tab.page.locator(".message")).to_contain_text("may not have been saved")
    tab.context.set_offline(False)
    press(tab, "Save the text")
    expect(tab.page.locator(".pin h2")).to_have_text("Waiting")
    assert board.read_text() == TYPED

    tab.page.locator("textarea").fill("a slip")
    press(tab, "Discard it")
    expect(tab.page.locator("textarea")).to_have_value(TYPED)
    tab.page.close()
    tab.problems[:] = [each for each in tab.problems if "Error" not in each and "ERR_" not in each]
