"""What is private is told by an attribute's value as well as by its name."""

import pytest

from caraway.condor.ads.ad import Expression
from caraway.model.jobs.privacy import without_private


@pytest.mark.parametrize(
    "value",
    [
        "docker://ann:pw@registry.example.org/img",
        "https://example.org?sig=abc",
        "https://example.org:8443/x",
        "osdf:///ap20/data/ann/img.sif",
        "batch slurm ann@host --rgahp-key /home/ann/key",
        "x=/home/ann/plugin",
        "~/data",
        "../data",
        "host:/export/ann",
        r"C:\Users\ann",
        "ann:pw@db.example.org",
        "user=ann password=pw",
        "Bearer abc",
        "eyJhbGciOiJIUzI1NiJ9.e30.abc",
        Expression('[ HttpsUrl = "https://example.org/x?sig=abc" ]'),
        Expression('{ [ Inner = [ Password = "abc" ]; Done = false ] }'),
    ],
)
def test_a_private_value_goes_whatever_its_name(value):
    assert without_private({"Innocent": value, "N": 1}) == {"N": 1}


def test_a_policy_loses_only_its_private_strings():
    ad = {"Start": Expression('TARGET.Project == "a" && TARGET.Cmd != "/home/ann/x"')}
    assert without_private(ad)["Start"].text == 'TARGET.Project == "a" && TARGET.Cmd != "…"'


def test_what_matching_and_accounting_need_stays():
    ad = {
        "orig_AuthTokenIssuer": "https://tokens.example.org/vo",
        "x509UserProxyFirstFQAN": "/cms/Role=NULL",
        "SingularityImage": "/cvmfs/images.example.org/el9:latest",
        "ContainerImage": "docker://example/img:1.2",
        "ProjectName": "a/b",
        "ConcurrencyLimits": "db:2,licence",
        "LastRemoteHost": "slot1_1@n1.example.org",
        "RequireGPUs": Expression("Capability >= 9"),
        "GPUs_0": Expression('[ Id = "GPU-1"; Capability = 8.0; DevicePciBusId = "0000:3B:00.0" ]'),
        "Start": Expression(r'substr(TARGET.Image,0,7) == "osdf://" || regexp("n\d+", Machine)'),
    }
    assert without_private(ad) == ad
    assert without_private({"AuthTokenIssuer": "https://ann:pw@example.org"}) == {}


@pytest.mark.parametrize(
    ("reason", "kept"),
    [
        ("reading from file /home/ann/in.dat: (errno 2)", "reading from file …/in.dat: (errno 2)"),
        ("Failed to open '/home/ann/in' as input", "Failed to open …/in as input"),
        ("URL=https://ann:pw@example.org/a/in.dat?sig=b/c.d failed", "…/in.dat failed"),
        ("https://ann:pw@example.org failed", "… failed"),
        ("https://example.org/hooks/abcdef failed", "… failed"),
        ("ran with arguments /home/ann/x", "ran with arguments …"),
        ("refused token=abc and 'abc'", "refused … and …"),
    ],
)
def test_a_reason_keeps_only_the_base_name_of_a_file(reason, kept):
    assert without_private({"HoldReason": reason}) == {"HoldReason": kept}
    assert without_private({"HoldReason": kept}) == {"HoldReason": kept}
