"""Faults, put into the ads of a busy pool for a while, with the symptoms that they would bring."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from benchmarks.support.outage_pools import START, Reply, heard
from caraway.condor.ads.ad import Ad

BEGINS, ENDS = 4000, 7000


class Fault(NamedTuple):
    """`changes` turn each ad of a kind that is sent meanwhile into another, or into none.

    Ads of the `frozen` kinds stay as they were, and those of the `withdrawn` kinds go at once.
    `only` narrows both to the ads that it is true of.
    """

    finding: str
    changes: tuple[tuple[str, Callable[[Ad], Ad | None]], ...] = ()
    frozen: tuple[str, ...] = ()
    withdrawn: tuple[str, ...] = ()
    only: Callable[[Ad], bool] = lambda ad: True
    polls_fail: bool = False
    # For how long after it begins its ads are still those of a pool in good order.
    looks_normal: int = 0


def with_fault(polls: Iterator[tuple[int, Reply]], fault: Fault) -> Iterator[tuple[int, Reply]]:
    before: dict[str, list[Ad]] = {}
    for second, ads in polls:
        if second < BEGINS:
            before = ads
        elif fault.polls_fail and second < ENDS:
            ads = None
        else:
            ads = dict(ads)
            for kind, change in fault.changes:
                ads[kind] = _changed(ads[kind], change, second if kind == "slots" else None)
            for kind in (*fault.frozen, *fault.withdrawn) if second < ENDS else ():
                kept = [ad for ad in before[kind] if fault.only(ad) and kind in fault.frozen]
                ads[kind] = [ad for ad in ads[kind] if not fault.only(ad)] + kept
        yield second, ads


def _changed(ads: list[Ad], change: Callable[[Ad], Ad | None], sent: int | None) -> list[Ad]:
    changed = (change(ad) if BEGINS <= (sent or heard(ad)) < ENDS else ad for ad in ads)
    return [ad for ad in changed if ad is not None]


def _move(source: str, target: str) -> Callable[[Ad], Ad]:
    return lambda ad: ad | {source: 0, target: ad[target] + ad[source]}


def _is_of_first_schedd(ad: Ad) -> bool:
    return ad.get("ScheddName", ad["Name"]).startswith("schedd@submit1")


def _of_group_b(**values: float) -> Callable[[Ad], Ad]:
    return lambda ad: ad | values if ad["Name"].partition(".")[0] == "b" else ad


def _blocked_transfers(ad: Ad) -> Ad:
    return (
        ad
        | {
            "TransferQueueNumWaitingToUpload": 40,
            "TransferQueueNumUploading": 100,
            "TransferQueueMaxUploading": 100,
            "TransferQueueUploadWaitTime": ad["LastHeardFrom"] - START - BEGINS,
        }
        if _is_of_first_schedd(ad)
        else ad
    )


def _at_limit(ad: Ad) -> Ad:
    counts = dict.fromkeys(("TotalRunningJobs", "ShadowsRunning", "MaxJobsRunning"), 2)
    return ad | counts if _is_of_first_schedd(ad) else ad


def _held(ad: Ad) -> Ad:
    if not _is_of_first_schedd(ad):
        return ad
    prefix = "Total" if ad["MyType"] == "Scheduler" else ""
    running, idle, held = (f"{prefix}{state}Jobs" for state in ("Running", "Idle", "Held"))
    return _move(idle, held)(_move(running, held)(ad))


_NOTHING_RUNS = (
    ("schedd", _move("TotalRunningJobs", "TotalIdleJobs")),
    ("submitter", _move("RunningJobs", "IdleJobs")),
    ("accounting", lambda ad: ad | {"WeightedResourcesUsed": 0}),
)
_POOL_EMPTIES = (*_NOTHING_RUNS, ("slots", lambda ad: ad | {"State": "Unclaimed"}))
_B_RUNS_NOTHING = ("submitter", _of_group_b(RunningJobs=0, IdleJobs=200))

FAULTS = {
    "the collector stops": Fault("no-answer", polls_fail=True),
    "the negotiator is shut down": Fault(
        "no-negotiator", _POOL_EMPTIES, frozen=("accounting",), withdrawn=("negotiator",)
    ),
    # A cycle is due within NEGOTIATOR_INTERVAL, and a schedd's ad within SCHEDD_INTERVAL.
    "the negotiator hangs": Fault(
        "no-negotiator", _POOL_EMPTIES, frozen=("negotiator", "accounting"), looks_normal=60
    ),
    "a schedd is shut down": Fault(
        "schedd-gone", withdrawn=("schedd", "submitter"), only=_is_of_first_schedd
    ),
    "a schedd crashes": Fault(
        "schedd-gone", frozen=("schedd", "submitter"), only=_is_of_first_schedd, looks_normal=300
    ),
    "a user's jobs are held": Fault("hold-storm", (("schedd", _held), ("submitter", _held))),
    "five machines of six go": Fault(
        "cores-collapse",
        (*_NOTHING_RUNS, ("slots", lambda ad: ad if ad["Machine"].startswith("node1.") else None)),
    ),
    "no job runs on claimed slots": Fault("running-collapse", _NOTHING_RUNS[:2]),
    "no job matches": Fault("idle-cores", _POOL_EMPTIES),
    # A wait of half an hour is no fault.
    "a group starves": Fault(
        "starvation",
        (("accounting", _of_group_b(WeightedResourcesUsed=0)), _B_RUNS_NOTHING),
        looks_normal=1800,
    ),
    "a schedd is at its limit": Fault("schedd-limit", (("schedd", _at_limit),)),
    "transfers are blocked": Fault(
        "transfer-queue", (("schedd", _blocked_transfers),), looks_normal=300
    ),
    "a quota is under one slot": Fault(
        "tiny-quota",
        (("accounting", _of_group_b(WeightedResourcesUsed=0, EffectiveQuota=0.8)), _B_RUNS_NOTHING),
    ),
}
