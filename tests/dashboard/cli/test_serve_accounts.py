"""A server's accounts and prices, and who is shown them."""

from caraway.store import Store
from tests.caraway.reports import campus
from tests.serving import Server, fetch, wait_until


def test_the_accounts_are_read_again_and_a_guest_has_none(tmp_path):
    with Store.open(str(tmp_path / "data")) as store:
        campus.fill(store, [campus.ADS[0] | {"Owner": "zed", "User": "zed@x"}])
    accounts = tmp_path / "accounts.csv"
    accounts.write_text("user,department\nzed,Physics\n")
    options = "--accounts", accounts, "--price", "core=0", "--scenario", "sawtooth"
    with Server(*options, data=tmp_path / "data", ready=False) as server:

        def departments():
            rows = server.get("api/usage?pool=p&by=department").json()
            return [(row["name"], row["cost"]) for row in rows]

        assert departments() == [("Physics", 0)]
        accounts.write_text("user,department\nzed,Art\nzed,Law\n")
        wait_until(lambda: "zed is listed twice" in server.log, "the bad edit to be refused")
        assert departments() == [("Physics", 0)]
        accounts.write_text("user,department\nzed,<b>Art</b>\n")
        wait_until(lambda: departments() == [("<b>Art</b>", 0)], "the edit to be taken up")
        simulated = fetch(f"{server.url}api/list").json()[0]["pool"]
        path = f"api/usage?pool={simulated}&by=no+such"
        assert "department" in server.get(path).text
        assert "department" not in fetch(server.url + path).text
