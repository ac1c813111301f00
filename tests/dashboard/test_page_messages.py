"""A page has no command line, so no message that can reach one names a flag."""

import ast
import re

from tests.serving import ROOT

# What is said here is said to somebody who started the command, or who reads the manual.
COMMAND_LINE = (
    "dashboard/cli/",
    "dashboard/http/listener.py",
    "dashboard/http/settings.py",
    "caraway/limits.py",
)
# A whole command can be followed from a page too.
FLAG = re.compile(r"(?<![\w-])(?<!var\()(?<!caraway serve )(?<!caraway why )--[a-z]")
CSS_VARIABLES = ("--colour", "--columns", "--rows", "--width", "--height")


def messages(path):
    """Every string of a file but its docstrings."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (node for node in nodes if isinstance(node, ast.Constant))
    return [node for node in constants if isinstance(node.value, str) and node not in docstrings]


def test_only_the_command_line_names_flags():
    found = [
        f"{name}:{node.lineno}: {node.value}"
        for package in ("caraway", "collectors", "dashboard")
        for path in sorted((ROOT / package).rglob("*.py"))
        if not (name := str(path.relative_to(ROOT))).startswith(COMMAND_LINE)
        for node in messages(path)
        if FLAG.search(node.value) and node.value not in CSS_VARIABLES
    ]
    assert found == [], "give the error an `option`, and the command line will name the flag"
