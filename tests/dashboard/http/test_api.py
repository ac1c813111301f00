"""`/api/`. Every command is tested as soon as it is registered."""

import csv
import io
import json
from contextlib import closing

import pandas as pd
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

import caraway
from caraway.api.options import url_parameters
from caraway.api.reader import COMMANDS, StoreReader
from caraway.experiments.workers.run_queue import RunQueue
from caraway.store import Store
from caraway.store.timeline import record_action
from dashboard.cli.main import _OWN_OUTPUT, run
from dashboard.context.console import Console
from dashboard.http import command_routes
from dashboard.http.server import build_server
from tests.dashboard.consoles import TOKEN, client_of
from tests.dashboard.http.test_users import ACCESS, PROXY, marks_in
from tests.dashboard.http.two_users import POOL, QUENTIN, T, fill

NEAR_MISSES = (
    f"0 -1 1e400 {'9' * 19} now-1h 0001-01-01 9999-12 1h * Owner \0 name time 1/0 731192"
    " 731192.0/ap zelda node machine"
)


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with Store.open(str(tmp_path_factory.mktemp("api"))) as store, closing(RunQueue()) as runs:
        fill(store)
        record_action(store, "=root", "note", '<b>"é"</b>', T)
        yield Console(store, runs, url_prefix="/c/")


@pytest.fixture(scope="module")
def client(console):
    return client_of(build_server(console, ACCESS))


def plain(value):
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%dT%H:%M:%SZ}"
    if isinstance(value, dict | list):
        return json.loads(json.dumps(value))
    return None if pd.isna(value) else value


@pytest.mark.parametrize("name", COMMANDS)
def test_a_route_gives_the_rows_of_its_command_and_of_its_method(console, client, name, capfd):
    rows, data = client.get(f"/c/api/{name}?pool={POOL}").json, console.store.location
    [method] = (f for f in vars(StoreReader).values() if f"`caraway {name}`" in (f.__doc__ or ""))
    with caraway.open(data) as reader:
        expected = method(reader, POOL).to_dict("records")
    assert rows == [{key: plain(value) for key, value in row.items()} for row in expected]
    assert rows or name not in ("list", "export", "check", "why", "jobs", "usage", "workflows")
    if name == "list":
        return
    as_json = ["--json"] if name in _OWN_OUTPUT else []
    run([name, "--pool", POOL, "--data", data, *as_json])
    printed = capfd.readouterr().out
    if as_json:
        assert rows == json.loads(printed)
        return
    assert client.get(f"/c/{name}.csv?pool={POOL}").text == printed
    for row, texts in zip(rows, csv.DictReader(io.StringIO(printed)), strict=True):
        assert list(row) == list(texts)
        for value, text in zip(row.values(), texts.values(), strict=True):
            is_number = type(value) in (int, float)
            assert value == float(text) if is_number else (value or "") == text.removeprefix("'")


def test_text_stays_text_and_times_are_taken_as_grafana_writes_them(client):
    for ends in ("from=1798290000&to=1798310000", "from=2026-12-26T00:00:00.254Z&to=now%2B9000d"):
        [row] = client.get(f"/c/api/events?pool={POOL}&{ends}").json
        assert (row["time"], row["detail"]) == ("2026-12-26T15:46:40Z", 'by =root: <b>"é"</b>')


def test_an_empty_answer_says_why_in_a_header(client):
    reply = client.get(f"/c/api/jobs?pool={POOL}&constraint=false")
    assert reply.json == []
    assert "meets the constraint" in "".join(json.loads(reply.headers["Caraway-Notes"]))


@pytest.mark.parametrize(
    ("request_line", "status", "words", "parameter"),
    [
        ("GET jobs", 400, "no pool was named", None),
        ("GET jobs?pool=absent", 400, "unknown pool 'absent'", None),
        (f"GET usage?pool={POOL}&month=May", 400, "is not a month", "month"),
        (f"GET check?pool={POOL}&config=pool.conf", 400, "unknown parameter 'config'", None),
        ("GET job", 404, "choose from list", None),
        ("POST jobs", 405, "not allowed", None),
        ("GET list?token=wrong", 401, "that is not the token", None),
    ],
)
def test_an_error_is_json(client, request_line, status, words, parameter):
    method, path = request_line.split()
    reply = client.open(f"/c/api/{path}", method=method)
    assert (reply.status_code, reply.json["parameter"]) == (status, parameter)
    assert words in reply.json["error"]


@pytest.mark.parametrize("name", ["export", "jobs", "usage"])
def test_a_reply_that_is_too_large_is_refused_and_its_csv_is_not(client, name, monkeypatch):
    monkeypatch.setattr(command_routes, "MAX_API_CELLS", 5)
    reply = client.get(f"/c/api/{name}?pool={POOL}")
    assert (reply.status_code, "more than the limit" in reply.json["error"]) == (400, True)
    assert len(client.get(f"/c/{name}.csv?pool={POOL}").text.splitlines()) > 1


def test_the_document_has_every_command_and_no_parameter_that_names_a_file(client):
    found = client.get("/c/api/").json
    assert found["servers"] == [{"url": "/c/api"}]
    assert list(found["paths"]) == sorted(f"/{name}" for name in COMMANDS)
    assert [each["name"] for each in found["paths"]["/check"]["get"]["parameters"]] == [
        "pool",
        "all",
    ]


@pytest.mark.parametrize(
    "examples", [12, pytest.param(400, marks=pytest.mark.long)], ids=["some", "many"]
)
@pytest.mark.parametrize("name", COMMANDS)
def test_schemathesis_finds_no_fault(client, name, examples):
    signed_in = {"Authorization": f"Bearer {TOKEN}", "Accept-Encoding": "identity"}
    schema = schemathesis.openapi.from_wsgi("/c/api/", client.application, headers=signed_in)
    schema.validate()
    cases = (
        schema[f"/{name}"]["GET"].as_strategy(generation_mode=mode)
        for mode in schemathesis.GenerationMode
    )
    conforms = checks.status_code_conformance, checks.response_schema_conformance
    near_misses = st.sampled_from(NEAR_MISSES.split())
    names = st.sampled_from(list(url_parameters(COMMANDS[name])))

    @settings(max_examples=examples, suppress_health_check=list(HealthCheck))
    @given(
        st.one_of(*cases),
        st.sets(names),
        st.dictionaries(names, near_misses, max_size=2),
        st.booleans(),
    )
    def check(case, left_out, changed, is_user):
        # Random text alone would seldom get past the first parameter.
        asked = case.query if isinstance(case.query, dict) else {}
        kept = {key: value for key, value in asked.items() if key not in left_out}
        case.query = kept | {"pool": POOL} | changed
        headers = signed_in | (PROXY | {"X-User": "zelda"} if is_user else {})
        reply = case.call_and_validate(headers=headers, checks=[not_a_server_error, *conforms])
        assert not (is_user and marks_in(reply.text, QUENTIN))

    check()
