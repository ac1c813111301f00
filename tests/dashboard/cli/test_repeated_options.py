"""An option given twice is used twice, or a warning says that it is not."""

import click
import pytest

from caraway.api.site_files import load_thresholds
from dashboard.cli.main import cli

OPTIONS = [
    pytest.param(command, option, id=f"{name} {option.opts[0]}")
    for name, command in cli.commands.items()
    for option in command.params
    if isinstance(option, click.Option) and not option.is_flag and option.expose_value
    # One choice cannot be given two values.
    if len(getattr(option.type, "choices", "ab")) > 1
]


def parsed(command, option, *values):
    arguments = [word for value in values for word in (option.opts[0], value)]
    return command.make_context("caraway", arguments, resilient_parsing=True).params[option.name]


@pytest.mark.parametrize(("command", "option"), OPTIONS)
def test_no_value_is_dropped_in_silence(command, option, capsys):
    first, second = map(str, getattr(option.type, "choices", ["11", "22"])[:2])
    both, last = parsed(command, option, first, second), parsed(command, option, second)
    warning = capsys.readouterr().err
    if both == last:
        assert warning.startswith(f"warning: {option.opts[0]} ")
        assert first not in warning
    else:
        assert both in ((*parsed(command, option, first), *last), f"{first},{second}")
        assert warning == ""
    parsed(command, option, second, second)
    assert capsys.readouterr().err == ""


def test_a_second_thresholds_file_is_laid_over_the_first(tmp_path):
    rows = load_thresholds([write(tmp_path / "none", [])]).rows
    one, other = [row for row in rows if row.info is None and row.critical is not None][:2]
    first = write(tmp_path / "first", [(one, one.critical), (other, other.critical)])
    second = write(tmp_path / "second", [(other, other.warning)])
    edited = set(load_thresholds([first, second]).rows) - set(rows)
    assert edited == {one._replace(warning=one.critical)}


def write(path, warnings):
    lines = [f"{row.signal},{row.kind},{level}\n" for row, level in warnings]
    path.write_text("".join(["signal,kind,warning\n", *lines]))
    return str(path)
