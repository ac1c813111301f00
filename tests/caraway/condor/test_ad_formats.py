import codecs
import gzip
import io
import json
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caraway.condor.ads.ad import Expression
from caraway.condor.ads.long_form import write_long
from caraway.condor.ads.reader import read_ads
from caraway.errors import InputError
from caraway.limits import MAX_LINE_BYTES

LONG = """\
MyType = "Scheduler"
Name = "say \\"hi\\" in C:\\temp"
JobsSubmitted = 9417791875190
Duty = 3.622775929498223E-04
Curb = Duty > 0.98 || Waiting > 500
Swap = false
Missing = undefined
Cpus = { 1,2 }
Gpu = [ Id = "a" ]

MyType = "Scheduler"
Name = "b"
"""
JSON = r"""[
{
  "MyType": "Scheduler",
  "Name": "say \"hi\" in C:\\temp",
  "JobsSubmitted": 9417791875190,
  "Duty": 3.622775929498223E-04,
  "Curb": "\/Expr(Duty > 0.98 || Waiting > 500)\/",
  "Swap": false,
  "Missing": null,
  "Cpus": [1, 2],
  "Gpu": {"Id": "a"}
}
,
{"MyType": "Scheduler", "Name": "b"}
]
"""
XML = """\
<?xml version="1.0"?>
<!DOCTYPE classads SYSTEM "classads.dtd">
<classads>
<c>
  <a n="MyType"><s>Scheduler</s></a>
  <a n="Name"><s>say &quot;hi&quot; in C:\\temp</s></a>
  <a n="JobsSubmitted"><i>9417791875190</i></a>
  <a n="Duty"><r>3.622775929498223E-04</r></a>
  <a n="Curb"><e>Duty &gt; 0.98 || Waiting &gt; 500</e></a>
  <a n="Swap"><b v="f"/></a>
  <a n="Missing"><un/></a>
  <a n="Cpus"><l><i>1</i><i>2</i></l></a>
  <a n="Gpu"><c><a n="Id"><s>a</s></a></c></a>
</c>
<c><a n="MyType"><s>Scheduler</s></a><a n="Name"><s>b</s></a></c>
</classads>
"""
ADS = [
    {
        "MyType": "Scheduler",
        "Name": 'say "hi" in C:\\temp',
        "JobsSubmitted": 9417791875190,
        "Duty": 0.0003622775929498223,
        "Curb": Expression("Duty > 0.98 || Waiting > 500"),
        "Swap": False,
        "Missing": None,
        "Cpus": Expression("{ 1,2 }"),
        "Gpu": Expression('[ Id = "a" ]'),
    },
    {"MyType": "Scheduler", "Name": "b"},
]
FORMS = {"long": LONG, "json": JSON, "xml": XML}


def read(text, notes=None):
    data = text if isinstance(text, bytes) else text.encode()
    return [ad for ad, _ in read_ads("f", io.BytesIO(data), notes)]


def read_file(path):
    return read(path.read_bytes())


