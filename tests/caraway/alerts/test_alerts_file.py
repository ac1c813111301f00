import subprocess
import sys

import pytest

from caraway.alerts.alerts_file import read_alerts
from caraway.errors import InputError
from caraway.findings.rules import Rule
from caraway.limits import MAX_RULES
from caraway.text.source import Source
from tests.caraway.alerts.watching import IDLE_RULE, POOL, notify, settings_of
from tests.caraway.histories import Written
from tests.receivers import SECRET
from tests.serving import ROOT

# Nothing here sends anything.
URL = f"json://user:{SECRET}@127.0.0.1/{SECRET}"


def refusal(text):
    with pytest.raises(InputError) as caught:
        settings_of(text)
    return str(caught.value)


def test_every_key_in_any_letter_case():
    settings = settings_of(
        notify(URL, 'Severity = "Critical"\npools = "a, b*"')
        + '[[rule]]\nid = "low"\nkind = "Submitter"\nmetric = "runningjobs"\nbelow = 2\n'
        + 'name = "alice*"\nfor = "10m"\nseverity = "info"\n'
    )
    [receiver] = settings.receivers
    assert (receiver.name, receiver.severity, receiver.pools) == ("json 1", "critical", ("a", "b*"))
    assert settings.rules == (
        Rule("low", "submitter", "RunningJobs", 2, False, "alice*", 600, "info"),
    )
    assert SECRET not in repr(settings)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "TotalIdleJobs",
            "TotalIdelJobs",
            ":4: rule 1: unknown schedd metric 'TotalIdelJobs'",
        ),
        (
            "TotalIdleJobs",
            "IdleJobs",
            ":4: rule 1: unknown schedd metric 'IdleJobs'; it is of",
        ),
        ("TotalIdleJobs", "JobsCompletedRuntimes", ":4: rule 1: JobsCompletedRuntimes is a hist"),
        ('"schedd"', '"shed"', ":3: rule 1: unknown kind 'shed'"),
        ("many-idle", "hold-storm", ":2: rule 1: 'hold-storm' is a built-in finding"),
        ("many-idle", "<b>", ":2: rule 1: id is '<b>'"),
        ("above = 100", "", ":1: rule 1: it has no limit"),
        ("above = 100", "abov = 100", ":5: rule 1: unknown key 'abov'; did you mean above?"),
        ("100", "100\nbelow = 5", ":6: rule 1: above and below are both given"),
        ("100", "nan", ":5: rule 1: above is nan"),
        ("100", "true", ":5: rule 1: above is True"),
        ("100", '100\nfor = "soon"', ":6: rule 1: for is 'soon'"),
        ("100", "100\nfor = -5", ":6: rule 1: for is -5"),
        ("100", '100\nfor = "8d"', ":6: rule 1: for is over the limit of 7d"),
        ("100", f"100\n{IDLE_RULE}", ":7: rule 2: another rule has the id 'many-idle'"),
        ("100", "", ":5: Invalid value"),
    ],
)
def test_a_bad_rule_is_refused_with_its_line(old, new, message):
    assert refusal(IDLE_RULE.replace(old, new)).startswith(f"alerts.toml{message}")


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (notify(f"nothing://{SECRET}"), 2),
        (notify(f"http://127.0.0.1/{SECRET}"), 2),
        (notify(f"json://[{SECRET}"), 2),
        (notify(SECRET), 2),
        (notify(""), 2),
        (notify(f"json://127.0.0.1:99999/{SECRET}"), 2),
        (notify(f"{URL}, {URL}"), 2),
        (notify(f"mailto://127.0.0.1?from=a@example.org&to={SECRET}"), 2),
        (f'[[notify]]\nurl = ["{SECRET}"]', 2),
        (f"[[notify]]\nurl = {URL}", 2),
        (f'[[notify]]\nseverity = "{URL}"', 2),
        (f'notify = "{URL}"', 1),
        (f'[notify]\nurl = "{URL}"', 1),
    ],
)
def test_a_bad_address_is_refused_with_its_line_and_is_not_quoted(text, line, server_log):
    message = refusal(text)
    assert message.startswith(f"alerts.toml:{line}: ")
    assert SECRET[:5] not in message + server_log.getvalue()


def test_an_undeclared_attribute_is_known_once_it_is_stored():
    text = IDLE_RULE.replace("TotalIdleJobs", "sitefigure")
    assert "unknown schedd metric" in refusal(text)
    [rule] = settings_of(text, Written().add("s", [0], SiteFigure=1)).rules
    assert rule.metric == "SiteFigure"


def test_a_receiver_may_name_only_findings_that_exist():
    routed = notify(URL, 'findings = ["many-idel"]')
    assert refusal(routed + IDLE_RULE).startswith("alerts.toml:3: notify 1: unknown finding")
    files = [Source("a", routed.replace("idel", "idle")), Source("b", IDLE_RULE)]
    assert read_alerts(files).receivers[0].findings == ("many-idle",)


def test_several_files_add_up():
    files = [Source("a", notify(URL) + IDLE_RULE), Source("b", notify(URL))]
    assert [each.name for each in read_alerts(files).receivers] == ["json 1", "json 2"]


def test_too_many_rules_are_refused():
    assert f"the limit is {MAX_RULES}" in refusal(IDLE_RULE * (MAX_RULES + 1))


def test_a_receiver_that_follows_no_sampled_pool_is_noted():
    [note] = settings_of(notify(URL) + notify(URL, 'pools = ["other"]')).notes([POOL])
    assert "json 2" in note


def test_a_rule_that_covers_no_stored_name_is_noted():
    history = Written().add("ap1.example.org", [0], TotalIdleJobs=1)
    assert settings_of(IDLE_RULE + 'name = "ap1"', history).notes([]) == []
    [note] = settings_of(IDLE_RULE + 'name = "app1.example.org"', history).notes([])
    assert note.endswith("did you mean ap1.example.org?")


def test_apprise_is_not_imported_unless_a_file_names_a_receiver():
    program = (
        "import sys, caraway.alerts.watcher\n"
        "from caraway.alerts.alerts_file import Source, read_alerts\n"
        f"read_alerts([Source('a', {IDLE_RULE!r})])\n"
        "print('apprise' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT) == b"False\n"
