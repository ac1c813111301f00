"""A negotiator's cycles, summed up."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from caraway.condor.ads.ad import Ad
from caraway.model.records import Event

# The best clue to why a job is idle is in these lists of names.
CUT_SHORT_REASONS = {
    "SubmittersShareLimit": "Stopped by their fair share",
    "SubmittersOutOfTime": "Submitters out of time",
    "ScheddsOutOfTime": "Schedds out of time",
    "SubmittersFailed": "Could not be reached",
}


class CycleSummary(NamedTuple):
    """A figure is NaN where no cycle has it."""

    cycles: int
    mean_period: float
    mean_duration: float
    matches: float
    rejections: float
    # Places where a cycle follows one that was never seen.
    breaks: int


def restart_times(events: Iterable[Event], negotiator: str) -> list[int]:
    return [
        event.time
        for event in events
        if (event.kind, event.name, event.what) == ("negotiator", negotiator, "restart")
    ]


def summarise_cycles(cycles: pd.DataFrame, restarts: Sequence[int]) -> CycleSummary:
    """The summary of one negotiator's samples of kind `cycle`."""
    # The first cycle after a restart has no period either.
    lives = np.searchsorted(restarts, cycles.index.astype("int64"), "right")
    breaks = cycles["Period"].isna().to_numpy()[1:] & (np.diff(lives) == 0)
    return CycleSummary(
        cycles=len(cycles),
        mean_period=cycles["Period"].mean(),
        mean_duration=cycles["Duration"].mean(),
        matches=cycles["Matches"].sum(min_count=1),
        rejections=cycles["Rejections"].sum(min_count=1),
        breaks=int(breaks.sum()),
    )


def cut_short(negotiator: Ad) -> list[tuple[str, str]]:
    """Each submitter or schedd that the ad's newest cycle did not finish with, and why."""
    return [
        (name, reason)
        for attribute, reason in CUT_SHORT_REASONS.items()
        if isinstance(listed := negotiator.get(f"LastNegotiationCycle{attribute}0"), str)
        for name in dict.fromkeys(listed.replace(",", " ").split())
    ]
