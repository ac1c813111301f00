"""The accounts file: a site's own table of its users, with their departments or anything else."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from caraway.errors import InputError
from caraway.limits import MAX_ACCOUNTS
from caraway.text.counts import some_of
from caraway.text.source import Source
from caraway.text.tables import Table

USER = "user"


class Account(NamedTuple):
    user: str
    line: int
    # By column.
    values: dict[str, str]


class AccountTable(NamedTuple):
    # All but that of the users.
    columns: tuple[str, ...]
    # By name and then by domain, both in lower case. The domain may be empty.
    users: dict[str, dict[str, Account]]

    def column(self, typed: str) -> str | None:
        return next((each for each in self.columns if _key(each) == _key(typed)), None)

    def matching(self, submitter: str, group: str, owner: str) -> list[Account]:
        """The rows of whomever a job is charged to, or else of its owner. The closest is first."""
        name, _, domain = submitter.casefold().partition("@")
        for user in _names(name, group.casefold(), owner.casefold()):
            listed = self.users.get(user, {})
            found = [listed[each] for each in dict.fromkeys([domain, ""]) if each in listed]
            # Some records of a job name no domain.
            if found or (not domain and len(listed) == 1):
                return found or list(listed.values())
        return []


def read_accounts(source: Source) -> AccountTable:
    table = Table(source.name, io.StringIO(source.text, newline=""), [USER])
    users_place = table.index(USER) or 0
    columns = {
        place: _plain(column)
        for place, column in enumerate(table.columns)
        if column and place != users_place
    }
    if not columns:
        raise InputError(f"{source.name}: no column but {USER}; add one such as department")
    users: defaultdict[str, dict[str, Account]] = defaultdict(dict)
    # As in a pivot table, "physics" and "Physics" are one, spelled as it first was.
    spellings: dict[tuple[int, str], str] = {}
    conflicts = []
    for count, (line, cells) in enumerate(table, 1):
        if count > MAX_ACCOUNTS:
            raise table.error(line, f"over the limit of {MAX_ACCOUNTS:,} rows")
        values = {}
        for place, column in columns.items():
            text = _plain(cells[place])
            values[column] = spellings.setdefault((place, text.casefold()), text)
        new = Account(cells[users_place], line, values)
        name, _, domain = new.user.casefold().partition("@")
        if name and (old := users[name].setdefault(domain, new)).values != values:
            conflicts.append(difference(old, new))
    if conflicts:
        raise InputError(f"{source.name}: {some_of(conflicts)}; keep one row for each user")
    if not users:
        raise InputError(f"{source.name}: no user is listed; add a row for each")
    return AccountTable(tuple(columns.values()), dict(users))


def difference(first: Account, second: Account) -> str:
    column = next(each for each, value in first.values.items() if value != second.values[each])
    one, other = (f"{each.values[column]!r:.60} on line {each.line}" for each in (first, second))
    return f"{first.user:.60} is listed twice ({column} is {one} and {other})"


def _names(name: str, group: str, owner: str) -> Iterator[str]:
    yield name
    if group:
        yield name.removeprefix(f"{group}.")
    # The accountant gives only the name, so physics.ann is taken for ann of the group physics.
    yield owner or name.rpartition(".")[2]


def _plain(cell: str) -> str:
    """On one line, whatever the cell held."""
    return " ".join(cell.split())


def _key(column: str) -> str:
    return re.sub(r"[\s_-]", "", column.casefold())
