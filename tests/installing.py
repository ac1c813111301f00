"""Installs Caraway as a user would, into an environment with only its declared dependencies."""

import re
import shlex
import shutil
import subprocess
import sys

from tests.serving import ROOT, clean_environment, need_program

UV = (sys.executable, "-m", "uv")


API_PAGE = ROOT / "docs" / "api.md"


def call(*command, cwd=None, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def run_api_page(python, command, folder, **variables):
    """Its commands and then its Python, beside a user's files that are named like modules."""
    for name in ("timeseries", "collectors", "dashboard", "store"):
        (folder / f"{name}.py").write_text("raise SystemExit('the wrong one')")
    environment = clean_environment(CARAWAY_DATA=str(folder / "data"), **variables)
    script = f'caraway() {{ {shlex.join(map(str, command))} "$@"; }}\n'
    script += "".join(re.findall(r"```sh\n(.*?)```", API_PAGE.read_text(), re.DOTALL))
    call("bash", "-ec", script, cwd=folder, env=environment)
    doctest = ("-W", "error", "-m", "doctest", "-o", "NORMALIZE_WHITESPACE", API_PAGE)
    call(python, *doctest, cwd=folder, env=environment)


def commit_a_copy(folder):
    """The files as they are now, committed or not, in a repository of their own."""
    skipped = shutil.ignore_patterns(".git", ".venv", "tests", "__pycache__", ".*_cache")
    shutil.copytree(ROOT, folder, ignore=skipped)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "All"]):
        call(need_program("git"), *arguments, cwd=folder)


def install(folder, source, *options):
    """From a built "wheel" or a "git" URL, with options for uv. Gives the command's path."""
    repository, python = folder / "repository", folder / "venv" / "bin" / "python"
    commit_a_copy(repository)
    requirement = f"caraway @ git+{repository.as_uri()}"
    if source == "wheel":
        call(*UV, "build", "--wheel", "--python", sys.executable, "--out-dir", folder, repository)
        [requirement] = folder.glob("*.whl")
    call(*UV, "venv", "--python", sys.executable, folder / "venv")
    call(*UV, "pip", "install", "--python", python, *options, requirement)
    return python.with_name("caraway")
