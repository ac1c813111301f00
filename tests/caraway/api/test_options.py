"""One declaration gives the same option to the command, to Python and to a URL."""

import inspect
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Annotated

import pandas as pd
import pytest
from werkzeug.datastructures import MultiDict

import caraway
from caraway.api.command import Command, Rows
from caraway.api.commands.check import Check
from caraway.api.options import Option, Start, from_url, parameters
from caraway.api.reader import COMMANDS
from caraway.api.what_if import CompareArguments
from caraway.errors import InputError
from dashboard.cli.main import cli, run
from dashboard.cli.reading import csv_command
from dashboard.context.run_links import pack, run_request


@dataclass(frozen=True)
class Echo(Command):
    """Prints its options."""

    NAME, ACCESS = "echo", "pools"

    word: Annotated[str, Option("A word.", "W")]
    start: Start = None
    in_capitals: Annotated[bool, Option("Shout.", type="flag")] = False

    def rows(self, context):
        row = {"word": self.word, "time": pd.Timestamp(self.start), "n": 2.0, "gap": None}
        return Rows.of(pd.DataFrame([row | {"loud": self.in_capitals}]))


def test_a_new_command_prints_csv_and_is_read_from_a_url(capfd, monkeypatch):
    monkeypatch.setenv("CARAWAY_WORD", "=a b;c")
    csv_command(Echo).main(
        ["--from", "2026-01-01T01:00+01:00", "--in-capitals"], "echo", None, False
    )
    assert capfd.readouterr().out.splitlines() == [
        "word,time,n,gap,loud",
        '"\'=a b;c",2026-01-01T00:00:00Z,2,,True',
    ]
    query = {"word": ["a"], "from": ["now 1h"], "in-capitals": ["yes"]}
    assert from_url(Echo, query) == Echo("a", "now+1h", True)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_a_flag_and_a_documented_argument(name):
    [method] = [
        each
        for each in vars(caraway.StoreReader).values()
        if inspect.isfunction(each) and f"`caraway {name}`" in (each.__doc__ or "")
    ]
    flags = {param.name for param in cli.commands[name].params}
    for field, option, _, _ in parameters(COMMANDS[name]).values():
        assert field in flags
        assert field in inspect.signature(method).parameters
        assert f"{field}: {option.help}" in method.__doc__


@pytest.mark.parametrize("name", ["config", "thresholds", "alerts"])
def test_a_url_names_no_file_of_the_server(name):
    with pytest.raises(InputError, match=f"unknown parameter '{name}'"):
        from_url(Check, {"pool": ["p"], name: ["site.conf"]})


def test_a_link_asks_what_the_command_asks():
    console = SimpleNamespace(clock=lambda: 0)
    given = {"vary": "NUM_CPUS=1,2", "add-machines": "2x4", "scale-load": "1.5", "seeds": "3"}
    given |= {"scenario": "sawtooth", "duration": "2m", "event": "1m:restart", "seed": "7"}
    words = [f"--{name}={text}" for name, text in given.items()]
    values = cli.commands["compare"].make_context("compare", [*words, "--right-size"]).params
    typed = CompareArguments(
        **{p.field: values[p.field] for p in parameters(CompareArguments).values()}
    )
    linked = run_request(console, MultiDict(given | {"right-size": "1"}))
    assert vars(linked.options) == vars(typed.request(0).options) | {"compares": True}
    assert (linked.duration, linked.options.seed, linked.options.changes.right_size) == (
        120,
        7,
        True,
    )


@pytest.mark.parametrize("name", ["config", "workload", "variant", "scenario"])
def test_a_link_carries_a_files_text_and_never_its_path(name, tmp_path):
    console, path = SimpleNamespace(clock=lambda: 0), tmp_path / "file"
    path.write_text('title = "mine"')
    with pytest.raises(InputError):
        run_request(console, MultiDict({name: str(path)}))
    linked = run_request(console, MultiDict({name: pack(console, name, path.read_text())}))
    assert 'title = "mine"' in repr(linked.options)


def test_python_clones_from_the_store_that_the_commands_use(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("CARAWAY_DATA", str(tmp_path / "mine"))
    with pytest.raises(caraway.CarawayError, match="mine") as raised:
        caraway.compare(from_pool="p")
    assert run(["compare", "--from-pool", "p"]) == 1
    assert str(raised.value) in capfd.readouterr().err
