"""Every kind of sample, declared once. A new kind is a file here and a line in `_REGISTERED`."""

from caraway.errors import InputError
from caraway.model.kinds import daemons, slots, users
from caraway.model.kinds.kind import Kind

__all__ = ["AD_KINDS", "DAEMON_KINDS", "KINDS", "USER_KINDS", "Kind", "find_kind"]

_REGISTERED = (
    daemons.SCHEDD,
    daemons.NEGOTIATOR,
    daemons.CYCLE,
    users.SUBMITTER,
    users.ACCOUNTING,
    slots.SLOTS,
    daemons.COLLECTOR,
)

KINDS = {kind.name: kind for kind in _REGISTERED}
AD_KINDS = tuple(kind.name for kind in _REGISTERED if kind.my_types)
DAEMON_KINDS = tuple(kind.name for kind in _REGISTERED if kind.is_daemon)
# Those whose names are people's.
USER_KINDS = (users.SUBMITTER.name, users.ACCOUNTING.name)


def find_kind(name: str) -> Kind:
    """The kind that a user named. Raises InputError if there is none."""
    if name not in KINDS:
        raise InputError(
            f"unknown kind {name[:40]!r}; choose from {', '.join(KINDS)}", option="kind"
        )
    return KINDS[name]
