"""Usage by the columns of an accounts file, by several keys, and at a price."""

import pytest

import caraway
from caraway.analysis.usage.accounts import read_accounts
from caraway.analysis.usage.billing import Billing, Prices, read_prices
from caraway.analysis.usage.report import usage_report
from caraway.analysis.usage.year_before import with_year_before
from caraway.errors import InputError
from caraway.model.records import Batch, Sample
from caraway.text.source import Source
from tests.caraway.reports import campus
from tests.caraway.reports.campus import ADS, MARKUP, NOVEMBER, at, hours, of_department
from tests.caraway.store.jobs.examples import add, job, run
from tests.caraway.store.records import HOUR, LIVE, T0


def table(text):
    return read_accounts(Source("a.csv", text))


def usage(store, by, **options):
    with caraway.open(store.description) as reader:
        return reader.usage("p", by, **options).set_index("name")


def test_departments_have_the_sums_of_their_jobs(filled, accounts, caplog):
    price = {"core": 0.02, "gpu": 0.5}
    found = usage(filled, "department", month="2026-11", accounts=accounts, price=price)
    assert list(found)[6:] == [
        *("median_wait", "gpu_efficiency", "failed_jobs", "failed_core_hours", "cost")
    ]
    assert set(found.index) == {"Physics", "Biology", MARKUP, ""}
    for name, row in found.iterrows():
        ads = of_department(name)
        failed = [ad for ad in ads if ad["ExitCode"]]
        gpus = hours(ads, *NOVEMBER, lambda ad: ad.get("RequestGPUs", 0))
        assert row.core_hours == pytest.approx(hours(ads, *NOVEMBER))
        assert row.cost == pytest.approx(0.02 * hours(ads, *NOVEMBER) + 0.5 * gpus)
        assert row.failed_core_hours == pytest.approx(hours(failed, *NOVEMBER))
        assert row.failed_jobs == sum(ad["CompletionDate"] in range(*NOVEMBER) for ad in failed)
        busy = hours(ads, *NOVEMBER, lambda ad: ad.get("GPUsAverageUsage", 0))
        assert row.gpu_efficiency == pytest.approx(busy / (gpus or float("nan")), nan_ok=True)
    nobodys = f"{hours(of_department(''), *NOVEMBER):,.2f}".rstrip("0")
    assert f"{nobodys} core-hours (" in caplog.text
    assert "which lacks eve@example.org" in caplog.text


def test_several_keys_and_the_year_before_outlive_single_jobs(store, accounts):
    campus.fill(store)
    store._expire_jobs(1, "p", at("2027-01-01"))
    assert store.jobs_expired_until("p") > NOVEMBER[1]
    found = usage(store, "cost_centre, Owner", month="2026-11", accounts=accounts, compare=True)
    bob, bobs = found.loc["0200 / bob"], [ad for ad in ADS if ad["Owner"] == "bob"]
    assert (bob["Cost centre"], bob.owner) == ("0200", "bob")
    assert bob.core_hours == pytest.approx(hours(bobs, *NOVEMBER))
    assert bob.share == pytest.approx(hours(bobs, *NOVEMBER) / hours(ADS, *NOVEMBER))
    before = hours(bobs, at("2025-11-01"), at("2025-12-01"))
    assert bob.core_hours_year_before == pytest.approx(before)


def test_a_column_goes_with_a_machine_or_an_attribute(filled, accounts):
    keys = ["department", "machine,RequestCpus"]
    found = usage(filled, keys, month="2026-11", accounts=accounts)
    ads = [a for a in of_department("Physics") if (a["ClusterId"] % 3, a["RequestCpus"]) == (1, 4)]
    assert found.core_hours["Physics / node1 / 4"] == pytest.approx(hours(ads, *NOVEMBER))
    with pytest.raises(InputError, match=r"has faculty; .*: department, Cost centre"):
        usage(filled, "faculty", accounts=accounts)


def test_a_year_before_the_records_is_a_gap_and_a_part_of_one_says_so(filled, caplog):
    assert usage(filled, "owner", month="2026-09", compare=True).core_hours_year_before.isna().all()
    assert usage(filled, "owner", month="2026-10", compare=True).core_hours_year_before.sum() > 0
    assert usage(filled, "owner", compare=True).core_hours_year_before.isna().all()
    assert "only partly on record: job records begin on 2025-10-20" in caplog.text


