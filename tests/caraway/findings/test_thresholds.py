import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caraway.errors import InputError
from caraway.findings.thresholds_file import DEFAULT_THRESHOLDS, read_thresholds, write_thresholds
from caraway.text.source import Source, decode

CLEAN = "signal,kind,warning,critical\nduty-cycle,schedd,0.8,0.85\nslow-cycle,negotiator,,600\n"


def read(text):
    return read_thresholds(decode("t.csv", text.encode()))


def test_a_file_changes_only_what_it_names():
    thresholds = read(CLEAN)
    assert thresholds.of("duty-cycle", "schedd").levels == {"warning": 0.8, "critical": 0.85}
    assert thresholds.of("slow-cycle", "negotiator").levels == {"info": 60, "critical": 600}
    assert len(set(thresholds.rows) - set(DEFAULT_THRESHOLDS.rows)) == 2


def test_what_is_written_reads_back_the_same():
    for thresholds in (DEFAULT_THRESHOLDS, read(CLEAN)):
        assert read(write_thresholds(thresholds)) == thresholds


def test_a_signal_must_pass_a_level_to_reach_it():
    threshold = DEFAULT_THRESHOLDS.of("duty-cycle", "schedd")
    severities = [threshold.severity(value) for value in (0.9, 0.91, 0.95, 0.96)]
    assert severities == [None, "warning", "warning", "critical"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.upper(),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", "\n,,,\n\n"),
        "Our thresholds\n\n" + CLEAN,
        CLEAN.replace("0.8,0.85", "80%,85 %"),
        CLEAN.replace("600", "10m"),
        CLEAN + "# agreed in March\nduty-cycle,schedd,0.8,0.85",
        "critical,why,kind,signal,warning\n.85,x,schedd,duty-cycle,.8\n600,,negotiator,slow-cycle",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(text):
    assert read(text) == read(CLEAN)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("duty,schedd,1,1", "t.csv:4: unknown signal 'duty'; use one of .*duty-cycle"),
        ("duty-cycle,startd,1,1", "t.csv:4: duty-cycle has no kind 'startd'; use one of schedd"),
        ("duty-cycle,collector,90,95", "t.csv:4: warning is '90'; give a share from 0 to 1"),
        ("stale-ad,schedd,-1,", "t.csv:4: .*'-1'"),
        ("stale-ad,schedd,late,", "t.csv:4: .*'late'"),
        ("stale-ad,schedd,900,300", "t.csv:4: warning 900, critical 300: each level must be"),
        ("duty-cycle,schedd,0.7,0.85", "t.csv:4: a second row for duty-cycle of schedd"),
    ],
)
def test_a_bad_row_is_named_with_what_is_accepted(row, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN + row)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must name signal, kind"),
        ("signal,kind,limit\nrestart,schedd,1", "no column of levels"),
        ("signal,kind,warnign,critical\nrestart,schedd,1,2", "'warnign'; did you mean warning"),
    ],
)
def test_a_bad_header_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


CELLS = st.sampled_from(
    ["restart", "stale-ad", "schedd", "1e999", "nan", "5%", "%", '"', "9" * 400]
)


@settings(max_examples=150)
@given(
    st.lists(
        st.lists(CELLS | st.text("0123.,;-e \t\0é", max_size=5), max_size=5).map(",".join),
        max_size=3,
    )
)
def test_any_text_gives_thresholds_or_an_input_error(rows):
    with contextlib.suppress(InputError):
        thresholds = read_thresholds(Source("t", CLEAN + "\n".join(rows)))
        assert read(write_thresholds(thresholds)) == thresholds


def test_a_level_above_a_default_that_would_override_it_is_refused():
    with pytest.raises(InputError, match=r"warning 0\.97, critical 0\.95"):
        read("signal,kind,warning\nduty-cycle,schedd,0.97")
    lowered = read("signal,kind,warning\nslow-cycle,negotiator,30")
    assert lowered.of("slow-cycle", "negotiator").severity(70) == "warning"
