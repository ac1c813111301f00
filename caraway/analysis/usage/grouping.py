"""What usage is summed by: keys of jobs, their attributes, and columns of the accounts file."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from caraway.analysis.jobs.attributes import check_attribute_name
from caraway.analysis.usage.accounts import Account, AccountTable, difference
from caraway.errors import InputError
from caraway.limits import MAX_USAGE_KEYS
from caraway.model.history import History
from caraway.model.usage.table import ACCOUNT_KEYS, DAY, HOUR, PERIODS, SEPARATOR, UsageTable
from caraway.state.rounds import ROOT_GROUP
from caraway.text.counts import number, some_of

# What a job's row in the accounts file is found by.
_WHOSE = ("submitter", "group", "owner")


class Grouping(NamedTuple):
    """A name has a part for each key, with SEPARATOR between them."""

    keys: tuple[str, ...]
    accounts: AccountTable | None = None

    @classmethod
    def named(cls, text: str, accounts: AccountTable | None = None) -> "Grouping":
        """From keys with commas between them. A column goes before any other key of its name."""
        is_column = accounts and accounts.column(text)
        typed = [text] if is_column else [each for each in text.split(",") if each.strip()]
        if len(typed) > MAX_USAGE_KEYS:
            raise InputError(f"over the limit of {MAX_USAGE_KEYS} keys; give fewer", option="by")
        keys = dict.fromkeys(_key(each.strip(), accounts) for each in typed or ["submitter"])
        return cls(tuple(keys), accounts)

    def __str__(self) -> str:
        return ", ".join(self.keys)

    @property
    def columns(self) -> list[str]:
        """The keys that come from the accounts file."""
        return [key for key in self.keys if self.accounts and key in self.accounts.columns]

    @property
    def job_keys(self) -> list[str]:
        """What must be read of jobs."""
        columns = self.columns
        own = [key for key in self.keys if key not in columns]
        return list(dict.fromkeys([*_WHOSE, *own])) if columns else own

    def is_summed(self, history: History, of: Mapping[str, str]) -> bool:
        """Whether the history keeps such sums of those jobs. They outlive single jobs."""
        if self.job_keys == ["machine"]:
            return not of and not history.is_one_users
        return set(self.job_keys) <= set(ACCOUNT_KEYS)

    @property
    def period(self) -> int:
        return DAY if self.job_keys == ["machine"] else HOUR

    def name(self, of_job: Mapping[str, str]) -> str:
        """Of jobs that have these `job_keys`."""
        parts = {**of_job, "group": of_job.get("group") or ROOT_GROUP}
        if columns := self.columns:
            found = self._matching(of_job)
            parts |= {column: found[0].values[column] if found else "" for column in columns}
        return SEPARATOR.join(parts[key] for key in self.keys)

    def label(self, name: str) -> str:
        """A name as people are shown it."""
        parts = zip(self.keys, name.split(SEPARATOR), strict=True)
        return " / ".join(part or self._unnamed(key) for key, part in parts)

    def parts(self, name: str) -> dict[str, str]:
        """Of a name by `job_keys`."""
        return dict(zip(self.job_keys, name.split(SEPARATOR), strict=True))

    def apply(self, table: UsageTable) -> UsageTable:
        """From a table by `job_keys`."""
        if not self.columns and "group" not in self.keys:
            return table
        names = {*table.sums.names, *table.waits.names}
        return table.renamed({name: self.name(self.parts(name)) for name in names})

    def notes(self, core_seconds: Mapping[str, float]) -> list[str]:
        """What the accounts file leaves open of this usage, which is by `job_keys`."""
        unlisted: defaultdict[str, float] = defaultdict(float)
        doubts = {}
        for name, seconds in core_seconds.items():
            of_job = self.parts(name)
            found = self._matching(of_job)
            if not found:
                unlisted[of_job["submitter"] or "(no name)"] += seconds
            elif found[0].values != found[-1].values:
                doubts[difference(*found)] = True
        notes = [
            f"the {key} is that of the accounts file's column, not HTCondor's"
            for key in self.columns
            if key.lower() in PERIODS
        ]
        if doubts:
            notes.append(f"the row with the domain counts where {some_of(list(doubts))}")
        if seconds := sum(unlisted.values()):
            names = sorted(unlisted, key=lambda name: -unlisted[name])
            share = 100 * seconds / sum(core_seconds.values())
            notes.append(
                f"{number(seconds / HOUR)} core-hours ({share:.3g}%) belong to nobody in the"
                f" accounts file, which lacks {some_of(names)}"
            )
        return notes

    def _unnamed(self, key: str) -> str:
        return "(not listed)" if key in self.columns else "(not known)"

    def _matching(self, of_job: Mapping[str, str]) -> list[Account]:
        return self.accounts.matching(*(of_job[key] for key in _WHOSE)) if self.accounts else []


def shown_name(name: str) -> str:
    """Such as "Physics / ann"."""
    return name.replace(SEPARATOR, " / ")


def _key(typed: str, accounts: AccountTable | None) -> str:
    if column := accounts and accounts.column(typed):
        return column
    try:
        return typed.lower() if typed.lower() in PERIODS else check_attribute_name(typed, "by")
    except InputError as error:
        columns = f", nor one of {some_of(accounts.columns, 20)}" if accounts else ""
        raise InputError(f"{error}{columns}", option="by") from None
