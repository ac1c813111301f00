"""A priority factor that was set by hand and then replaced by the group's."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from caraway.condor.ads.ad import figure
from caraway.condor.config import Config
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.cycles import NEGOTIATOR
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Thresholds
from caraway.state.quotas import groups_above
from caraway.state.readings import DAY
from caraway.state.rounds import own_name, sender_of
from caraway.state.workload import count

_VERSION = "SIM_ACCOUNTANT_VERSION"
_GROUP_FACTOR = "GROUP_PRIO_FACTOR_"
MAX_RECORDS_READ = 50


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    return (seen for name in _suspects(pool) if (seen := _loss(pool, name)))


def _suspects(pool: Inspection) -> list[str]:
    """Submitters with their group's factor. A deleted record starts afresh, so least used first."""
    records = pool.ads("accounting", ("PriorityFactor", "AccumulatedUsage"))
    factors: dict[str, dict[str, float | None]] = defaultdict(dict)
    for _, name, _, ad in records:
        if "@" not in own_name(name):
            factors[sender_of(name)][own_name(name).lower()] = figure(ad, "PriorityFactor")
    suspects = [
        record
        for record in records
        if "@" in own_name(record.name)
        and (factor := figure(record.ad, "PriorityFactor"))
        and factor in groups_above(record.name, factors[sender_of(record.name)])[:1]
    ]
    suspects.sort(key=lambda record: count(record, "AccumulatedUsage"))
    return [record.name for record in suspects[:MAX_RECORDS_READ]]


def _loss(pool: Inspection, name: str) -> Observation | None:
    samples = pool.read("accounting", name, ["PriorityFactor", "AccumulatedUsage"], pool.time - DAY)
    samples = samples.rows(np.isfinite(samples["PriorityFactor"]))
    factor, usage = samples["PriorityFactor"], np.nan_to_num(samples["AccumulatedUsage"])
    changes = np.flatnonzero(np.diff(factor))
    if not len(changes):
        return None
    before = changes[-1]
    # A record whose usage carried on was not deleted: someone changed its factor on purpose.
    if 0 < usage[before] <= usage[before + 1]:
        return None
    was, now = float(factor[before]), float(factor[-1])
    summary = f"The priority factor went from {was:g} to {now:g}, which is the group's"
    remedy = (
        "# HTCondor 7.6.4 and later keep a factor that was set. Set it again with\n"
        "# condor_userprio -setfactor, before 7.6.4 to a value other than DEFAULT_PRIO_FACTOR."
    )
    evidence: Evidence = {"was": was, "factor": now}
    return Observation("warning", name, summary, evidence, remedy, int(samples.times[before + 1]))


def _in_config(config: Config, thresholds: Thresholds) -> Iterator[Observation]:
    if config.text(_VERSION, NEGOTIATOR) != "7.6.3":
        return
    default = config.real("DEFAULT_PRIO_FACTOR", NEGOTIATOR)
    groups = [
        knob[len(_GROUP_FACTOR) :]
        for knob in config.names(_GROUP_FACTOR, NEGOTIATOR)
        if config.real(knob, NEGOTIATOR) not in (0, default)
    ]
    if groups:
        summary = (
            f"The 7.6.3 accountant deletes a factor set to {default:g}, "
            f"and in {', '.join(groups[:5])} the group's then takes over"
        )
        where = config.where(_VERSION, NEGOTIATOR)
        evidence: Evidence = {"default_factor": default, "groups": groups, "where": where}
        yield Observation("warning", _VERSION, summary, evidence, f"{_VERSION} = 7.6.4")


CHECK = Check(
    id="factor-lost",
    help="A submitter's own priority factor has given way to the group's",
    cause=(
        "A factor lives in the submitter's accounting record, and goes with it. Up to 7.6.3 the "
        "accountant deleted an unused record whose factor equalled DEFAULT_PRIO_FACTOR; since "
        "then only condor_userprio -delete or the loss of the accountant's log does."
    ),
    kind="accounting",
    metrics=("PriorityFactor",),
    scenario="priority-factor",
    in_pool=_in_pool,
    in_config=_in_config,
    # The record can be deleted before any ad has shown it.
    can_hide=True,
)
