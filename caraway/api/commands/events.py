"""`caraway events`: a pool's timeline."""

from dataclasses import KW_ONLY, dataclass

from caraway.api.arguments import period
from caraway.api.command import Command, Context, Rows
from caraway.api.options import End, Pool, Start


@dataclass(frozen=True)
class Events(Command):
    """Print what changed in a pool, as CSV.

    Restarts, upgrades, knobs, factors and quotas, drains, machines that came or went, floods of
    jobs, alerts, notes, and what people did in Caraway.
    """

    NAME, ACCESS = "events", "pools"

    pool: Pool
    _: KW_ONLY
    start: Start = None
    end: End = None

    def rows(self, context: Context) -> Rows:
        import pandas as pd

        from caraway.timeline import detail_of, timeline

        pool, ends = str(self.pool), period(context.now, self.start, self.end)
        rows = [
            (entry.time, pool, entry.kind, entry.name, entry.event, detail_of(entry))
            for entry in timeline(context.store, pool, *ends)
        ]
        frame = pd.DataFrame(rows, columns=["time", "pool", "kind", "name", "event", "detail"])
        return Rows.of(frame.assign(time=pd.to_datetime(frame["time"], unit="s", utc=True)))
