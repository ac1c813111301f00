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
    # The machines' descriptions follow in the same poll, unless the slots came late.
    assert log.read_text().split() in (ONE_POLL, [*ONE_POLL, "Startd"])


def test_queues_and_histories_are_read_only_when_asked_for(tmp_path):
    log = tmp_path / "queries"
    environment = {"PYTHONPATH": str(BINDINGS), "FAKE_QUERY_LOG": str(log)}
    arguments = "--pool", "good", "--interval", 1

    log.write_text("")
    with Server(*arguments, env=environment, ready=False):
        wait_until(lambda: log.read_text().count("Startd") >= 3, "three polls")
    assert set(log.read_text().split()) == set(ONE_POLL)

    jobs = "--jobs", "--job-attributes", "Site"
    with Server(*arguments, *jobs, env=environment, ready=False):
        wait_until(lambda: "history" in log.read_text(), "the history query")
    of_jobs = [query for query in log.read_text().split() if query not in ONE_POLL]
    queue = ["SummaryOnly", "GroupBy", "GroupBy", "IncludeClusterAd"]
    workflows, started = ["IncludeClusterAd", "GroupBy"], ["Default"]
    assert of_jobs == [*queue, *workflows, *started, "history"]
