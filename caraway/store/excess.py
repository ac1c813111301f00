"""What lies past the store's limits."""

from collections.abc import Sequence

from caraway.errors import InputError
from caraway.model.records import PoolInfo
from caraway.store.changes import is_sampled


class Excess:
    """An import with an excess is refused whole, since its files can be mended and given again.

    A poll cannot be taken again, so it loses only the excess, and a note says so.
    """

    def __init__(self, pool: PoolInfo) -> None:
        self._pool = pool
        self.notes: list[str] = []

    def leave_out(self, what: str, items: Sequence[object], rule: str) -> None:
        """Note that the items will not be stored, or raise InputError for an import."""
        if not items:
            return
        which = f"the {what} {items[0]!r:.80}"
        if len(items) > 1:
            which += f" and {len(items) - 1:,} more"
        if not is_sampled(self._pool):
            raise InputError(f"pool {self._pool.name}: {which} cannot be stored; {rule}")
        self.notes.append(f"left out {which}: {rule}")

    def leave_out_past_limit(self, kind: str, what: str, names: Sequence[str], limit: int) -> None:
        rule = f"the store keeps up to {limit:,} for each kind in a pool"
        self.leave_out(f"{kind} {what}", names, rule)