@pytest.mark.parametrize(
    ("submitter", "group", "owner", "expected"),
    [
        ("ann@x", "", "ann", "any"),
        ("Ann@Y", "", "ann", "at y"),
        ("hep.ann@y", "hep", "ann", "at y"),
        ("hep.cms.bob@x", "hep.cms", "portal", "at x"),
        ("hep@x", "hep", "bob", "at x"),
        ("bob", "", "bob", "at x"),
        ("bob@y", "", "bob", None),
        ("mary.ann@x", "", "mary.ann", None),
        ("", "", "", None),
    ],
)
def test_whose_row_a_job_has(submitter, group, owner, expected):
    found = table("user,d\nann,any\nann@y,at y\nbob@x,at x\n").matching(submitter, group, owner)
    assert (found[0].values["d"] if found else None) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Staff list\r\n\r\nDepartment;User;\r\n Physics ;ANN;\r\n;;\r\nphysics;bob;\r\n",
        'user\tdepartment\nann\t"Physics\n"\nann\tPhysics\nbob\tPhysics\n\tPhysics\n',
    ],
)
def test_a_spreadsheets_file_reads_as_a_clean_one(text):
    found = table(text)
    values = {name: [*each[""].values.values()] for name, each in found.users.items()}
    assert values == {"ann": ["Physics"], "bob": ["Physics"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user,d\nann,a\nbob,b\nAnn,c\n", "ann is listed twice .d is 'a' on line 2 and 'c' on l"),
        ("login,d\nann,a\n", "no column 'user'"),
        ("user\nann\n", "no column but user"),
        ("user,d\n", "no user is listed"),
    ],
)
def test_a_bad_accounts_file_says_why(text, message):
    with pytest.raises(InputError, match=message):
        table(text)


def test_a_user_with_and_without_a_domain_is_named(store):
    add(store, job(1, run(0, HOUR)))
    billing = Billing(table("user,group\nann,a\nann@x,b\n"))
    report = usage_report(store, LIVE.name, "group", billing=billing)
    assert list(report.rows) == ["b"]
    assert "ann@x is listed twice" in report.notes[1]
    assert "accounts file's column" in report.notes[0]


def test_the_accountants_hours_have_departments_but_no_cost_of_gpus(store):
    used = [(name, n) for name in ("hep.ann@x", "bob@x") for n in (0, 60)]
    samples = [
        Sample("accounting", s, T0 + n, {"WeightedAccumulatedUsage": n * 60}) for s, n in used
    ]
    store.append([Batch(LIVE, samples)])
    for prices, cost in ((Prices(3), 6), (Prices(3, 1), None)):
        billing = Billing(table(campus.ACCOUNTS.replace("example.org", "x")), prices)
        [(name, row)] = usage_report(store, LIVE.name, "department", billing=billing).records()
        assert (name, row["core_hours"], row["cost"]) == ("Physics", 2, cost)


def test_prices_as_they_are_typed():
    assert read_prices(["Cores = .02, GPU=1", "currency=€"]) == Prices(0.02, 1, "€")
    assert read_prices([""]) is None


@pytest.mark.parametrize(
    "text", ["core=0,02", "core=-1", "core=nan", "core=", "0.02", "disk=1", "gpu=1,gpu=2"]
)
def test_a_bad_price_is_refused(text):
    with pytest.raises(InputError) as raised:
        read_prices([text])
    assert raised.value.option == "price"


def test_one_owners_machines_a_year_before_expire_with_the_jobs(store):
    year = 365 * 24 * HOUR
    add(store, job(1, run(0, HOUR)), job(2, run(year, year + HOUR)))
    store._expire_jobs(1, LIVE.name, T0 + 2 * HOUR)
    ends = T0 + year, T0 + year + HOUR
    report = usage_report(store, LIVE.name, "machine", *ends, {"owner": "ann"})
    compared = with_year_before(store, LIVE.name, report, *ends)
    assert compared.year_before is None
    assert compared.notes == ["usage by machine a year before has expired with its jobs"]
