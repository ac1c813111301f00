"""One slot that takes a job shows that it can run, at a fraction of the cost of trying them all."""

from caraway.condor.classad import ClassAd, examine
from caraway.errors import InputError
from caraway.why.matching.matcher import WaitingJob
from caraway.why.matching.slot_table import Rows, SlotTable

_MOST_KEPT = 4


class Witnesses:
    """The slots that suited earlier jobs, the last to do so first."""

    def __init__(self, table: SlotTable, now: int) -> None:
        self._table, self._now = table, now
        self._slots: list[ClassAd] = []

    def take(self, job: WaitingJob) -> bool:
        for place, slot in enumerate(self._slots):
            if self._accepts(job.class_ad, slot) and self._accepts(slot, job.class_ad):
                self._slots.insert(0, self._slots.pop(place))
                return True
        return False

    def add_one_of(self, rows: Rows) -> None:
        if rows:
            self._slots = [self._table.ad(rows.bit_length() - 1), *self._slots][:_MOST_KEPT]

    def _accepts(self, my: ClassAd, target: ClassAd) -> bool:
        try:
            return examine("MY.Requirements", my, target, self._now).holds
        except InputError:
            return False
