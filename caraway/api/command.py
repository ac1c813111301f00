"""A command that reads a store and gives rows."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

from caraway.analysis.usage.billing import NO_BILLING, Billing
from caraway.text.times import format_time

if TYPE_CHECKING:
    import pandas as pd

    from caraway.store import Store

# Who may ask over HTTP: whoever may see a pool's totals, or its users' jobs, or an administrator.
Access = Literal["pools", "jobs", "admin"]


@dataclass
class Context:
    """What a command reads. The store is opened on first use, after the options have been read."""

    open_store: Callable[[], "Store"]
    now: float
    # A server has others to answer, so it limits the jobs that are read one by one, and a frame.
    most_jobs: int | None = None
    most_cells: int | None = None
    # A server's accounts and prices, for a command that names none.
    billing: Billing = NO_BILLING

    @cached_property
    def store(self) -> "Store":
        return self.open_store()

    def store_if_any(self) -> "Store | None":
        from caraway.store import StoreError

        try:
            return self.store
        except StoreError:
            return None


class Rows(NamedTuple):
    """Each form is made only if it is asked for, so a long CSV is never held whole."""

    frame: Callable[[], "pd.DataFrame"]
    csv: Callable[[], Iterator[bytes]]
    # Complete once either form has been read.
    notes: Callable[[], Iterable[str]]

    @classmethod
    def of(cls, frame: "pd.DataFrame", notes: Sequence[str] = ()) -> "Rows":
        return cls(lambda: frame, lambda: _csv(frame), lambda: notes)


class Command(ABC):
    """A frozen dataclass of options, whose docstring is the command's help.

    Every command's help is read at each start, so pandas and the store are imported in `rows`.
    """

    NAME: ClassVar[str]
    ACCESS: ClassVar[Access]

    @abstractmethod
    def rows(self, context: Context) -> Rows:
        """A mistake in the options is raised here, before any row is read."""


def text_rows(frame: "pd.DataFrame") -> Iterator[list[str]]:
    """The header and then each row, with times in UTC and nothing for a gap."""
    import pandas as pd

    from caraway.analysis.jobs.attributes import as_text

    def cell(value: object) -> str:
        if isinstance(value, pd.Timestamp):
            return format_time(int(value.timestamp()))
        if isinstance(value, dict | list):
            return json.dumps(value, ensure_ascii=False)
        return as_text(value) if value is None or isinstance(value, float) else str(value)

    yield list(frame.columns)
    for row in frame.astype(object).where(frame.notna(), None).itertuples(index=False):
        yield list(map(cell, row))


def _csv(frame: "pd.DataFrame") -> Iterator[bytes]:
    from caraway.analysis.series.csv_writer import csv_text_row

    return map(csv_text_row, text_rows(frame))
