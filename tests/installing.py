"""Installs Caraway as a user would, into an environment with only its declared dependencies."""

import shutil
import subprocess
import sys

from tests.serving import ROOT, need_program

UV = (sys.executable, "-m", "uv")


def call(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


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
