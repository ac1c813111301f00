import pytest

from caraway.analysis.jobs.listing import JobListing, JobQuery
from tests.caraway.why.pools import T, job, pool_fixture  # noqa: F401


@pytest.mark.parametrize(("constraint", "hints"), [("Owner == dave", 1), ('Owner == "bob"', 0)])
def test_text_without_its_quotes_gets_a_hint(pool, constraint, hints):
    listing = JobListing(pool.add([job("1.0", Owner="dave")]).store, JobQuery("p", constraint), T)
    assert not list(listing.rows())
    hint = "none of these jobs has dave; if it is text, put it in double quotes"
    assert listing.notes()[1:] == [hint] * hints
