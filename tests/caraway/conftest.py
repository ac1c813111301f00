from tests.caraway.histories import load_fixture  # noqa: F401
