"""Replay the jobs in the output of `condor_history -l`, or in a history file."""

import io
from collections import Counter

from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.ads.reader import read_ads
from caraway.condor.classad import evaluate
from caraway.errors import InputError
from caraway.text.source import Source
from caraway.twin.workload import fields
from caraway.twin.workload.listing import Listing
from caraway.twin.workload.model import Replay, Submission

_REMOVED, _COMPLETED = 3, 4
# The scheduler, grid and local universes take no slot of the pool.
_SLOTLESS_UNIVERSES = (7, 9, 12)
_CARRIED = (
    "ImageSize",
    "ExecutableSize",
    "DiskUsage",
    "ResidentSetSize",
    "ProportionalSetSizeKb",
    "RequestDisk",
    "RequestGPUs",
    "JobPrio",
)


def read_history(source: Source) -> Replay:
    listing = Listing(source.name)
    endings: Counter[bool] = Counter()
    seen = set()
    for ad, line in read_ads(
        source.name, io.BytesIO(source.text.encode(errors="replace")), listing.notes
    ):
        job = _Job(ad)
        identity = job.text("GlobalJobId") or line
        if reason := ("listed twice" if identity in seen else job.reason_to_drop()):
            listing.drop(line, reason)
            continue
        seen.add(identity)
        submission = job.submission(f"{source.name}:{line}")
        endings[submission.removed] += 1
        listing.add(submission)
    if endings[True]:
        listing.notes.append(
            f"{source.name}: {endings[False]:,} jobs completed and {endings[True]:,} were removed; "
            "a removed job runs for as long as it did then"
        )
    return listing.replay()


class _Job:
    def __init__(self, ad: Ad) -> None:
        self._ad = {name.lower(): value for name, value in ad.items()}

    def text(self, name: str) -> str:
        value = self._value(name)
        return value if isinstance(value, str) else ""

    def reason_to_drop(self) -> str | None:
        if self._positive("QDate") is None or not self._submitter():
            return "with no QDate or no Owner"
        if self._value("JobUniverse") in _SLOTLESS_UNIVERSES:
            return "of a universe that takes no slot"
        if self._value("JobStatus") not in (_REMOVED, _COMPLETED, None):
            return "that had not finished"
        return "that never ran" if self._runtime() is None else None

    def submission(self, origin: str) -> Submission:
        memory, cpus = self._positive("RequestMemory"), self._positive("RequestCpus") or 1
        attributes = {name: self._number(name) for name in _CARRIED}
        attributes |= {f"History{name}": self._number(name) for name in ("ClusterId", "ProcId")}
        try:
            return Submission(
                time=fields.seconds("QDate", self._positive("QDate") or 0),
                submitter=fields.submitter(self._submitter()),
                runtime=fields.seconds("the run time", self._runtime() or 0),
                cpus=fields.whole("RequestCpus", cpus, 1, fields.MAX_CPUS),
                memory=None if memory is None else fields.memory(memory),
                attributes={name: value for name, value in attributes.items() if value is not None},
                origin=origin,
                removed=self._value("JobStatus") == _REMOVED,
            )
        except InputError as error:
            raise InputError(f"{origin}: {error}") from None

    def _value(self, name: str) -> Value:
        """The schedd's rounding leaves the true value under `_RAW`."""
        value = self._ad.get(f"{name.lower()}_raw", self._ad.get(name.lower()))
        if not isinstance(value, Expression):
            return value
        try:
            return evaluate(value.text, self._ad)
        except InputError:
            return None

    def _number(self, name: str) -> float | None:
        value = self._value(name)
        return value if isinstance(value, int | float) and abs(value) < 2**63 else None

    def _positive(self, name: str) -> float | None:
        """A date of 0 means that it never happened, not that it happened in 1970."""
        value = self._number(name)
        return value if value is not None and value > 0 else None

    def _submitter(self) -> str:
        user = self.text("Owner") or self.text("User").partition("@")[0]
        if self._value("NiceUser") is True and user:
            return f"nice-user.{user}"
        return self.text("AccountingGroup") or user

    def _runtime(self) -> float | None:
        """The last run's length. Dates come first, since rounding corrupts the sums."""
        start = self._positive("JobCurrentStartDate") or self._positive("JobStartDate")
        end = self._positive("CompletionDate")
        if start and end and end >= start:
            return end - start
        return self._positive("LastRemoteWallClockTime") or self._positive("RemoteWallClockTime")
