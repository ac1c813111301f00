"""A clause that only compares an attribute with some values cannot tell most slots apart.

All names that it does not list are alike to it, as are all numbers between two that it has.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from caraway.condor.classad import Node, parse
from caraway.condor.classad.syntax import Attribute, Call, Chain, Constant, unparse, walk
from caraway.errors import InputError
from caraway.why.matching.slot_table import OTHER, TEXT, Codes, SlotTable

_COMPARISONS = ("==", "!=", "=?=", "=!=", "<", "<=", ">", ">=")
_ORDERS = _COMPARISONS[4:]
_MEMBERSHIPS = ("member", "identicalmember", "stringlistmember", "stringlistimember")
# These give a name another meaning than it has in the clause.
_INDIRECT = ("eval", "[=]", "countmatches", "evalineachcontext")
# A double holds every whole number below this.
_EXACT = 2**53


@lru_cache(maxsize=8192)
def compared_with(clause: str, key: str, scope: str) -> tuple[list[str], bool] | None:
    """What the attribute is sought in or compared with, and whether ever by order.

    None if the clause has another use for it. `scope` is that of the slot: "my" or "target".
    """

    def is_key(node: Node) -> bool:
        return (
            isinstance(node, Attribute) and node.name.lower() == key and node.scope in (scope, "")
        )

    others, is_ordered, pending = [], False, [tree_of(clause)]
    while pending:
        node = pending.pop()
        if is_key(node) or (isinstance(node, Call) and node.name.lower() in _INDIRECT):
            return None
        if isinstance(node, Constant | Attribute):
            continue
        operands = [unbracketed(each) for each in node.operands]
        symbol = node.symbols[0] if isinstance(node, Chain) else node.name.lower()
        if symbol in _COMPARISONS and is_key(operands[-1]):
            operands.reverse()
        if symbol in _COMPARISONS + _MEMBERSHIPS and len(operands) == 2 and is_key(operands[0]):
            if any(map(is_key, walk(operands[1]))):
                return None
            others.append(unparse(operands[1]))
            is_ordered |= symbol in _ORDERS
            del operands[0]
        pending += operands
    return others, is_ordered


def texts_sought(clause: str, key: str, scope: str) -> set[str]:
    """In lower case, where the attribute is only sought among written texts. Else none."""
    others, is_ordered = compared_with(clause, key, scope) or ([], True)
    texts = [node.value if isinstance(node, Constant) else None for node in map(tree_of, others)]
    words = [_words(text) for text in texts if isinstance(text, str)]
    return set() if is_ordered or len(words) < len(texts) else set().union(*words)


def merged_codes(table: SlotTable, key: str, values: Iterable[object], is_ordered: bool) -> Codes:
    """For each of a column's codes, one that it shares with all that compare alike with these."""
    texts, numbers, kinds = table.sorted_values(key)
    items = [item for each in values for item in (each if isinstance(each, tuple) else [each])]
    edges = np.sort([float(item) for item in items if isinstance(item, int | float)])
    places = np.searchsorted(edges, numbers, "left") + np.searchsorted(edges, numbers, "right")
    merged: Codes = 4 * places + kinds
    words = {word for item in items if isinstance(item, str) for word in _words(item)}
    apart = (
        (kinds == OTHER)
        | (np.abs(numbers) >= _EXACT)
        | (is_ordered & bool(words) & (kinds == TEXT))
    )
    apart[[code for word in words for code in texts.get(word, ())]] = True
    merged[apart] = np.arange(np.count_nonzero(apart)) + 8 * len(edges) + 4
    return merged


def unbracketed(node: Node) -> Node:
    while isinstance(node, Call) and node.name == "()":
        node = node.operands[0]
    return node


def tree_of(expression: str) -> Node:
    """Undefined, for text that does not parse."""
    try:
        return unbracketed(parse(expression))
    except InputError:
        return Constant(None)


def _words(text: str) -> set[str]:
    """All that a text may be taken to be, or to list, in lower case."""
    return {text.lower(), *map(str.strip, re.split(r"[, \t\r\n]", text.lower()))}
