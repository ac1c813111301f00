"""TOML files as structs."""

from typing import Annotated, Literal

import pytest
from msgspec import Meta, Struct

from caraway.errors import InputError
from caraway.text.source import Source
from caraway.text.toml import Seconds, read_toml


class Rule(Struct, forbid_unknown_fields=True):
    above: float | None = None
    severity: Literal["warning", "critical"] = "warning"
    lasting: Seconds = Seconds(0)


class Rules(Struct, forbid_unknown_fields=True):
    title: Annotated[str, Meta(min_length=1, description="a few words")]
    pools: tuple[str, ...] = ()
    rule: Annotated[tuple[Rule, ...], Meta(max_length=2)] = ()


TEXT = '''title = """
above = 1
[[rule]]
"""
Pools = "a, b,"

[[rule]]
above = "1"

[[rule]]
above = 2
severity = " Critical"
lasting = "10m"
'''


def read(text):
    return read_toml(Source("r.toml", text), Rules, "a rules file")


def test_letter_case_lists_and_durations_are_read_as_people_write_them():
    rules = read(TEXT)
    assert (rules.pools, rules.rule) == (("a", "b"), (Rule(1), Rule(2, "critical", 600)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT.replace("= 2", '= "x"'), "r.toml:11: rule 2: above is 'x'; give a number"),
        (TEXT.replace("10m", "soon"), "r.toml:13: rule 2: lasting is 'soon'; give seconds, or a"),
        (TEXT.replace("Critical", "bad"), "r.toml:12: rule 2: severity is 'bad'; give one of"),
        (TEXT.replace("lasting", "lastin"), "r.toml:13: rule 2: unknown key 'lastin'; did you"),
        (TEXT.replace('"a, b,"', '["a", 1]'), "r.toml:5: pools is ['a', 1]; give a list of texts"),
        (TEXT + "[[rule]]", "r.toml:7: 3 rules, and the limit is 2"),
        ('title = "x"\nrule = [1]', "r.toml:2: rule is [1]; give sections headed [[rule]]"),
        ('title = "x"\n"a`b" = 1', "r.toml: unknown key 'a`b'"),
        ('title = " "', "r.toml:1: title is ''; give a few words"),
        ("pools = []", "r.toml: title is missing"),
        ("title = x", "r.toml:1: Invalid value; a rules file is TOML"),
        (TEXT + "[[RULE]]", "r.toml: 'rule' is written in two letter cases"),
        ("# nothing", "r.toml: it is empty"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, message):
    with pytest.raises(InputError) as refusal:
        read(text)
    assert str(refusal.value).startswith(message)
