"""What format 3 changes in the rows of format 2."""

from caraway.store.migrations import documents, history_gaps, slot_ads

STEPS = (
    documents.add_checksums,
    history_gaps.copy_with_no_cause,
    slot_ads.keep_as_snapshots,
)
