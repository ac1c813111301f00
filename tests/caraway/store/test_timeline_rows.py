"""The timeline's table, in both databases."""

from caraway.model.records import Batch, PoolInfo, TimelineEntry
from caraway.store.timeline import record_action, remove_entry, stored_entries

POOL = PoolInfo("p", "live", "p")


def test_entries_are_replaced_limited_removed_and_erased(store):
    flood = TimelineEntry("submitter", "eve", 10, "flood", "to 500")
    left = [TimelineEntry("machine", "a", time, "left") for time in (11, 12)]
    store.append([Batch(POOL, timeline=[flood, *left, flood._replace(detail="to 700")])])
    store.append([Batch(POOL, timeline=[flood._replace(detail="to 900")])])
    for text in "a\0b", "c":
        record_action(store, "ann", "note", text, 13, "p")
    remove_entry(store, "p", TimelineEntry("pool", "", 13, "note", "c", "ann"))
    entries = sorted(stored_entries(store, "p", 0, 20, 1), key=lambda each: each.time)
    assert [(each.time, each.detail) for each in entries] == [(10, "to 900"), (12, ""), (13, "a?b")]
    store.delete_pool("p")
    store.append([Batch(POOL)])
    assert stored_entries(store, "p", 0, 20, None) == []
