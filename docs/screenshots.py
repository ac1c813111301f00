"""Takes the README's pictures from a running Caraway. Run it with `make docs`."""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser.driving import CHROMIUM_FLAGS, Visit
from tests.serving import Server

FOLDER = Path(__file__).parent / "pictures"

# File name: the server's options, the address, whether dark, and the height.
PICTURES = {
    "compare": ((), "", False, 830),
    "campus": (("--scenario", "campus"), "jobs", True, 1320),
}


def main() -> None:
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        for name, (options, address, dark, height) in PICTURES.items():
            with Server(*options) as server:
                tab = Visit(browser, server.url + address, 1360, height, "UTC", dark)
                tab.refreshes(1)
                tab.page.screenshot(path=FOLDER / f"{name}.png")
                tab.context.close()


if __name__ == "__main__":
    main()
