"""What format 3 changes in the rows of format 2."""

from collections.abc import Iterator

from sqlalchemy import Connection

from caraway.store.migrations import documents, history_gaps, private_values, slot_ads


def _keep_jobs_by_column(connection: Connection) -> Iterator[float]:
    # Only an upgrade pays for loading pyarrow.
    from caraway.store.migrations.jobs import keep_by_column

    return keep_by_column(connection)


STEPS = (
    documents.add_checksums,
    history_gaps.copy_with_no_cause,
    slot_ads.keep_as_snapshots,
    private_values.drop_from_snapshots,
    _keep_jobs_by_column,
)
