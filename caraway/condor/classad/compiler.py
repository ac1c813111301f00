"""Compiles an expression, once, into a Python function of the scope that it is evaluated in."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from random import Random
from typing import Any

from caraway.condor.ads.ad import Expression
from caraway.condor.classad.dependencies import attributes_used, scoped_references
from caraway.condor.classad.functions import FUNCTIONS
from caraway.condor.classad.functions.function import Function
from caraway.condor.classad.functions.patterns import any_matches
from caraway.condor.classad.functions.times import TIME_ZONE, time_parts, written_time
from caraway.condor.classad.operators import BINARY, unary
from caraway.condor.classad.scopes import find, holder, nested, special
from caraway.condor.classad.syntax import (
    UNARY,
    Attribute,
    Call,
    Chain,
    Constant,
    Node,
    members,
    parse,
    tree,
    unparse,
    walk,
)
from caraway.condor.classad.values import (
    ABSENT,
    ERROR,
    MAX_VALUE_LENGTH,
    AbsTime,
    ClassAd,
    RelTime,
    Result,
    Scope,
    WrittenList,
    as_text,
    length,
    truth,
)
from caraway.errors import InputError

Code = Callable[[Scope], Result]

# Text that eval() is given is remembered only up to this length, since it may differ every time.
_SHORT_TEXT = 200

_UNEVALUATED = frozenset({Expression, Constant, Attribute, Chain, Call})
_IN_PROGRESS: Any = object()


class CircularError(Exception):
    """An attribute refers to itself. As in HTCondor, the whole expression is then an error."""


@lru_cache(maxsize=16_384)
def compiled(expression: str | Node) -> tuple[Code, int]:
    """The code, and the steps that running it takes. Raises InputError if it does not parse."""
    node = tree(expression)
    return _compile(node), sum(1 for _ in walk(node))


def run(expression: str | Node, scope: Scope) -> Result:
    code, steps = compiled(expression)
    scope.evaluation.spend(steps)
    return code(scope)


def _compile(node: Node) -> Code:
    if isinstance(node, Constant):
        return _constant(node.value)
    if isinstance(node, Attribute):
        return _attribute(node)
    if isinstance(node, Chain):
        return _chain(node)
    name = node.name.lower()
    if name in UNARY:
        operand = _compile(node.operands[0])
        return lambda scope: unary(name, operand(scope))
    if name in _SPECIAL_FORMS:
        counts, form = _SPECIAL_FORMS[name]
        return form(node) if not counts or len(node.operands) in counts else _constant(ERROR)
    return _function(node)


def _constant(value: Result) -> Code:
    return lambda scope: value


def _value(scope: Scope, key: str) -> Result:
    """An attribute that this very ad has."""
    entry = scope.ad[key]
    if type(entry) not in _UNEVALUATED:
        return entry  # type: ignore[no-any-return]
    # Remembered, or attributes that each name the next one twice would take for ever.
    if key not in scope.known:
        scope.known[key] = _IN_PROGRESS
        try:
            scope.known[key] = run(entry.text if type(entry) is Expression else entry, scope)
        except InputError as error:
            scope.evaluation.unsettled.append(f"the attribute {key} ({error})")
            scope.known[key] = ERROR
    elif scope.known[key] is _IN_PROGRESS:
        raise CircularError(key)
    return scope.known[key]


def _attribute(node: Attribute) -> Code:
    key, in_target = node.name.lower(), node.scope == "target"

    def code(scope: Scope) -> Result:
        nearest = scope.target if in_target else scope
        if nearest is not None:
            entry = nearest.ad[key]
            if entry is not ABSENT:
                return _value(nearest, key) if type(entry) in _UNEVALUATED else entry
        owner = find(scope, node.scope, key)
        return special(scope, node) if owner is None else _value(owner, key)

    return code


def _chain(node: Chain) -> Code:
    operands = [_compile(operand) for operand in node.operands]
    symbol, first, last = node.symbols[0], operands[0], operands[-1]
    if symbol in ("&&", "||"):
        return _logical(symbol == "||", operands)
    if symbol == "?:":
        return lambda scope: last(scope) if (value := first(scope)) is None else value
    if len(operands) == 2:
        apply = BINARY[symbol]
        return lambda scope: apply(first(scope), last(scope))
    steps = list(zip(map(BINARY.__getitem__, node.symbols), operands[1:], strict=True))

    def code(scope: Scope) -> Result:
        result = first(scope)
        for combine, operand in steps:
            result = combine(result, operand(scope))
        return result

    return code


def _logical(decisive: bool, operands: Sequence[Code]) -> Code:
    neutral = not decisive

    def code(scope: Scope) -> Result:
        result: bool | None = neutral
        for operand in operands:
            value = operand(scope)
            if value is not neutral:
                value = truth(value)
                if value is decisive or value is ERROR:
                    return value
                if value is None:
                    result = None
        return result

    return code


def _function(node: Call, function: Function | None = None) -> Code:
    name = node.name.lower()
    called = function or FUNCTIONS.get(name)
    if called is None:
        return _unsettled(f"{node.name}(), which HTCondor 25.7.2 lacks", _constant(ERROR))
    match node.operands:
        case [Constant(str() as text)] if name in ("abstime", "reltime"):
            return _constant(written_time(name, text))
        case [] if name in ("abstime", "formattime"):
            return _function(Call(node.name, (Call("time", ()),)))
    if not called.takes(len(node.operands)):
        return _constant(ERROR)
    operands = [_compile(operand) for operand in node.operands]

    def code(scope: Scope) -> Result:
        return called.apply([operand(scope) for operand in operands], scope.evaluation)

    if called.depends_on:
        return _unsettled(f"{node.name}(), which depends on {called.depends_on}", code)
    return code


def _unsettled(what: str, inner: Code) -> Code:
    def code(scope: Scope) -> Result:
        scope.evaluation.unsettled.append(what)
        return inner(scope)

    return code


def _conditional(node: Call) -> Code:
    test, if_true, if_false = map(_compile, node.operands)

    def code(scope: Scope) -> Result:
        outcome = truth(test(scope))
        if outcome is True:
            return if_true(scope)
        return if_false(scope) if outcome is False else outcome

    return code


def _list(node: Call) -> Code:
    items, text = [_compile(item) for item in node.operands], unparse(node, readable=False)

    def code(scope: Scope) -> Result:
        values = WrittenList([item(scope) for item in items])
        values.text = text
        size = length(values)
        scope.evaluation.spend(size // 10)
        return ERROR if size > MAX_VALUE_LENGTH else values

    return code


def _record(node: Call) -> Code:
    ad, text = ClassAd(members(node)), unparse(node, readable=False)
    return lambda scope: nested(ad, scope, text)


def _select(whole: Result, name: Any) -> Result:
    if isinstance(whole, tuple):
        return tuple(_select(item, name) for item in whole)
    if not isinstance(whole, Scope):
        return None if whole is None else ERROR
    owner = holder(whole, name.lower())
    return None if owner is None else _value(owner, name.lower())


def _subscript(whole: Result, index: Result) -> Result:
    if isinstance(whole, Scope) and isinstance(index, str):
        return None if whole.ad[index.lower()] is ABSENT else _value(whole, index.lower())
    if isinstance(whole, tuple) and type(index) is int and 0 <= index < len(whole):
        return whole[index]
    return ERROR


def _from_clock(convert: Callable[[int], Result], node: Call) -> Code:
    clock = _attribute(Attribute("", "CurrentTime"))

    def code(scope: Scope) -> Result:
        now = clock(scope) if scope.evaluation.now is None else scope.evaluation.now
        return convert(now) if isinstance(now, int) else now

    return code


def _day_time(node: Call) -> Code:
    code = _from_clock(lambda now: RelTime(now % 86_400), node)
    return _unsettled(f"{node.name}(), which depends on {TIME_ZONE}", code)


def _split_time(node: Call) -> Code:
    parts = _function(node, Function(time_parts, (None,), TIME_ZONE))

    def code(scope: Scope) -> Result:
        found: Any = parts(scope)
        if isinstance(found, dict):
            return nested(ClassAd(found), scope, "")
        return None if found is None else ERROR

    return code


def _random(node: Call) -> Code:
    limit = _compile(node.operands[0] if node.operands else Constant(1.0))

    def code(scope: Scope) -> Result:
        evaluation, high = scope.evaluation, limit(scope)
        if isinstance(high, bool) or not isinstance(high, int | float) or not high > 0:
            return ERROR
        if evaluation.random is None:
            evaluation.random = Random(0)
            evaluation.unsettled.append("random()")
        if isinstance(high, int):
            return evaluation.random.randrange(high)
        return evaluation.random.random() * high

    return code


def _eval(node: Call) -> Code:
    source = _compile(node.operands[0])

    def code(scope: Scope) -> Result:
        text = source(scope)
        if text is None or text is ERROR:
            return ERROR
        text = as_text(text)
        scope.evaluation.spend(4 * len(text))
        try:
            if len(text) <= _SHORT_TEXT:
                return run(text, scope)
            return _compile(parse.__wrapped__(text))(scope)
        except InputError:
            return ERROR

    return code


def _definition(scope: Scope, node: Node) -> Node | None:
    """The unevaluated expression of the attribute that `node` names."""
    if not isinstance(node, Attribute):
        return None
    owner = find(scope, node.scope, node.name.lower())
    if owner is None:
        return None
    entry = owner.ad[node.name.lower()]
    if type(entry) not in _UNEVALUATED:
        return Constant(entry)
    try:
        return tree(entry.text if isinstance(entry, Expression) else entry)
    except InputError:
        return Constant(ERROR)


def _unparse(node: Call) -> Code:
    [named] = node.operands
    if not isinstance(named, Attribute):
        return _constant(ERROR)

    def code(scope: Scope) -> Result:
        if named.scope or scope.ad[named.name.lower()] is ABSENT:
            return ""
        return unparse(_definition(scope, named) or named, readable=False)

    return code


def _unresolved(node: Call) -> Code:
    """The attributes that another ad must supply, or whether one of them fits a pattern."""
    named, *patterns = node.operands
    if not isinstance(named, Attribute):
        return _constant(ERROR)
    any_fits = Function(lambda names, pattern: any_matches(pattern, names, "i"))

    def code(scope: Scope) -> Result:
        definition, owner = _definition(scope, named), find(scope, named.scope, named.name.lower())
        if definition is None or owner is None:
            return None
        wanted = attributes_used(definition, owner.ad).target
        for side, name in scoped_references(definition):
            if side == "target" and find(owner, side, name.lower()):
                wanted.pop(name.lower(), None)
        names = sorted(wanted.values(), key=str.lower)
        if not patterns:
            return ",".join(names)
        return any_fits.apply([tuple(names), run(patterns[0], scope)], scope.evaluation)

    return code


def _in_each_ad(node: Call) -> Code:
    """evalInEachContext() and countMatches(), which slots use to describe their GPUs."""
    asked, source = node.operands[0], _compile(node.operands[1])
    counts = node.name.lower() == "countmatches"

    def within(ad: Result, inner: Node) -> Result:
        if not isinstance(ad, Scope):
            return None if ad is None else ERROR
        return run(inner, replace(ad, sees_target=True))

    def code(scope: Scope) -> Result:
        ads = source(scope)
        if ads is None:
            return 0 if counts else None
        if not isinstance(ads, tuple):
            return ERROR
        inner = _definition(scope, asked) or asked
        results = tuple(within(ad, inner) for ad in ads)
        return sum(truth(result) is True for result in results) if counts else results

    return code


# By lower-case name: the numbers of operands that it takes (none listed for any), and its compiler.
_SPECIAL_FORMS: dict[str, tuple[tuple[int, ...], Callable[[Call], Code]]] = {
    "()": ((1,), lambda node: _compile(node.operands[0])),
    "?": ((3,), _conditional),
    "{}": ((), _list),
    "[=]": ((), _record),
    "[]": ((2,), partial(_function, function=Function(_subscript, (ERROR, None)))),
    ".": ((2,), partial(_function, function=Function(_select))),
    "ifthenelse": ((3,), _conditional),
    "time": ((0,), partial(_from_clock, int)),
    "currenttime": ((0,), partial(_from_clock, AbsTime)),
    "daytime": ((0,), _day_time),
    "splittime": ((1,), _split_time),
    "random": ((0, 1), _random),
    "eval": ((1,), _eval),
    "unparse": ((1,), _unparse),
    "unresolved": ((1, 2), _unresolved),
    "evalineachcontext": ((2,), _in_each_ad),
    "countmatches": ((2,), _in_each_ad),
}
