"""`caraway profile`: where a daemon's time went."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from caraway.api.arguments import period
from caraway.api.command import Command, Context, Rows
from caraway.api.options import End, Option, Pool, Start
from caraway.errors import InputError
from caraway.model.activities import ACTIVITIES


@dataclass(frozen=True)
class Profile(Command):
    """Print a daemon's busy time by activity and user, as CSV.

    The seconds add up to the busy time, of which `share` is each row's part. A note gives the
    time spent in fsync, and what would make the profile say more.
    """

    NAME, ACCESS = "profile", "pools"

    pool: Pool
    kind: Annotated[str, Option("schedd, negotiator or collector.", "K")] = "schedd"
    _: KW_ONLY
    name: Annotated[
        str | None, Option("The daemon, where the pool has several of that kind.", "DAEMON")
    ] = None
    start: Start = None
    end: End = None

    def rows(self, context: Context) -> Rows:
        import pandas as pd

        from caraway.analysis.profile import profile
        from caraway.analysis.series.lookup import find_pool

        kind, (start, end) = str(self.kind).lower(), period(context.now, self.start, self.end)
        if kind not in ACTIVITIES:
            choices = ", ".join(ACTIVITIES)
            raise InputError(f"{kind[:40]!r} has no profile; choose from {choices}", option="kind")
        pool = find_pool(context.store, str(self.pool)).name
        name = self._daemon(kind, context.store.names(pool, kind))
        found = profile.Profile(context.store, pool, kind, name, start, end)
        frame = pd.DataFrame(found.shares, columns=profile.Share._fields)
        return Rows.of(frame.round({"seconds": 3, "share": 4}), [found.summary(), *found.notes()])

    def _daemon(self, kind: str, names: list[str]) -> str:
        """A name may be given without its domain."""
        if not names:
            raise InputError(f"{self.pool} has no {kind} samples", option="kind")
        given = str(self.name or "")
        short = [n for n in names if not given or given in (n.split("@")[0], n.split(".")[0])]
        if len(matches := [given] if given in names else short) == 1:
            return matches[0]
        problem = f"{given[:60]!r} names no one {kind}" if given else f"there are several {kind}s"
        raise InputError(f"{problem}; choose from {', '.join(names[:20])}", option="name")
