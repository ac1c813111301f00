"""The view of a store that holds only its simulated pools, in both databases."""

import io

from sqlalchemy import select

from caraway.model.records import Batch, Poll, PoolInfo
from caraway.store import schema
from caraway.store.timeline import record_action
from collectors.files.importer import import_files


def test_even_a_statement_that_names_no_pool_gives_only_simulated_ones(store):
    for info in (PoolInfo("cm", "live", "cm"), PoolInfo("sim:a:b", "simulated", "b")):
        store.append([Batch(info, polls=[Poll(1798299000, False, 1, f"fault of {info.name}")])])
        text = f"time,pool,kind,name,JobsSubmitted\n1798299000,{info.name},schedd,s,7\n"
        import_files(store, [("samples.csv", io.BytesIO(text.encode()))], info.name, None)
        store.put(f"display-names/{info.name}", b"named")
    store.put("boards/wall", b"")
    record_action(store, "ann", "edit", "the board cm", 1798299000, "sim:a:b")
    visible = store.read_only(simulated_pools_only=True)

    assert [row.message for row in visible.rows(select(schema.polls))] == ["fault of sim:a:b"]
    assert [*visible.get_all("")] == ["display-names/sim:a:b"]
    assert (len(store.rows(select(schema.timeline))), visible.rows(select(schema.timeline))) == (
        1,
        [],
    )
    assert [*visible.pool_spans()] == ["sim:a:b"]
    for pool, count in (("cm", 0), ("sim:a:b", 1)):
        assert len(visible.read(pool, "schedd", "s", ["JobsSubmitted"])) == count
        assert bool(visible.last_poll(pool, 1798299000)) == count
    assert len(store.pools()) == len(store.read_only().pools()) == 2
