"""ClassAd expressions. The table holds what HTCondor's classad2 module gave."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caraway.condor.ads.ad import Expression
from caraway.condor.classad import (
    ERROR,
    attributes_used,
    clauses,
    evaluate,
    examine,
    parse,
    references,
    scoped_references,
    unparse,
)
from caraway.errors import InputError
from tests.matching import matches

ANSWERS = [
    ("1 + 2 * 3 - 4 - 5", -2),
    ("-7 / 2", -3),
    ("-7 % 2", -1),
    ("7 / 2.0", 3.5),
    ("isError(1 / 0)", True),
    ("true + true", 2),
    ("9223372036854775807 + 1", -(2**63)),
    ("6 & 3 | 1 << 3", 10),
    ("1e3 /* a comment */ + .5", 1000.5),
    ('"a" == "A"', True),
    ('"a" =?= "A"', False),
    ('isError("a" == 1)', True),
    ("1 == 1.0", True),
    ("1 is 1.0", False),
    ("Nothing == 1", None),
    ("Nothing isnt undefined", False),
    ("Nothing && false", False),
    ("Nothing && true", None),
    ("Nothing || true", True),
    ("false && error", False),
    ("isError(error || true)", True),
    ("true || false && false", True),
    ("!0", True),
    ("Nothing ? 1 : 2", None),
    ("0.0 ? 1 : 2", 2),
    ("2 * Nothing ?: 3", 6),
    ("ifThenElse(true, 1, 1/0)", 1),
    ('int("12.5x")', 12),
    ("round(2.5) + round(3.5)", 6),
    ("ceiling(350000 / 1024.0)", 342),
    ("floor(-2.5)", -3),
    ("pow(2, 10)", 1024),
    ("quantize(130, {128})", 256),
    ("quantize(3, {2, 4})", 4),
    ("MIN({3, 2.5, undefined})", 2.5),
    ("sum({1, 2})", 3),
    ('strcat("a", 1, true)', "a1true"),
    ('join("-", {1, "b"})', "1-b"),
    ('substr("abcdef", -3, 2)', "de"),
    ('size("a\\.b")', 4),
    ('size("a\\"b")', 3),
    ('split("a, b c")[2]', "c"),
    ('versioncmp("24.12.0", "24.2.1") > 0', True),
    ('member("A", {"a"})', True),
    ('stringListMember("A", "a,b")', False),
    ('stringListIMember("A", "a,b")', True),
    ('regexp("^cms\\.", "cms.prod")', True),
    ('regexp("^(?!bob)", "bob")', False),
    ('regexp("^(?!bob)", "ann")', True),
    ('regexp("(*UTF)^(.)\\1$", "éé")', True),
    ('regexp("^.$", "é")', False),
    ('isError(regexp("*a", "a"))', True),
    ('regexp("^A", "abc", "i")', True),
    ("[a = 1; b = 2].B", 2),
    ("isError(noSuchFunction(1))", True),
]


@pytest.mark.parametrize(("text", "value"), ANSWERS)
def test_it_agrees_with_htcondor(text, value):
    result = evaluate(text)
    assert (result, type(result)) == (value, type(value))


def test_a_bare_name_is_looked_for_in_my_ad_first():
    slot, job = {"Memory": 8}, {"memory": 1, "RequestCpus": 2}
    assert evaluate("MEMORY * 100 + TARGET.Memory * 10 + requestcpus", slot, job) == 812
    assert evaluate("MY.RequestCpus", slot, job) is None


def test_inside_the_other_ads_attribute_the_sides_swap():
    job = {"Requirements": Expression("TARGET.Memory - MY.Memory"), "Memory": 1}
    assert evaluate("TARGET.Requirements", {"Memory": 8}, job) == 7


def test_time_comes_from_the_ads():
    assert evaluate("time() - QDate", {"CurrentTime": 70}, {"QDate": 10}) == 60


def test_a_given_time_wins_and_no_time_is_owned_up_to():
    assert evaluate("time() + CurrentTime + getSeconds(currentTime())", now=61) == 123
    assert evaluate("int(dayTime() + timeZoneOffset())", now=86_405) == 5
    assert examine("time() > 5").unsettled == ["the present time"]


def test_error_is_not_undefined():
    assert examine("Memory > 1") == (None, ["Memory"], [])
    assert examine('"a" > 1') == (ERROR, [], [])


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("noSuchFunction(1)", "noSuchFunction()"),
        (f'regexp("(a+)+$", "{"a" * 60}b")', "too much time"),
        ('userMap("groups", "alice") == "x"', "map files"),
        ("random(10) < 10", "random()"),
        ("Garbled", "garbled"),
    ],
)
def test_what_cannot_be_evaluated_is_named(text, named):
    [unsettled] = examine(text, {"Garbled": Expression("1 +")}).unsettled
    assert named in unsettled
    assert examine(f"true || {text}").unsettled == []


def test_a_match_needs_both_sides():
    job = {"Requirements": Expression("TARGET.Memory >= Wanted"), "Wanted": 4, "Owner": "alice"}
    slot = {"Requirements": Expression("START"), "Start": Expression('Owner == "alice"')}
    assert matches(job, slot | {"Memory": 4})
    assert not matches(job, slot | {"Memory": 3})
    assert not matches(job | {"Owner": "bob"}, slot | {"Memory": 4})


def test_clauses_are_found_through_brackets():
    found = clauses('((A > 1.5) && (B || !C)) && TARGET.D == "x" && f(1, {2})')
    assert [*map(unparse, found)] == ["A > 1.5", "B || !C", 'TARGET.D == "x"', "f(1, { 2 })"]


def test_attributes_are_followed_through_the_ad():
    slot = {"Start": Expression("Owner == Admin && Fresh"), "Admin": "x", "Cpus": 1}
    slot["Fresh"] = Expression("time() - TARGET.QDate < 60")
    used = attributes_used("START", slot)
    assert (set(used.own), used.clock) == ({"start", "admin", "fresh"}, True)
    assert set(used.target.values()) == {"Owner", "QDate"}


def test_references_keep_their_scope():
    text = 'TARGET.ImageSize < my.Memory && isUndefined(Owner) && "Text" != ""'
    assert references(text) == {"ImageSize", "Memory", "Owner"}
    assert scoped_references(text) == {("target", "ImageSize"), ("my", "Memory"), ("", "Owner")}


@pytest.mark.parametrize("text", ["", "1 +", "(1", "1 2", '"open', "a = 1", "f(1 2)", "(" * 500])
def test_bad_syntax_is_refused(text):
    with pytest.raises(InputError):
        parse(text)


def test_a_long_list_of_alternatives_is_not_too_deep():
    assert evaluate(" || ".join(f"N == {n}" for n in range(3000)), {"N": 2999}) is True


def test_runaway_expressions_end():
    sums = {f"A{n}": Expression(f"A{n + 1} + A{n + 1}") for n in range(50)}
    texts = {f"A{n}": Expression(f"strcat(A{n + 1}, A{n + 1})") for n in range(50)}
    assert evaluate("A0", sums | {"A50": 1}) == 2**50
    assert evaluate("isError(A0)", texts | {"A50": "x"}) is True
    assert examine("A", {"A": Expression("A + 1")}).value is ERROR
    assert examine("eval(A)", {"A": "eval(A) + eval(A)"}).unsettled


FUNCTIONS = "int real round pow quantize substr split join regexp min member size versioncmp"
OPERANDS = st.recursive(
    st.sampled_from(["0", "-1", "2.5", "1e999", "999999999999", '"a"', '"("', "true", "X", "{}"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from([*"+*/%<&", "<<", "&&"]), inner)
        | st.builds("{}[{}]".format, inner, inner)
        | st.builds(
            "{}({})".format,
            st.sampled_from(FUNCTIONS.split()),
            st.lists(inner, max_size=3).map(",".join),
        )
    ),
    max_leaves=6,
)


@settings(max_examples=500)
@given(OPERANDS | st.text('(){}[]".,;?:=!<1eX é'))
def test_any_expression_gives_a_value_or_our_error(text):
    with contextlib.suppress(InputError):
        assert isinstance(evaluate(text), int | float | str | Expression | None)
