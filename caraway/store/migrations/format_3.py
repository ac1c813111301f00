"""What format 3 changes in the rows of format 2."""

from caraway.store.migrations import documents, slot_ads

STEPS = (
    documents.add_checksums,
    slot_ads.keep_as_snapshots,
)
