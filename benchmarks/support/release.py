"""The last release as a peer, installed from this repository's history."""

import sys
from pathlib import Path
from shutil import unpack_archive

from tests.installing import UV, call
from tests.serving import ROOT, need_program

COMMIT = "3d2b1f8"
NAME = f"release {COMMIT}"


def install(folder: Path) -> Path:
    """Install it into an environment of its own below `folder`, and return its command."""
    home = folder / COMMIT
    archive, source, python = home / "source.tar", home / "source", home / "venv" / "bin" / "python"
    home.mkdir(parents=True)
    call(need_program("git"), "archive", "--output", archive, COMMIT, cwd=ROOT)
    unpack_archive(archive, source)
    call(*UV, "venv", "--python", sys.executable, home / "venv")
    call(*UV, "pip", "install", "--compile-bytecode", "--python", python, source)
    return python.with_name("caraway")
