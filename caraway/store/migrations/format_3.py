"""What format 3 changes in the rows of format 2."""

from caraway.store.migrations import slot_ads

STEPS = (slot_ads.keep_as_snapshots,)
