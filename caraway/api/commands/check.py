"""`caraway check` and `findings()`."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

from caraway.api.arguments import Files, Names, listed, sources
from caraway.api.command import Command, Context, Rows
from caraway.api.options import Option
from caraway.api.site_files import ALERTS, THRESHOLDS, load_alerts, load_thresholds
from caraway.errors import CarawayError, InputError

if TYPE_CHECKING:
    from caraway.condor.config import Config
    from caraway.findings import Finding

_COLUMNS = ["id", "severity", "name", "summary", "evidence", "remedy"]


@dataclass(frozen=True)
class Check(Command):
    """Report what misleads or is wrong in a pool.

    The exit status is 0, 1 or 2 for a worst finding of info, warning or critical. It is 3 if
    something could not be checked and nothing is critical. Without --alerts, the rules are those
    of the server that last sampled into the store. It notifies nobody.
    """

    NAME, ACCESS = "check", "pools"

    pool: Annotated[
        Names,
        Option("Judge the last hour that this stored pool has data for.", "NAME", repeats=True),
    ] = ()
    _: KW_ONLY
    all: Annotated[bool, Option("Judge every stored pool.", type="flag")] = False
    config: Annotated[
        Files,
        Option(
            "Judge config files. With a pool they are its own, and no remedy repeats what they"
            " set.",
            "FILE...",
            repeats=True,
            refers_to="file",
        ),
    ] = ()
    thresholds: Annotated[Files | None, THRESHOLDS] = None
    alerts: Annotated[Files, ALERTS] = ()

    def rows(self, context: Context) -> Rows:
        import pandas as pd

        rows = [finding.as_json() for finding in self.findings(context)]
        return Rows.of(pd.DataFrame(rows, columns=_COLUMNS), self.notes)

    @property
    def notes(self) -> list[str]:
        return list(self._config.notes) if self._config else []

    def findings(self, context: Context) -> "list[Finding]":
        """The worst first. A config alone needs no store."""
        from caraway.findings import check_config, worst_first
        from caraway.findings.judge import judge_pool
        from caraway.findings.thresholds_file import DEFAULT_THRESHOLDS

        config, levels = self._config, load_thresholds(self.thresholds)
        rules = load_alerts(self.alerts, context.store_if_any()).rules if self.alerts else None
        if not (listed(self.pool) or self.all):
            if config is None:
                raise InputError("no pool was named; give one, or ask for all", option="pool")
            return check_config(config, levels or DEFAULT_THRESHOLDS)
        stored = [pool.name for pool in context.store.pools()] if self.all else []
        names = list(dict.fromkeys([*listed(self.pool), *stored]))
        if not names:
            raise CarawayError("no pool is stored yet")
        findings = []
        for name in names:
            # Where there may be several pools, each finding's evidence names its own.
            label = {"pool": name} if self.all or len(names) > 1 else {}
            for finding in judge_pool(context.store, name, context.now, levels, config, rules):
                findings.append(replace(finding, evidence={**label, **finding.evidence}))
        return worst_first(findings)

    @cached_property
    def _config(self) -> "Config | None":
        from caraway.condor.config import read_config

        return read_config(sources(self.config)) if self.config else None
