"""Caraway as a user installs it: outside the checkout, with only its declared dependencies."""

import re
import shutil
import subprocess
import sys
from urllib.parse import urljoin

import pytest

from tests.serving import ONE_POOL, ONE_POOL_NAME, ROOT, Server, fetch, need_program

WHAT_IF = f"whatif.csv?vary={ONE_POOL[1]}&duration=60&pool={ONE_POOL_NAME}&metrics=JobsSubmitted"


def call(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def uv(*arguments):
    call(sys.executable, "-m", "uv", *arguments, "--python", sys.executable)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The files as they are now, committed or not, in a repository of their own."""
    git, folder = need_program("git"), tmp_path_factory.mktemp("repository")
    skipped = shutil.ignore_patterns(".git", ".venv", "tests", "__pycache__", ".*_cache")
    shutil.copytree(ROOT, folder, ignore=skipped, dirs_exist_ok=True)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "All"]):
        call(git, *arguments, cwd=folder)
    return folder


@pytest.fixture(params=["wheel", "git"])
def installed(request, repository, tmp_path):
    requirement = f"caraway @ git+{repository.as_uri()}"
    if request.param == "wheel":
        uv("build", "--wheel", "--out-dir", tmp_path / "dist", repository)
        [requirement] = (tmp_path / "dist").glob("*.whl")
    uv("venv", tmp_path / "venv")
    python = tmp_path / "venv" / "bin" / "python"
    call(sys.executable, "-m", "uv", "pip", "install", "--python", python, requirement)
    return python.with_name("caraway")


def test_it_serves_styled_pages_samples_and_what_ifs(installed, tmp_path):
    # A user's own folder of the same name as one of ours must not be imported instead.
    (tmp_path / "collectors").mkdir()
    (tmp_path / "collectors" / "__init__.py").write_text("raise SystemExit('the wrong one')")
    with Server(*ONE_POOL, "--interval", "30", command=[installed], cwd=tmp_path) as server:
        sheets = re.findall(r'rel="stylesheet" href="([^"]+)"', server.get().text)
        styles = [fetch(urljoin(server.url, sheet)) for sheet in sheets]
        assert {style.headers.get_content_type() for style in styles} == {"text/css"}
        assert any(".sidebar" in style.text for style in styles)
        assert len(server.samples(ONE_POOL_NAME, "JobsSubmitted")) > 120
        assert len(server.get(WHAT_IF).text.splitlines()) == 62
        assert server.get("metrics").status == 200
