"""What a history that holds no jobs or queues answers about them."""

from collections.abc import Iterator
from typing import Any

from caraway.model.usage.table import NO_USAGE, UsageTable


class NoJobs:
    def _nothing(self, pool: str, *_: Any, **__: Any) -> list[Any]:
        return []

    def _unknown(self, pool: str) -> None:
        return None

    job_schedds = history_gaps = queues = queue_times = started_times = _nothing
    job_span = usage_span = jobs_expired_until = _unknown

    def jobs(self, pool: str, *_: Any, **__: Any) -> Iterator[Any]:
        return iter(())

    job_tables = runs = jobs

    def count_jobs(self, pool: str, *_: Any, **__: Any) -> int:
        return 0

    def usage(self, pool: str, *_: Any, **__: Any) -> UsageTable:
        return NO_USAGE

    def history_cursors(self, pool: str) -> dict[str, str]:
        return {}
