"""A queue and a pool's machines at one time, with what matching needs said once for like ones.

A store keeps these by the position of their fields, so a new field goes last and has a default.
"""

from typing import NamedTuple

from caraway.condor.ads.ad import Ad
from caraway.model.jobs.record import JobStatus


class QueueGroup(NamedTuple):
    """Jobs of one submitter and status that match the same slots."""

    submitter: str
    status: JobStatus
    size: int
    # Names such as 12.0: of all of the jobs, or of those that the schedd named.
    jobs: tuple[str, ...]
    # The attributes that the jobs share. A history drops the private ones.
    ad: Ad
    # How many more of them late materialization has yet to make.
    to_come: int = 0


class QueueSnapshot(NamedTuple):
    schedd: str
    time: int
    groups: tuple[QueueGroup, ...]
    # Why this may not be the whole queue. Empty if it is.
    caveat: str = ""


class MachineClass(NamedTuple):
    """Slots that differ only in their names and in what they are doing."""

    # The attributes that the slots share.
    ad: Ad
    # The rest of each slot's attributes.
    slots: tuple[Ad, ...]


class MachineSnapshot(NamedTuple):
    time: int
    classes: tuple[MachineClass, ...]