SAVED = {
    "clean": lambda text: text,
    "byte-order mark": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "stray spaces": lambda text: "  " + text.replace("\n", "  \n  "),
    "tabs": lambda text: text.replace(" = ", "\t=\t", 7).replace("\n  ", "\n\t"),
    "empty rows": lambda text: "\n\n" + text.replace("\n\n", "\n \n\n\n") + "\n\n",
    "title": lambda text: "Schedds on Monday\n$ condor_status -schedd -l\n\n" + text,
    "no final newline": str.rstrip,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("saved", SAVED)
def test_every_form_gives_the_same_ads_however_it_was_saved(form, saved):
    assert read(SAVED[saved](FORMS[form])) == ADS


@pytest.mark.parametrize(
    ("form", "lines"), [("long", [1, 11]), ("json", [2, 14]), ("xml", [4, 15])]
)
def test_an_ad_knows_its_line(form, lines):
    assert [line for _, line in read_ads("f", io.BytesIO(FORMS[form].encode()))] == lines


def test_what_was_passed_over_or_is_in_doubt_is_noted():
    notes = []
    read("Monday\nA = 1\nB = 12", notes)
    assert [note.split(": ")[0] for note in notes] == ["f:1", "f:3"]


def test_real_json_agrees_with_the_real_long_form(recordings):
    (long,) = read_file(recordings / "quantum-20" / "schedd.ad")
    (from_json,) = read_file(recordings / "quantum-20" / "schedd.json")
    assert from_json.keys() == long.keys()
    for name in ("Name", "AddressV1", "JobsSubmitted", "JobsCompletedRuntimes", "WantResAd"):
        assert from_json[name] == long[name]
    assert isinstance(from_json["CurbMatchmaking"], Expression)


def test_json_with_one_ad_a_line_or_appended_run_after_run():
    assert read('{"A": 1}\n{"A": 2}\n') == read('[{"A": 1}]\n[{"A": 2}]') == [{"A": 1}, {"A": 2}]


def test_banners_end_ads_and_the_last_repeat_wins():
    text = "-- Schedd: a\nA = 1\nA = 2\n*** Offset = 0 ClusterId = 1\nA = 3\n*** Offset = 9\n"
    assert read(text) == [{"A": 2}, {"A": 3}]


def test_numbered_userprio_becomes_an_ad_for_each_user(recordings):
    ads = {ad["Name"]: ad for ad in read_file(recordings / "group-quotas" / "userprio-after.txt")}
    assert len(ads) == 8
    assert ads["chem"]["ConfigQuota"] == 6
    assert ads["physics.hep"]["AccumulatedUsage"] == 671
    assert {(ad["MyType"], ad["LastUpdate"]) for ad in ads.values()} == {("Accounting", 1798219180)}


def test_numbered_userprio_that_is_cut_off_is_refused(recordings):
    text = (recordings / "group-quotas" / "userprio-after.txt").read_text()
    with pytest.raises(InputError, match=r"f:1: only 2 of 8 users"):
        read(text[: text.index("Priority3")])


@pytest.mark.parametrize(
    "line",
    ['B = "cut', "B =", "B", "B = 1 +", "B = (1", "B = 0,5", "B = 12 34", "B = 1C = 2", "= 3"],
)
def test_a_malformed_line_is_reported_with_its_number(line):
    with pytest.raises(InputError, match=r"^f:2: .*cut off or malformed"):
        read(f"A = 1\n{line}\nC = 3\n")


@pytest.mark.parametrize(
    "text",
    ["a is undefined", "a =?= b", "a >= -1 ? b : c", 'f("a, b", 2)', "a != 1", 'real("INF")'],
)
def test_expressions_are_kept_as_text(text):
    assert read(f"A = {text}\n") == [{"A": Expression(text)}]


def test_ads_run_together_are_not_merged():
    with pytest.raises(InputError, match="f:3: a second Name"):
        read('Name = "a"\nA = 1\nName = "b"\n')


def test_a_history_cut_between_lines_is_reported(recordings):
    lines = (recordings / "daemon-history" / "schedd_daemon_history").read_text().splitlines(True)
    with pytest.raises(InputError, match=r"f:167: .* cut off at line 330"):
        read("".join(lines[:330]))


def test_a_listing_cut_between_lines_is_reported(recordings):
    whole = (recordings / "quantum-20" / "schedd.ad").read_text()
    with pytest.raises(InputError, match="cut off"):
        read(whole + whole[: whole.index("\nTotalIdleJobs") + 1])


@pytest.mark.parametrize(("form", "line"), [("json", 7), ("xml", 9)])
def test_cut_off_json_and_xml_are_reported(form, line):
    with pytest.raises(InputError, match=f"^f:{line}: .*cut off"):
        read(FORMS[form][: FORMS[form].index("0.98")])


@pytest.mark.parametrize("form", FORMS)
def test_other_encodings_are_named(form):
    with pytest.raises(InputError, match="UTF-8"):
        read(FORMS[form].encode("utf-16"))


@pytest.mark.parametrize("text", ["", "\n\n", "Name  Quota\nchem  6\n"])
def test_a_file_of_no_ads_says_what_is_expected(text):
    with pytest.raises(InputError, match="-l, -json or -xml"):
        read(text)


@pytest.mark.parametrize(
    "doctype",
    [
        '<!DOCTYPE classads [<!ENTITY a "aaaa"><!ENTITY e "&a;&a;">]>',
        '<!DOCTYPE classads [<!ENTITY e SYSTEM "{folder}/word.txt">]>',
        '<!DOCTYPE classads SYSTEM "{folder}/word.dtd">',
    ],
)
def test_xml_entities_are_not_expanded(doctype, tmp_path):
    (tmp_path / "word.txt").write_text("word")
    (tmp_path / "word.dtd").write_text('<!ENTITY e "word">')
    body = '<classads><c><a n="A"><s>&e;</s></a></c></classads>'
    with pytest.raises(InputError, match=r"f:1: the XML entity '[ae]' is not expanded"):
        read(doctype.format(folder=tmp_path) + body)


@pytest.mark.parametrize(
    "text",
    [
        '[{"A": ' + "[" * 100_000,
        '<classads><c><a n="A">' + "<l>" * 100_000,
        "A = " + "1" * MAX_LINE_BYTES,
    ],
    ids=["json nesting", "xml nesting", "line"],
)
def test_input_past_a_limit_is_refused(text):
    with pytest.raises(InputError, match=r"f:1: .*limit"):
        read(text)


@pytest.mark.parametrize(
    ("limit", "opening", "filling"),
    [
        ("long_form.MAX_LONG_AD_BYTES", "A = 1\n", "B = 2\n"),
        ("json_form.MAX_AD_BYTES", '[{"A": [', "{},\n"),
        ("xml_form.MAX_AD_BYTES", "<classads><!--", "\n"),
    ],
)
def test_an_endless_ad_is_refused(limit, opening, filling, monkeypatch):
    monkeypatch.setattr(f"caraway.condor.ads.{limit}", 100)
    with pytest.raises(InputError, match="one ad is over the limit"):
        read(opening + filling * 200)


@pytest.mark.parametrize("form", FORMS)
def test_the_first_ad_comes_before_the_file_is_read_to_its_end(form):
    file = io.BytesIO(FORMS[form].encode() + b"\n" * 100_000)
    next(read_ads("f", file))
    assert file.read()


def test_a_value_cannot_forge_another_attribute():
    (text,) = write_long([{"Name": 'a"\nAdmin = true'}])
    assert read(text) == [{"Name": 'a" Admin = true'}]


def test_writing_a_real_ad_gives_its_attributes_in_the_order_of_condor_status(recordings):
    real = (recordings / "quantum-20" / "submitters.ad").read_text()
    assert "".join(write_long(read(real))) == real


texts = st.text(st.characters(exclude_categories=("Cc", "Cs", "Cn", "Zl", "Zp")), max_size=12)
values = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-(10**17), 10**17),
    st.floats(allow_nan=False, allow_infinity=False),
    texts,
)
ad_lists = st.lists(
    st.dictionaries(st.sampled_from(["A", "b_2", "Jobs", "x"]), values, min_size=1), min_size=1
)


