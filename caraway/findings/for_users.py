"""A finding as a pool's user is told of it."""

from caraway.findings import CHECKS, Finding
from caraway.model.kinds import USER_KINDS
from caraway.store.users import UsersStore

_CHECKS = {check.id: check for check in CHECKS}


def told_to_user(store: UsersStore, pool: str, found: Finding) -> Finding | None:
    """None if it is about somebody else.

    Any finding's sentence, evidence and remedy may name people and jobs, so its check's fixed words
    stand in for them.
    """
    if found.kind in USER_KINDS and not store.is_own_account(pool, found.name):
        return None
    check = _CHECKS.get(found.id)
    summary, cause = (check.help, check.cause) if check else (f"Caraway finds {found.id}", "")
    where = found.kind, found.metrics, found.scenario, found.since
    return Finding(found.id, found.severity, found.name, summary, {}, "", cause, *where)
