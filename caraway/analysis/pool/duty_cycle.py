"""How busy a daemon is: the one figure that tables, tiles and the finding give."""

import numpy as np

from caraway.analysis.series.rates import CLOCKS, Uptime
from caraway.model.samples import Samples, Values, first_known

TRUE, PUBLISHED = "DutyCycle", "RecentDaemonCoreDutyCycle"
DUTY_METRICS = (TRUE, PUBLISHED, *CLOCKS)
SUSTAINED_SECONDS = 300

_STOCK_WINDOW = 1200
# A daemon is rightly busy while it starts.
_START_UP_SECONDS = 60


def duty_cycles(samples: Samples) -> Samples:
    """Each ad's `duty`, and the time `from` which that holds.

    It is the true one since the ad before, or the published one if that ad is over a window away.
    """
    before = np.append(samples.times[:1], samples.times[:-1])
    true = np.where(samples.times - before <= _STOCK_WINDOW, samples[TRUE], np.nan)
    # The published one is a difference of two sums that tick apart, and can come out below zero.
    duty = first_known(true, samples[PUBLISHED].clip(0, 1))
    age = Uptime(samples).age
    began = np.where(np.isnan(true), samples.times, np.fmax(before, samples.times - age))
    columns = {"duty": duty, "from": began, "is_starting": (age < _START_UP_SECONDS) * 1.0}
    return Samples(samples.times, columns).rows(np.isfinite(duty))


def sustained(duties: Samples) -> Values:
    """At each ad, the median of the last five minutes, which one odd ad does not move."""
    window = duties.frame()["duty"].rolling(f"{SUSTAINED_SECONDS}s")
    levels: Values = window.quantile(0.5, interpolation="lower").to_numpy()
    return levels


def settled(duties: Samples) -> Samples:
    return duties.rows(duties["is_starting"] == 0)


def last_duty_cycle(samples: Samples) -> float | None:
    duties = duty_cycles(samples)
    duties = settled(duties) if len(settled(duties)) else duties
    return float(sustained(duties)[-1]) if len(duties) else None
