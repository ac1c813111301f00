import pytest

from caraway.api.arguments import month_range, period


@pytest.mark.parametrize(("word", "month"), [("this", "2026-01"), ("last", "2025-12")])
def test_a_month_by_a_word(word, month):
    first, following = month_range("2026-01")
    assert period(first, month=word) == month_range(month)
    assert period(following - 1, month=word) == month_range(month)
