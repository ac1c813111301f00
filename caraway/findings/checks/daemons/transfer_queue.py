"""File transfers that wait long for their turn."""

from collections.abc import Iterator

import numpy as np

from caraway.findings.changes import spell_start
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import SEVERITIES, Threshold
from caraway.model.samples import Samples, Values, first_known
from caraway.state.readings import WEEK
from caraway.text.times import format_time

# The schedd uploads a job's input, and downloads its output.
_DIRECTIONS = {"Upload": "input", "Download": "output"}
_PATTERNS = ("NumWaitingTo{}", "{}WaitTime", "Num{}ing", "Max{}ing")
_ADVICE = (
    "# condor_q -io shows the transfers under way. Remove jobs whose transfers hang, and see\n"
    "# whether the schedd's disk or network is saturated."
)


def _names(direction: str) -> list[str]:
    return [f"TransferQueue{pattern.format(direction)}" for pattern in _PATTERNS]


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    threshold = pool.thresholds.of("transfer-queue", "schedd")
    for name, samples in pool.present("schedd").items():
        blocked = [_blocked(name, samples, direction, threshold) for direction in _DIRECTIONS]
        if found := [each for each in blocked if each]:
            yield max(found, key=lambda each: SEVERITIES.index(each.severity))


def _blocked(name: str, samples: Samples, direction: str, limit: Threshold) -> Observation | None:
    waiting, stated, active, most = (samples[each] for each in _names(direction))
    if not waiting[-1] > 0:
        return None
    waits = first_known(stated, _time_with_a_queue(samples, waiting)).clip(max=WEEK)
    began = spell_start(samples.times, waits > limit.lowest, waits > limit.lowest / 2)
    if began is None:
        return None
    waits = waits[samples.times >= began]
    since = began - int(waits[0])
    summary = (
        f"Transfers of {_DIRECTIONS[direction]} have been held up since {format_time(since)}: "
        f"{waiting[-1]:,.0f} are queued, the first for {waits[-1]:,.0f} s"
    )
    evidence: Evidence = {"waiting": int(waiting[-1]), "longest_wait": int(waits[-1])}
    remedy = _ADVICE
    if most[-1] > 0:
        evidence |= {"active": int(np.nan_to_num(active[-1])), "most_active": int(most[-1])}
        remedy += (
            "\n# If neither is, allow more transfers at once:\n"
            f"MAX_CONCURRENT_{direction.upper()}S = {2 * most[-1]:.0f}"
        )
    severity = limit.severity(waits.max()) or "info"
    return Observation(severity, name, summary, evidence, remedy, since)


def _time_with_a_queue(samples: Samples, waiting: Values) -> Values:
    """For ads that state no wait: how long transfers have been queued without a break."""
    since = spell_start(samples.times, waiting > 0, waiting > 0) or samples.times[-1]
    return (samples.times - since).clip(min=0).astype(np.float64)


CHECK = Check(
    id="transfer-queue",
    help="File transfers wait long in a schedd's transfer queue",
    cause=(
        "A schedd allows only so many transfers at once. A job that waits for its turn holds its "
        "slot and does nothing, and by default a long queue stops the schedd asking for matches."
    ),
    kind="schedd",
    metrics=tuple(name for direction in _DIRECTIONS for name in _names(direction)[:2]),
    reads={"schedd": [name for direction in _DIRECTIONS for name in _names(direction)]},
    thresholds=[Threshold("s", "Longest wait of a transfer", warning=300)],
    in_pool=_in_pool,
)
