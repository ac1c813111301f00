"""The evaluator beside HTCondor's own, on random expressions and on those of real ads."""

import math
import random
import warnings
from datetime import datetime

import pytest

from caraway.condor.ads.ad import Expression
from caraway.condor.ads.reader import read_ads
from caraway.condor.ads.values import format_value
from caraway.condor.classad import ERROR, examine
from caraway.condor.classad.compiler import _SPECIAL_FORMS, FUNCTIONS
from caraway.condor.classad.values import AbsTime, RelTime, Scope

with warnings.catch_warnings(action="ignore"):  # It warns if there is no config.
    pytest.importorskip("htcondor2")  # It adds HTCondor's functions to the language.
classad2 = pytest.importorskip("classad2")

MY = {
    "Memory": 2048,
    "Owner": "alice",
    "Load": 0.25,
    "Both": "mine",
    "Twice": Expression("2 * Memory"),
    "Theirs": Expression("TARGET.Cpus + Disk"),
    "Gpu": Expression("[ Capability = 8.0; Large = Memory > 1024; Cpus = TARGET.Cpus ]"),
    "Gpus": Expression("{ Gpu, [ Capability = 7.5; Memory = 1 ] }"),
    "Wanted": Expression("Capability >= 8"),
}
TARGET = {"Cpus": 4, "Disk": 100, "Both": "theirs", "Back": Expression("TARGET.Memory + MY.Cpus")}

NUMBERS = "0 1 2 3 7 -1 -5 61 4000 90061 0.0 2.5 -1.5 1e3 true false Memory Load Twice Theirs Back"
STRINGS = [
    "",
    "a",
    "A",
    "ab",
    "a,b",
    "B, a,,c",
    "1,2.5",
    "3 4",
    "12x",
    "u@h",
    "1.10",
    "1.9",
    "1.02",
]
ATOMS = {
    "n": [*NUMBERS.split(), "TARGET.Cpus", "my.memory", "Gpu.Large", "Gpu.Cpus", "Gpu.Memory"],
    "s": [*(f'"{text}"' for text in STRINGS), "Owner", "Both", "TARGET.Both", '"true"'],
    "l": ["{}", "{1,2}", '{"a","B"}', "{2.5,undefined,1}", "{4,true}", '{"a b","c\'d"}'],
    "t": ["absTime(86400 * 400)", "absTime(1700000000, 3600)", "relTime(90061)", "relTime(-75)"],
    "p": ['"a"', '"^A"', '"(a)|(b)"', '"[0-9]+"', '","', '"b$"', '"(.)(.)"'],
    "r": ['"x"', '"<\\0>"', '"\\1-"', '"\\2\\1."'],
    "o": ['""', '"i"', '"g"', '"f"'],
    "d": ['","', '" ."', '"@"'],
    "c": ['"<"', '"=="', '">="', '"is"', '"isnt"', '"?"'],
    "e": ['"A=1"', '"B=2;A=x y"', "\"C=3 A='p q'\"", '"x"'],
    "v": ['"1 + Memory"', '"Both"', '"1 +"', "7"],
    "f": ['"%Y-%m-%d"', '"%H:%M:%S %j"'],
    "a": ["Wanted", "Twice", "Theirs", "Owner"],
    "w": ["0", "86400", "1.5e9", "-90", "Memory"],
    "g": ["Gpus", "{Gpu}", "{}", "Nothing", "{1}"],
}
ODD = ["undefined", "error", "Nothing", "MY.Cpus"]
# What each function is worth trying on. A capital is the type of the result.
SIGNATURES = {
    "N x": "isUndefined isError isString isInteger isReal isList isClassAd isBoolean isAbsTime"
    " isRelTime int real bool floor ceil ceiling round size",
    "N nn": "pow quantize",
    "N nl": "quantize member identicalMember",
    "N sl": "member identicalMember",
    "N l": "sum avg min max",
    "N cln": "anyCompare allCompare",
    "N t": "getYear getMonth getDayOfYear getDayOfMonth getDayOfWeek getDays getHours getMinutes"
    " getSeconds",
    "N ss": "strcmp stricmp versioncmp versionLE versionLT versionGE versionGT versionEQ"
    " stringListMember stringListIMember stringListSubsetMatch stringListISubsetMatch"
    " stringListsIntersect",
    "N ssd": "stringListMember stringListSubsetMatch stringListsIntersect",
    "N sss": "version_in_range",
    "N s": "stringListSize stringListSum stringListAvg stringListMin stringListMax",
    "N ps": "regexp stringList_regexpMember",
    "N pso": "regexp",
    "N pl": "regexpMember",
    "N nnn": "ifThenElse",
    "N v": "eval",
    "N n": "debug",
    "N ag": "countMatches",
    "S x": "string toUpper toLower interval",
    "S sn": "strcat substr",
    "S snn": "substr join",
    "S sl": "join",
    "S psr": "regexps replace replaceAll",
    "S psro": "regexps",
    "S tf": "formatTime",
    "S l": "listToArgs join",
    "S e": "envV1ToV2",
    "S ee": "mergeEnvironment",
    "S a": "unparse unresolved",
    "S ss": "userHome userMap",
    "L s": "split splitUserName splitSlotName argsToList",
    "L sd": "split",
    "L ag": "evalInEachContext",
    "T w": "absTime relTime",
}
CALLS = [(s[0].lower(), name, s[2:]) for s, names in SIGNATURES.items() for name in names.split()]
OPERATORS = "+ - * / % == != < <= > >= =?= =!= && || & | ^ ?: is isnt"


