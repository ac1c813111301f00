"""Every page, in the order of the menu."""

from dashboard.pages import (
    compare,
    fair_share,
    negotiator,
    overview,
    rewindow,
    scenarios,
    schedulers,
    slots,
    what_if,
)

PAGES = {
    page.path: page
    for page in (
        overview.PAGE,
        schedulers.PAGE,
        compare.PAGE,
        what_if.PAGE,
        rewindow.PAGE,
        negotiator.PAGE,
        fair_share.PAGE,
        slots.PAGE,
        scenarios.PAGE,
    )
}