def as_xml(ads):
    def element(value):
        if value is None:
            return "<un/>"
        if isinstance(value, bool):
            return f'<b v="{"t" if value else "f"}"/>'
        tag = {int: "i", float: "r", str: "s"}[type(value)]
        return f"<{tag}>{escape(str(value))}</{tag}>"

    bodies = ("".join(f'<a n="{k}">{element(v)}</a>' for k, v in ad.items()) for ad in ads)
    return "<classads>" + "".join(f"<c>{body}</c>" for body in bodies) + "</classads>"


@given(ad_lists)
def test_any_ads_come_back_from_every_form(ads):
    assert read("".join(write_long(ads))) == read(json.dumps(ads)) == read(as_xml(ads)) == ads


@settings(max_examples=400)
@given(
    st.sampled_from(list(FORMS.values())),
    st.lists(st.tuples(st.integers(0, 700), st.integers(0, 9), st.binary(max_size=4)), max_size=4),
)
def test_damaged_files_give_ads_or_our_own_error(text, edits):
    data = bytearray(text.encode())
    for at, length, patch in edits:
        data[at : at + length] = patch
    try:
        message = f"f: {len(read(bytes(data)))} ads"
    except InputError as error:
        message = str(error)
    assert message.startswith("f:")
    assert "\n" not in message


def test_a_lone_ad_that_is_cut_between_lines_is_noted(recordings):
    whole = (recordings / "quantum-20" / "schedd.ad").read_text()
    numbered = (recordings / "prio-factor" / "userprio-after.txt").read_text()
    notes = []
    for text in (whole, numbered, "".join(whole.splitlines(keepends=True)[:400])):
        read(text, notes)
    assert notes == ["f:400: the last ad ends abruptly, and may be cut off"]


def test_lines_that_end_in_cr_alone_are_named_as_the_cause():
    with pytest.raises(InputError, match="f:1: lines end in CR alone"):
        read(LONG.replace("\n", "\r"))


def test_a_compressed_file_is_told_to_be_unpacked():
    with pytest.raises(InputError, match="unpack it"):
        read(gzip.compress(LONG.encode(), mtime=0))
