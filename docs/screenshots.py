"""Takes the manual's pictures from a running Caraway. Run it with `make docs`."""

import shutil
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Browser, sync_playwright

from tests.browser.driving import CHROMIUM_FLAGS, Visit
from tests.serving import Server

FOLDER = Path(__file__).parent / "pictures"
WIDTH, LEAST_HEIGHT = 1360, 830  # A lower window cuts the menu off.


class Picture(NamedTuple):
    name: str
    address: str
    height: int
    link: str = ""  # A selector of the link that leads on from that address.
    dark: bool = False


# By the options of the server that they are taken from.
PICTURES = {
    (): [Picture("compare", "", 528)],
    ("--scenario", "campus", "--event", "20m:reconfig", "--event", "40m:restart"): [
        Picture("campus", "jobs", 1100, dark=True),
        Picture("workflow", "jobs", 900, link="a:has-text('sweep'):has-text('DAG')"),
        Picture("map", "slots", 815),
        Picture("timeline", "timeline", 640),
        Picture("overview", "overview", 675),
        Picture("usage", "usage", 1150),
    ],
    ("--interval", "15"): [
        Picture("what-if", "compare/what-if?scenario=campus&add-machines=4&duration=2h", 690)
    ],
    ("--scenario", "swamped"): [
        Picture("profile", "schedulers?pool=sim:swamped:slow-disk&from=now-1h", 640)
    ],
}


def take(picture: Picture, browser: Browser, server: Server) -> None:
    height = max(picture.height, LEAST_HEIGHT)
    tab = Visit(browser, server.url + picture.address, WIDTH, height, "UTC", picture.dark)
    if picture.link:
        tab.turn_to(tab.page.locator(picture.link).first.get_attribute("href"))
    tab.refresh()
    top = {"x": 0, "y": 0, "width": WIDTH, "height": picture.height}
    tab.page.screenshot(path=FOLDER / f"{picture.name}.png", clip=top)
    tab.context.close()


def main() -> None:
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        for options, pictures in PICTURES.items():
            with Server(*options) as server:
                for picture in pictures:
                    take(picture, browser, server)


if __name__ == "__main__":
    main()