def draw(rng, kind, depth):
    if kind == "x" or (kind in "nsl" and rng.random() < 0.05):
        kind = rng.choice("nnssl" if depth < 3 else "nnsslt")
    # Asked for the definition of an attribute that is missing, HTCondor loses its place in the ad.
    if kind != "a" and rng.random() < 0.05:
        return rng.choice(ODD)
    calls = [call for call in CALLS if call[0] == kind]
    if depth == 0 or not calls or rng.random() < 0.25:
        return rng.choice(ATOMS[kind])
    if kind == "n" and rng.random() < 0.4:
        left, right, third = (draw(rng, rng.choice("nnnns"), depth - 1) for _ in range(3))
        one, other = rng.choices(OPERATORS.split(), k=2)
        return rng.choice(
            [
                f"({left} {one} {right})",
                f"({left} {one} {right} {other} {third})",
                f"({left} ? {right} : {third})",
                f"({rng.choice('!-+~')} {left})",
                f"{draw(rng, 'l', depth - 1)}[{rng.randrange(-1, 3)}]",
                f"[ Disk = {left}; Inner = Disk + Memory ].Inner",
                f"splitTime({rng.choice(ATOMS['t'])}).{rng.choice(['Hours', 'Day', 'Seconds'])}",
            ]
        )
    _, name, parameters = rng.choice(calls)
    return f"{name}({', '.join(draw(rng, each, depth - 1) for each in parameters)})"


def their_ad(ad):
    lines = (f"{name} = {format_value(value)}" for name, value in ad.items())
    return classad2.parseOne("\n".join(lines), classad2.Parser.Old)


def theirs(text, my, target):
    my.update(their_ad({"Probe": Expression(text)}))
    try:
        return plain(classad2.ExprTree("Probe").eval(my, target))
    except classad2.ClassAdException:
        return plain(ERROR)


def plain(value):
    """Either side's value in a form that compares, with its type."""
    if isinstance(value, classad2.Value):
        value = ERROR if value == classad2.Value.Error else None
    if isinstance(value, Scope | classad2.ClassAd):
        return "an ad"
    if isinstance(value, tuple | list):
        return "list", len(value)
    if isinstance(value, AbsTime | datetime):
        return "time", value.seconds if isinstance(value, AbsTime) else value.timestamp()
    if isinstance(value, RelTime):
        value = float(value.seconds)
    return type(value), "nan" if isinstance(value, float) and math.isnan(value) else value


def differences(texts, my, target, now=None):
    ads = their_ad(my), their_ad(target)
    pairs = ((t, plain(examine(t, my, target, now).value), theirs(t, *ads)) for t in texts)
    return [(text, ours, other) for text, ours, other in pairs if ours != other]


def test_every_function_is_tried_here_or_has_no_fixed_value():
    unfixed = {"time", "currenttime", "daytime", "timezoneoffset", "random"}
    known = {*FUNCTIONS, *filter(str.isalpha, _SPECIAL_FORMS)}
    assert {name.lower() for _, name, _ in CALLS} | {"splittime"} | unfixed == known


@pytest.mark.parametrize("seed", [1, 2, *(pytest.param(n, marks=pytest.mark.long) for n in (3, 4))])
def test_random_expressions(seed):
    rng = random.Random(seed)
    texts = [draw(rng, rng.choice("nnns"), rng.randint(1, 3)) for _ in range(4000)]
    assert differences(texts, MY, TARGET) == []


def test_what_is_unresolved_is_judged_in_the_ad_that_has_the_attribute():
    assert differences(["[ Disk = 1; Names = unresolved(Theirs) ].Names"], MY, TARGET) == []


def ads_in(*paths):
    for path in paths:
        with path.open("rb") as file:
            yield from (located.ad for located in read_ads(path.name, file))


def expressions_differ(ads, others):
    """Every expression of each ad, with some of the other ads in turn as its target."""
    found, count = [], 0
    for place, ad in enumerate(ads):
        names = [f"MY.{name}" for name, value in ad.items() if isinstance(value, Expression)]
        for other in (others[(place * 3 + step) % len(others)] for step in range(3)):
            # The bindings read the wall clock, so both sides are given one time instead.
            found += differences(names, at_one_time(ad), at_one_time(other))
            count += len(names)
    assert count > len(ads)
    return found


def at_one_time(ad):
    def fixed(value):
        if not isinstance(value, Expression):
            return value
        return Expression(value.text.replace("time()", "CurrentTime"))

    return {name: fixed(value) for name, value in ad.items()} | {"CurrentTime": 1_783_000_000}


def test_recorded_slots_and_jobs(recordings):
    slots = [*ads_in(recordings / "partitionable" / "slots.ad")]
    jobs = [*ads_in(recordings / "quantum-20" / "history.ads")]
    assert expressions_differ(slots, jobs) + expressions_differ(jobs, slots) == []


def test_slots_and_jobs_of_real_sites(site_files):
    slots = [*ads_in(*sorted(site_files.glob("ads/*slots*.ads")))]
    jobs = [*ads_in(*site_files.glob("jobs/*.json"), *site_files.glob("history/*.ads"))]
    assert expressions_differ(slots, jobs) + expressions_differ(jobs, slots) == []
