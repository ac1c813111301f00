"""The next cycles have room for it, after those who come before it."""

from caraway.text.counts import number
from caraway.why.cycle import LAST_CYCLE
from caraway.why.explanation import Reason
from caraway.why.waiting import Waiting
from caraway.why.wording import joined

STARTING = Reason("next-cycle", "It has been given a slot, and is starting.", "Wait.", "passes")


def reason(waiting: Waiting, first: int, last: int) -> Reason:
    """The jobs start in the cycles `first` to `last`, where the next is 1."""
    if last == 1:
        summary = "There is room for it, and it starts at the negotiator's next cycle."
    else:
        when = f"within about {last} cycles" if last < LAST_CYCLE else "over many cycles"
        when = f"in about {last} cycles" if first == last < LAST_CYCLE else when
        summary = f"There is room for it, and it starts {when}: a machine is matched once in each"
        summary += ", to one job that names a limit." if waiting.limits else "."
    period = waiting.pool.of_last_cycles("LastNegotiationCyclePeriod0")
    remedy = f"Wait. The last two cycles were {number(period)} s apart." if period else "Wait."
    if uncapped := [name for name in waiting.limits if waiting.totals.limit(name).cap is None]:
        remedy += f" The cap of {joined(uncapped)} is not known, and may hold it back."
    is_slowed = bool(waiting.limits) and first > 2
    return Reason("concurrency-limit" if is_slowed else "next-cycle", summary, remedy, "passes")
