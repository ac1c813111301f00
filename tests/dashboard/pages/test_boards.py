"""Boards: pinning, arranging, their files, and what a public viewer may do."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from caraway.errors import InputError
from dashboard.pages.menu import PAGES
from dashboard.shell import screen
from dashboard.shell.page_charts import board_library
from tests.dashboard.pages.conftest import NOW, between
from tests.serving import ROOT

BOARD = "/boards?board=wall"
TWO_POOLS = """\
# Kept in git.
title = "Wall"
from = "all"

[[chart]]
title = "Idle"
pools = ["a", "b"]
metrics = ["totalidlejobs"]

[[chart]]
title = "Gone"
pools = ["gone"]
metrics = ["TotalHeldJobs"]
"""


@pytest.fixture
def pools(load, tmp_path):
    for pool, idle in (("a", (1, 2, 3)), ("b", (10, 20, 30))):
        rows = [f"{1_790_000_000 + 15 * n},{pool},schedd,s,{idle[n]},0" for n in range(3)]
        path = tmp_path / f"{pool}.csv"
        path.write_text("\n".join(["time,pool,kind,name,TotalIdleJobs,Autoclusters", *rows]))
        load(pool, path)


@pytest.fixture
def folder(tmp_path, pools):
    (tmp_path / "boards").mkdir()
    (tmp_path / "boards" / "wall.toml").write_text(TWO_POOLS)
    return tmp_path / "boards"


def commands(page):
    """By label, the form and the fields of each button that submits by itself."""
    buttons = [each for each in page.props("Button") if "data-command" in each]
    return {each["aria-label"]: json.loads(each["data-command"]) for each in buttons}


def press(site, address, label, **typed):
    command = commands(site.open(address))[label]
    return site.submit(address, command["form"], **command["fields"], **typed)


def totals(page):
    """The sum of all values of each chart."""
    charts = (graph["figure"]["data"] for graph in page.props("Graph"))
    return [sum(y or 0 for trace in traces for y in trace["y"]) for traces in charts]


def titles(site):
    return [heading["children"] for heading in site.open(BOARD).props("H2")]


def test_pin_from_two_pools_then_reorder_resize_and_remove(make_site, pools):
    site, arranging = make_site(), f"{BOARD}&arrange=1"
    press(site, "/schedulers?pool=a", "Pin Autoclusters", text="Wall")
    press(site, "/schedulers?pool=b", "Pin Jobs in the queue", text="wall")
    assert "already" in press(site, "/schedulers?pool=a", "Pin Autoclusters", text="Wall")
    press(site, arranging, "Move Jobs in the queue earlier")
    press(site, arranging, "Make Autoclusters wider")
    press(site, arranging, "Make Autoclusters taller")

    restarted = make_site()
    page = restarted.open(BOARD)
    assert titles(restarted) == ["Jobs in the queue", "Autoclusters"]
    assert page.card("Jobs in the queue").lines["idle"] == [10, 20, 30]
    sizes = [each["style"] for each in page.props("Div") if each.get("className") == "pin"]
    assert sizes == [{"--width": 4, "--height": 1}, {"--width": 6, "--height": 2}]
    press(restarted, arranging, "Remove Jobs in the queue")
    assert titles(restarted) == ["Autoclusters"]


def test_every_chart_of_every_page_can_be_pinned_and_shows_the_same(site, load, recordings):
    for name in ("status-any.ads", "queue.ads", "history.ads"):
        load("p", recordings / "mixed-queue" / name)
    for path in (path for path, page in PAGES.items() if not page.shows_run):
        address, board = f"/{path}?pool=p", path.replace("/", "-")
        page = site.open(address)
        buttons = [each for each in page.props("Button") if each["children"] == "Pin"]
        assert len(buttons) == len(page.props("Graph")), path
        for button in buttons:
            chart = json.loads(button["data-command"])["fields"]["chart"]
            assert "address" in site.outcome(address, "pin", chart=chart, text=board), chart
        # Overview's charts are cut down, and each has a range of its own.
        if buttons and path != "overview":
            assert totals(site.open(f"/boards?board={board}")) == pytest.approx(totals(page)), path


def test_a_file_mixes_pools_and_a_missing_one_spoils_no_other_chart(make_site, folder):
    site = make_site(boards_folder=folder)
    page = site.open(BOARD)
    assert list(page.card("Idle").lines.values()) == [[1, 2, 3], [10, 20, 30]]
    assert "unknown pool 'gone'" in page.card("Gone").text
    press(site, f"{BOARD}&arrange=1", "Remove Gone")
    text = (folder / "wall.toml").read_text()
    assert text.startswith("# Kept in git.\n")
    assert "Gone" not in text


@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [
        ('"Idle"', "Idle", "wall.toml:6: "),
        ("totalidlejobs", "TotalIdelJobs", "wall.toml:8: chart 1: .*TotalIdleJobs"),
        ('"all"', '"teatime"', "wall.toml:3: .*teatime"),
        ('title = "Gone"', "width = 13", "wall.toml:11: chart 2: width is 13"),
        ('title = "Gone"', 'colour = "red"', "wall.toml:11: chart 2: unknown key 'colour'"),
        ('pools = ["gone"]', "", "wall.toml:10: chart 2: no pools"),
    ],
)
def test_a_malformed_file_is_refused_with_its_line(make_site, folder, good, bad, message):
    (folder / "wall.toml").write_text(TWO_POOLS.replace(good, bad))
    with pytest.raises(InputError, match=message):
        board_library(make_site(boards_folder=folder).console).check()


def test_a_file_that_breaks_later_keeps_its_charts_and_is_not_written_over(make_site, folder):
    site, broken = make_site(boards_folder=folder), TWO_POOLS + "[[chart"
    remove = commands(site.open(f"{BOARD}&arrange=1"))["Remove Idle"]
    (folder / "wall.toml").write_text(broken)
    page = site.open(BOARD)
    assert "wall.toml" in page.text
    assert page.card("Idle").lines
    assert "mend" in site.submit(BOARD, remove["form"], **remove["fields"])
    assert (folder / "wall.toml").read_text() == broken


def test_a_public_viewer_changes_nothing(make_site, folder):
    owner, public = (make_site(boards_folder=folder, read_only=flag) for flag in (False, True))
    for address in (f"{BOARD}&arrange=1&from=now-1h", "/schedulers", "/overview"):
        assert commands(public.open(address)) == {}
        offered = commands(owner.open(address))
        assert offered
        for command in offered.values():
            assert "public" in public.submit(address, command["form"], **command["fields"], text="")
    assert "public" in public.submit(BOARD, "board-text", text='title = "x"', revision="")
    assert [path.read_text() for path in folder.iterdir()] == [TWO_POOLS]


def test_a_board_that_has_changed_since_it_was_shown_is_not_deleted(make_site, folder):
    site, address = make_site(boards_folder=folder), f"{BOARD}&arrange=1"
    delete = commands(site.open(address))["Delete the board"]
    press(site, address, "Remove Gone")
    assert "just changed" in site.submit(address, delete["form"], **delete["fields"])
    assert (folder / "wall.toml").stat().st_mode & 0o777 == 0o600
    press(site, address, "Delete the board")
    assert list(folder.iterdir()) == []


def test_the_manuals_example_is_a_board(make_site, folder):
    [text] = re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / "boards.md").read_text(), re.DOTALL)
    (folder / "wall.toml").write_text(text)
    assert titles(make_site(boards_folder=folder)) == re.findall(r'\]\]\ntitle = "(.*)"', text)


def test_a_drawing_that_a_change_overtakes_is_not_shown_again(make_site, folder, monkeypatch):
    site, address = make_site(boards_folder=folder), f"{BOARD}&arrange=1"
    remove = commands(site.open(f"{address}&paused=1"))["Remove Idle"]

    def remove_meanwhile(**parts):
        monkeypatch.undo()
        with ThreadPoolExecutor(1) as other:
            other.submit(site.submit, address, remove["form"], **remove["fields"]).result()
        return screen._serialised_parts(**parts)

    monkeypatch.setattr(screen, "_serialised_parts", remove_meanwhile)
    assert "Remove Idle" in commands(site.open(address))
    assert "Remove Idle" not in commands(site.open(address))


def test_a_removed_chart_goes_back_to_its_place(make_site, folder):
    site, arranging = make_site(boards_folder=folder), f"{BOARD}&arrange=1"
    press(site, arranging, "Remove Idle")
    assert titles(site) == ["Gone"]
    press(site, arranging, "Put the removed chart back")
    assert titles(site) == ["Idle", "Gone"]


def test_a_new_board_opens_empty_and_takes_no_name_twice(site, pools):
    address = press(site, "/boards", "New board", text="Night shift")
    assert "This board has no charts" in site.open(address).text
    assert "already" in press(site, "/boards", "New board", text="night shift")


def test_large_figures_are_the_newest_values_and_a_stopped_series_is_a_gap(
    make_site, write, tmp_path
):
    for name, last in (("on", 86_400), ("off", 80_000)):
        write("schedd", name, range(0, last - 30, 30), TotalIdleJobs=5)
        write("schedd", name, [last - 30], TotalIdleJobs=9)
        write("schedd", name, [last], TotalIdleJobs=7)
    (tmp_path / "boards").mkdir()
    chart = 'pools = ["p"]\nmetrics = ["TotalIdleJobs"]\nfigures = true'
    (tmp_path / "boards" / "wall.toml").write_text(f'from = "now-1d"\n[[chart]]\n{chart}')
    page = make_site(boards_folder=tmp_path / "boards").open(BOARD)
    assert page.tiles == {"off": "–", "on": "7"}
    assert "No alerts" not in page.text  # Nothing samples the pool.


def test_a_board_pinned_from_a_zoomed_chart_follows_the_clock(site, write):
    write("schedd", "s", [86_000, 86_400], TotalIdleJobs=5)
    zoomed = f"/schedulers?pool=p&{between(NOW - 500, NOW)}"
    press(site, zoomed, "Pin Jobs in the queue", text="Wall")
    board = board_library(site.console).entry("wall").board
    assert (board.start, board.end) == ("now-1h", "")


def test_arranging_loses_no_comment_of_the_file(make_site, folder):
    text = TWO_POOLS.replace('title = "Gone"', '# Until March.\ntitle = "Gone #2" # Ann\'s')
    (folder / "wall.toml").write_text(text)
    press(make_site(boards_folder=folder), f"{BOARD}&arrange=1", "Make Idle wider")
    lines = (folder / "wall.toml").read_text().splitlines()
    assert lines[:4] == ["# Kept in git.", "# Until March.", "# Ann's", 'title = "Wall"']


def test_a_chart_of_a_page_shows_large_figures_too(make_site, write, tmp_path):
    write("schedd", "s", [86_340, 86_370], Autoclusters=5)
    write("schedd", "s", [86_400], Autoclusters=7)
    (tmp_path / "boards").mkdir()
    chart = 'title = "Autoclusters"\npage = "schedulers?pool=p"\nfigures = true'
    (tmp_path / "boards" / "wall.toml").write_text(f'from = "now-1h"\n[[chart]]\n{chart}')
    assert make_site(boards_folder=tmp_path / "boards").open(BOARD).tiles == {"autoclusters": "7"}
