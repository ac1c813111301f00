"""What an expression is made of: its clauses, and the attributes that it depends on."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from caraway.condor.ads.ad import Expression
from caraway.condor.classad.syntax import Attribute, Call, Chain, Node, parse, tree, walk
from caraway.condor.classad.values import ABSENT, ClassAd
from caraway.errors import InputError

_CLOCKS = ("time", "currenttime", "daytime")


class AttributesUsed(NamedTuple):
    """By lower-case name, as first written. A bare name that the ad lacks is the target's."""

    own: dict[str, str]
    target: dict[str, str]
    # Whether the result can change with the time alone.
    clock: bool


def scoped_references(expression: str | Node) -> set[tuple[str, str]]:
    """The attributes that an expression names, each after its scope: "my", "target" or ""."""
    nodes = walk(tree(expression))
    return {(node.scope, node.name) for node in nodes if isinstance(node, Attribute)}


def references(expression: str | Node) -> set[str]:
    return {name for _, name in scoped_references(expression)}


def attributes_used(expression: str | Node, ad: Mapping[str, Any]) -> AttributesUsed:
    """Follows the attributes of `ad` that are expressions in their turn."""
    ad = ad if isinstance(ad, ClassAd) else ClassAd(ad)
    own: dict[str, str] = {}
    target: dict[str, str] = {}
    clock, pending = False, [tree(expression)]
    while pending:
        for node in walk(pending.pop()):
            if isinstance(node, Attribute | Call) and node.name.lower() in _CLOCKS:
                clock |= isinstance(node, Call) or node.name.lower() == "currenttime"
            if not isinstance(node, Attribute):
                continue
            key = node.name.lower()
            if node.scope == "target" or (not node.scope and ad[key] is ABSENT):
                target.setdefault(key, node.name)
            elif key not in own:
                own[key] = node.name
                pending.extend(_parsed(ad[key]))
    return AttributesUsed(own, target, clock)


def clauses(expression: str | Node) -> list[Node]:
    """The parts that `&&` joins, however they are bracketed."""
    node = tree(expression)
    while isinstance(node, Call) and node.name == "()":
        node = node.operands[0]
    if isinstance(node, Chain) and node.symbols[0] == "&&":
        return [clause for operand in node.operands for clause in clauses(operand)]
    return [node]


def _parsed(value: Any) -> list[Node]:
    try:
        return [parse(value.text)] if isinstance(value, Expression) else []
    except InputError:
        return []
