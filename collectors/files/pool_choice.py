"""Which pool dropped files belong to, when nobody has named one."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import BinaryIO, NamedTuple

from caraway.condor.ads.ad import Ad
from caraway.errors import InputError
from caraway.ingest.ad_fields import checked_name, kind_of
from caraway.model.history import History
from caraway.model.jobs.reader import LocatedJob, read_jobs_and_ads
from caraway.model.jobs.record import JobRecord
from caraway.model.kinds import DAEMON_KINDS
from caraway.model.machines.slots import all_slots, machine_name
from collectors.files.importer import DEFAULT_POOL

# The beginnings of the first files, and a pool's newest jobs, are enough to know it by.
MAX_BYTES_READ = 4 << 20
MAX_FILES_READ = 10
MAX_JOBS_READ = 1000

# A schedd may flock to several pools, and these serve one. The first gives a new pool its name.
_OWN_ROLES = ("collector", "negotiator", "slots")
_NAMING_ROLES = ("collector", "schedd", "negotiator", "slots")
# Where jobs ran. That can show two pools to be one, but a few jobs see little of a pool.
_RAN = "ran"


class PoolChoice(NamedTuple):
    # None leaves it to the import.
    name: str | None
    note: str = ""


class _Members:
    """The hosts of a pool by their role, and its users."""

    def __init__(self) -> None:
        self.roles: defaultdict[str, set[str]] = defaultdict(set)
        self.users: set[str] = set()

    @property
    def hosts(self) -> set[str]:
        return set().union(*self.roles.values())

    @property
    def domains(self) -> set[str]:
        return {".".join(host.split(".")[-2:]) for host in self.hosts if "." in host}

    def add_hosts(self, role: str, names: Iterable[str]) -> None:
        self.roles[role].update(filter(None, (n.rpartition("@")[2].strip().lower() for n in names)))

    def add_users(self, names: Iterable[str]) -> None:
        self.users.update(name.partition("/")[0] for name in names if "@" in name)

    def add_job(self, job: JobRecord) -> None:
        self.add_hosts("schedd", [job.id.schedd])
        self.add_hosts(_RAN, (run.machine for run in job.runs))
        self.add_users([job.submitter])

    def add_ad(self, ad: Ad) -> None:
        kind, name = kind_of(ad), str(ad.get("Name") or "")
        if kind in DAEMON_KINDS:
            self.add_hosts(str(kind), [name])
        elif kind == "slots":
            self.add_hosts(kind, [machine_name(ad)])
        elif kind == "submitter":
            self.add_hosts("schedd", [str(ad.get("ScheddName") or "")])
        if kind in ("submitter", "accounting") or "PriorityFactor" in ad:
            self.add_users([name])


def choose_pool(history: History, files: Sequence[tuple[str, BinaryIO]], now: int) -> PoolChoice:
    """The imported pool that they share most with, else the default one unless it is another.

    The files must be seekable, and are left where they were.
    """
    pools = history.pools()
    imported = [pool.name for pool in pools if pool.origin == "imported"]
    if not imported:
        return PoolChoice(None)
    new = _members_in(files, now)
    if not new.hosts and not new.users:
        return PoolChoice(None)
    known = {name: _members_of(history, name) for name in imported}
    best = max(imported, key=lambda name: (_shared(new, known[name]), name == DEFAULT_POOL))
    if _shared(new, known[best]):
        return PoolChoice(best)
    if DEFAULT_POOL not in known or not _differ(new, known[DEFAULT_POOL]):
        return PoolChoice(None)
    taken = {pool.name for pool in pools}
    note = (
        f"This seems to be another pool than {DEFAULT_POOL}, so it is kept apart."
        " To add it to a pool, type that pool's name and import it again."
    )
    return PoolChoice(next(name for name in _names_for(new) if name not in taken), note)


def _shared(new: _Members, old: _Members) -> int:
    has_collectors = new.roles["collector"] and old.roles["collector"]
    if has_collectors and not any(new.roles[role] & old.roles[role] for role in _OWN_ROLES):
        return 0
    # Pools of one site have users in common, so those decide only where no host is named.
    return len(new.hosts & old.hosts if new.hosts and old.hosts else new.users & old.users)


def _differ(new: _Members, old: _Members) -> bool:
    """Of two that share nothing. A queue and its pool's slots may well name no common host."""
    if any(new.roles[role] and old.roles[role] for role in _NAMING_ROLES):
        return True
    if new.domains and old.domains:
        return not new.domains & old.domains
    ours, theirs = ({user.rpartition("@")[2] for user in each.users} for each in (new, old))
    return bool(ours and theirs and not ours & theirs)


def _names_for(members: _Members) -> Iterator[str]:
    name = DEFAULT_POOL
    if hosts := next((members.roles[role] for role in _NAMING_ROLES if members.roles[role]), None):
        with suppress(InputError):
            name = checked_name(min(hosts)[:200].replace(":", "-"))
    yield name
    yield from (f"{name}-{number}" for number in count(2))


def _members_in(files: Sequence[tuple[str, BinaryIO]], now: int) -> _Members:
    members = _Members()
    for name, file in files[:MAX_FILES_READ]:
        start = file.tell()
        head = io.BufferedReader(io.BytesIO(file.read(MAX_BYTES_READ)), MAX_BYTES_READ)
        file.seek(start)
        # The head may end within an ad, and the import itself reports what is malformed.
        with suppress(InputError):
            for found in read_jobs_and_ads(name, head, [], now, seen=now):
                if isinstance(found, LocatedJob):
                    members.add_job(found.job)
                else:
                    members.add_ad(found.ad)
    return members


def _members_of(history: History, pool: str) -> _Members:
    members = _Members()
    for kind in DAEMON_KINDS:
        members.add_hosts(kind, history.names(pool, kind))
    members.add_hosts("schedd", history.job_schedds(pool))
    submitters = history.names(pool, "submitter")
    members.add_hosts("schedd", (name.partition("/")[2] for name in submitters))
    members.add_users([*submitters, *history.names(pool, "accounting")])
    if machines := history.machines(pool):
        members.add_hosts("slots", map(machine_name, all_slots(machines)))
    for job in history.jobs(pool, newest_first=True, limit=MAX_JOBS_READ, with_ads=False):
        members.add_job(job.record)
    return members
