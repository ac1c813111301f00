import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from docs.reference import PAGE, reference
from tests.installing import run_api_page
from tests.serving import CARAWAY, ROOT, clean_environment, fetch, free_port, wait_until

PAGES = sorted((ROOT / "docs").glob("*.md"))
README = ROOT / "README.md"
BLOCK = re.compile(r"(<!-- needs: [^\n]+ -->\n)?```sh\n(.*?)```", re.DOTALL)


def runnable_blocks(page):
    return [commands for needs, commands in BLOCK.findall(page.read_text()) if not needs]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text().lower(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


def test_the_reference_is_up_to_date():
    assert PAGE.read_text() == reference(), "run `make docs`"


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@pytest.mark.parametrize("page", [*filter(runnable_blocks, PAGES)], ids=lambda page: page.name)
def test_the_commands_of_a_page_run_in_order(page, tmp_path, recordings):
    shutil.copy(recordings / "daemon-history" / "schedd_daemon_history", tmp_path)
    shim = 'caraway() {{ "{}" "{}" "$@"; }}\n'.format(*CARAWAY)
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", shim + "".join(runnable_blocks(page))],
        cwd=tmp_path,
        env=clean_environment(CARAWAY_DATA=str(tmp_path / "data")),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "caraway: " not in done.stderr


def test_the_examples_of_the_api_page_give_what_it_shows(tmp_path):
    run_api_page(sys.executable, CARAWAY, tmp_path, PYTHONPATH=str(ROOT))


def test_the_readme_commands_serve_and_are_what_ci_runs(tmp_path):
    run, test = (block.strip() for block in runnable_blocks(README))
    assert test in (ROOT / ".ci" / "run").read_text().splitlines()
    port = free_port()
    environment = clean_environment(CARAWAY_DATA=str(tmp_path), CARAWAY_PORT=str(port))
    with subprocess.Popen(run.split(), cwd=ROOT, env=environment, start_new_session=True) as make:
        try:
            wait_until(lambda: fetch(f"http://127.0.0.1:{port}/healthz").status == 200, run)
            assert "<title>Caraway</title>" in fetch(f"http://127.0.0.1:{port}/").text
        finally:
            os.killpg(make.pid, signal.SIGTERM)
