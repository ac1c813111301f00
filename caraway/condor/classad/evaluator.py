"""Evaluate a ClassAd expression between two ads."""

from collections.abc import Mapping
from types import MappingProxyType

from caraway.condor.ads.ad import Expression, Value
from caraway.condor.classad.functions import apply
from caraway.condor.classad.syntax import Attribute, Call, Chain, Constant, Node, parse
from caraway.condor.classad.values import ERROR, Result, as_text, binary, truth
from caraway.errors import InputError

_NO_AD: Mapping[str, Value] = MappingProxyType({})
_SIDES = {"my": (0,), "target": (1,), "": (0, 1)}


def evaluate(
    expression: str | Node, my: Mapping[str, Value] = _NO_AD, target: Mapping[str, Value] = _NO_AD
) -> Value:
    """Give None for undefined and for error. Raises InputError only if the text does not parse.

    There is no clock here: `time()` is the attribute `CurrentTime` of either ad.
    """
    node = parse(expression) if isinstance(expression, str) else expression
    try:
        result = _Evaluation(my, target).value(node, 0)
        if isinstance(result, tuple):
            return Expression(as_text(result))
    except RecursionError:
        # An attribute that refers to itself is an error in HTCondor too.
        return None
    return result if isinstance(result, int | float | str) else None


class _Evaluation:
    """`side` is the ad that MY stands for: it flips inside an attribute of the other ad."""

    __slots__ = ("_ads", "_known")

    def __init__(self, my: Mapping[str, Value], target: Mapping[str, Value]) -> None:
        self._ads = (my, target)
        self._known: dict[tuple[int, str], Result] = {}

    def value(self, node: Node, side: int) -> Result:
        if isinstance(node, Constant):
            return node.value
        if isinstance(node, Attribute):
            return self._attribute(node, side)
        if isinstance(node, Chain):
            return self._chain(node, side)
        return self._call(node, side)

    def _attribute(self, node: Attribute, side: int) -> Result:
        for flip in _SIDES[node.scope]:
            ad = self._ads[side ^ flip]
            name = node.name if node.name in ad else _spelling(ad, node.name)
            if name is not None:
                value = ad[name]
                return self._inner(value, side ^ flip) if isinstance(value, Expression) else value
        return None

    def _inner(self, expression: Expression, side: int) -> Result:
        # Remembered, or attributes that each name the next one twice would take for ever.
        key = (side, expression.text)
        if key not in self._known:
            self._known[key] = ERROR
            try:
                self._known[key] = self.value(parse(expression.text), side)
            except InputError:
                return ERROR
        return self._known[key]

    def _chain(self, node: Chain, side: int) -> Result:
        result = self.value(node.operands[0], side)
        for symbol, operand in zip(node.symbols, node.operands[1:], strict=True):
            if symbol in ("&&", "||"):
                result = self._logical(symbol == "||", result, operand, side)
            elif symbol == "?:":
                result = self.value(operand, side) if result is None else result
            else:
                result = binary(symbol, result, self.value(operand, side))
        return result

    def _logical(self, decisive: bool, first: Result, second: Node, side: int) -> Result:
        left = truth(first)
        if left is decisive or left is ERROR:
            return left
        right = truth(self.value(second, side))
        return right if right is decisive or right is ERROR or left is not None else None

    def _call(self, node: Call, side: int) -> Result:
        if node.name == "ifthenelse" and len(node.operands) == 3:
            test = truth(self.value(node.operands[0], side))
            if not isinstance(test, bool):
                return test
            return self.value(node.operands[1 if test else 2], side)
        if node.name == "time":
            return self._attribute(Attribute("", "CurrentTime"), side)
        return apply(node.name, [self.value(operand, side) for operand in node.operands])


def _spelling(ad: Mapping[str, Value], name: str) -> str | None:
    wanted = name.lower()
    for written in ad:
        if written.lower() == wanted:
            return written
    return None
