"""`caraway serve --pool`, with stand-ins for the bindings."""

from pathlib import Path

from tests.serving import Server, wait_until

BINDINGS = Path(__file__).parent / "fake_bindings"
ONE_POLL = ["Collector", "Schedd", "Negotiator", "Submitter", "Accounting", "Startd"]


def test_viewers_cost_the_pool_no_query(tmp_path):
    log = tmp_path / "queries"
    log.touch()
    environment = {"PYTHONPATH": str(BINDINGS), "FAKE_QUERY_LOG": str(log)}
    with Server("--pool", "good", "--interval", 600, env=environment, ready=False) as server:
        wait_until(lambda: server.get("export.csv?pool=good").status == 200, "the first poll")
        wait_until(lambda: "Startd" in log.read_text(), "the slot query")
        for path in ("", "export.csv?pool=good", "ads/good/schedd", "metrics", "healthz") * 5:
            assert server.get(path).status == 200
        assert 'Name = "ap"' in server.get("ads/good/schedd").text
    assert log.read_text().split() == ONE_POLL
