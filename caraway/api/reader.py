"""`caraway.open`: stored history as pandas frames. Its methods are the register of commands."""

import inspect
import logging
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Self, cast

from caraway.api.arguments import File, data_location
from caraway.api.command import Command, Context
from caraway.api.commands.check import Check
from caraway.api.commands.events import Events
from caraway.api.commands.export import Export
from caraway.api.commands.jobs import Jobs
from caraway.api.commands.listing import List
from caraway.api.commands.profile import Profile
from caraway.api.commands.usage import Usage
from caraway.api.commands.why import Why
from caraway.api.commands.workflows import Workflows
from caraway.api.options import documented

if TYPE_CHECKING:
    import pandas as pd

    from caraway.store import Store

Given = ParamSpec("Given")

log = logging.getLogger("caraway")

# By name. `StoreReader` fills it.
COMMANDS: dict[str, type[Command]] = {}


def _method(
    command: Callable[Given, Command], gives: str
) -> "Callable[Concatenate[StoreReader, Given], pd.DataFrame]":
    """Registers the command, and returns a method whose arguments are its options."""

    def method(self: "StoreReader", /, *args: Given.args, **kwargs: Given.kwargs) -> "pd.DataFrame":
        rows = command(*args, **kwargs).rows(Context(lambda: self._store, time.time()))
        frame = rows.frame()
        for note in rows.notes():
            log.warning("note: %s", note)
        for problem in self._store.problems():
            log.warning("warning: %s", problem)
        return frame

    declared = cast(type[Command], command)
    COMMANDS[declared.NAME] = declared
    own = inspect.signature(declared.__init__).replace(return_annotation="pandas.DataFrame")
    vars(method)["__signature__"] = own
    method.__doc__ = documented(f"What `caraway {declared.NAME}` prints: {gives}.", command)
    return method


class StoreReader:
    """An open folder or database. It only reads, so a server may be sampling into it."""

    pools = _method(List, "each pool's origin, first and last sample, and kinds")
    samples = _method(Export, "`time`, `pool`, `kind`, `name` and a column per metric")
    jobs = _method(Jobs, "`time`, `pool`, `kind`, `name` and a column per attribute")
    usage = _method(Usage, "each name's jobs, hours, efficiencies, median wait and cost")
    why = _method(Why, "a row for each group of like jobs, with its cause and remedy")
    workflows = _method(Workflows, "a row for each DAG, factory and batch")
    profile = _method(Profile, "`activity`, `user`, `seconds` and `share`, the largest first")
    events = _method(Events, "`time`, `pool`, `kind`, `name`, `event` and `detail`")
    findings = _method(Check, "a row for each finding, the worst first")

    def __init__(self, store: "Store") -> None:
        self._store = store

    def close(self) -> None:
        """Let go of the store, as the end of a `with` block does."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<caraway.StoreReader of {self._store.description}>"


def open(data: File | None = None) -> StoreReader:
    """Open a data folder or a postgresql:// address; by default, the one that the commands use."""
    from caraway.store import Store

    return StoreReader(Store.open(data_location(data), create=False))
