"""Which of the runs that a pool's schedds tell of were in that pool."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_COLLECTOR_PORT = "9618"
_ADDRESS = re.compile(r"<?(\[[^\]]*\]|[^\s:?,<>]+)(?::([0-9]+))?[^\s,]*")


class Flocking(NamedTuple):
    # What the jobs that flock in call this pool, and their schedds.
    names: frozenset[str] = frozenset()
    guests: frozenset[str] = frozenset()

    def other_pool(self, schedd: str, remote_pool: str) -> str:
        """Where a run was, or nothing if it was here."""
        if remote_pool:
            return "" if remote_pool in self.names else remote_pool
        return f"the pool of {schedd}" if schedd in self.guests else ""


def names_pool(remote_pool: str, pool: str, collectors: Iterable[str]) -> bool:
    """Whether a job's RemotePool is the pool of that name, whose collectors' ads have those."""
    own = _addresses(pool)
    hosts = {name.rpartition("@")[2].lower() for name in collectors}
    own |= {(host, port) for host in hosts for _, port in own}
    return not own.isdisjoint(_addresses(remote_pool))


def _addresses(text: str) -> set[tuple[str, str]]:
    return {(host, port or _COLLECTOR_PORT) for host, port in _ADDRESS.findall(text.lower())}
