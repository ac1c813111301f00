from tests.timeseries.histories import load_fixture  # noqa: F401
