from caraway.text.times import rounded_duration
from tests.serving import ROOT

DURATIONS = {
    0: "0 s",
    4.25: "4.3 s",
    196.4: "196 s",
    600: "600 s",
    630: "11 min",
    9500: "158 min",
    18_000: "5 h",
    100_000: "27.8 h",
    1e8: "1,157.4 d",
}


def test_a_duration_reads_in_a_cell_as_in_a_sentence(browser):
    with browser.new_page() as page:
        page.add_script_tag(path=ROOT / "assets" / "tables.js")
        cells = page.evaluate("all => all.map(dashAgGridFunctions.durationText)", list(DURATIONS))
    assert cells == list(map(rounded_duration, DURATIONS)) == list(DURATIONS.values())
