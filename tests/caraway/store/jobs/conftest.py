from tests.caraway.store.jobs.examples import small_blocks  # noqa: F401
