"""The text of a ClassAd expression as a tree, and back."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from caraway.condor.classad.values import ERROR, Result, literal
from caraway.errors import InputError
from caraway.limits import MAX_EXPRESSION_LENGTH, MAX_EXPRESSION_NESTING


@dataclass(frozen=True, slots=True, eq=False)
class Constant:
    value: Result


@dataclass(frozen=True, slots=True, eq=False)
class Attribute:
    scope: str  # "my", "target" or "" for either
    name: str


@dataclass(frozen=True, slots=True, eq=False)
class Chain:
    """Operands of one precedence, joined left to right. A long list of `||` is so not deep."""

    symbols: tuple[str, ...]
    operands: tuple["Node", ...]


@dataclass(frozen=True, slots=True, eq=False)
class Call:
    """A function by its name as written, or anything else by its symbol.

    The symbols are the unary operators, `()`, `?` for a conditional, `{}` for a list, `[]` for a
    subscript, `.` for a selection, and `[=]` for a nested ad, whose names and values alternate.
    """

    name: str
    operands: tuple["Node", ...]


Node = Constant | Attribute | Chain | Call

UNARY = ("!", "-", "+", "~")
_FORMS = {"()": "({})", "?": "{} ? {} : {}", "[]": "{}[{}]"}
_LEVELS = ["||", "&&", "|", "^", "&", "== != =?= =!=", "< <= > >=", "<< >> >>>", "+ -", "* / %"]
_PRECEDENCE = {symbol: level for level, row in enumerate(_LEVELS) for symbol in row.split()}
_WORD_OPERATORS = {"is": "=?=", "isnt": "=!="}
_KEYWORDS: dict[str, Result] = {"true": True, "false": False, "undefined": None, "error": ERROR}
_TOKEN = re.compile(
    r"""\s+ | //[^\n]* | /\*.*?(?:\*/|\Z) | (
        (?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?
      | [A-Za-z_]\w*
      | "(?:\\"(?!\s*\Z)|[^"])*+"?
      | '[^']*'
      | =\?= | =!= | >>> | << | >> | [<>=!]= | && | \|\| | \?\s*: | .
    )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_NAME = re.compile(r"[A-Za-z_]\w*|'[^']+'", re.ASCII)
_NUMBER = re.compile(r"\.?[0-9]")


@lru_cache(maxsize=4096)
def parse(text: str) -> Node:
    """Raises InputError, which leaves it to the caller to say where the text came from."""
    if len(text) > MAX_EXPRESSION_LENGTH:
        raise InputError(f"longer than the limit of {MAX_EXPRESSION_LENGTH:,} characters")
    return _Parser(text).whole()


def tree(expression: str | Node) -> Node:
    return parse(expression) if isinstance(expression, str) else expression


def walk(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Chain | Call):
            pending.extend(node.operands)


def members(record: Call) -> dict[str, Node]:
    """The attributes of a nested ad. Of two that differ only in case, the later wins."""
    names = [str(name.value) for name in record.operands[::2] if isinstance(name, Constant)]
    pairs = zip(names, record.operands[1::2], strict=True)
    return dict({name.lower(): (name, value) for name, value in pairs}.values())


def unparse(node: Node, *, readable: bool = True) -> str:
    """The expression's text. With `readable` off, it is spelled as HTCondor's string() does."""

    def text(node: Node) -> str:
        return unparse(node, readable=readable)

    match node:
        case Constant(value):
            return repr(value) if readable and isinstance(value, float) else literal(value)
        case Attribute(scope, name):
            return f"{scope.upper()}.{name}" if scope else name
        case Chain(symbols, operands):
            words = {} if readable else {"=?=": "is", "=!=": "isnt"}
            rest = zip(symbols, map(text, operands[1:]), strict=True)
            return text(operands[0]) + "".join(f" {words.get(s, s)} {each}" for s, each in rest)
        case Call("[=]"):
            found = members(node)
            names = sorted(found, key=lambda name: (len(name), name.lower()))
            return "[ " + "; ".join(f"{name} = {text(found[name])}" for name in names) + " ]"
        case Call(".", (whole, Constant(name))):
            return f"{text(whole)}.{name}"
    parts = list(map(text, node.operands))
    if node.name in _FORMS:
        return _FORMS[node.name].format(*parts)
    if node.name in UNARY:
        return node.name + parts[0] if readable or node.name == "-" else f" {node.name}{parts[0]}"
    items = (", " if readable else ",").join(parts)
    return f"{{ {items} }}" if node.name == "{}" else f"{node.name}({items})"


class _Parser:
    def __init__(self, text: str) -> None:
        words = [_spelled(word) for word in _TOKEN.findall(text) if word]
        self._tokens = ["", *reversed(words)]
        self._depth = 0

    def whole(self) -> Node:
        node = self._conditional()
        if self._tokens[-1]:
            raise self._unexpected("an operator")
        return node

    def _take(self, token: str) -> bool:
        found = self._tokens[-1] == token
        if found:
            self._tokens.pop()
        return found

    def _expect(self, token: str) -> None:
        if not self._take(token):
            raise self._unexpected(repr(token))

    def _unexpected(self, wanted: str) -> InputError:
        found = repr(self._tokens[-1][:40]) if self._tokens[-1] else "the end"
        return InputError(f"expected {wanted} but found {found}")

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > MAX_EXPRESSION_NESTING:
            raise InputError(f"nested deeper than the limit of {MAX_EXPRESSION_NESTING}")

    def _conditional(self) -> Node:
        depth = self._depth
        self._descend()
        node = self._chain(0)
        if self._take("?"):
            chosen = self._conditional()
            self._expect(":")
            node = Call("?", (node, chosen, self._conditional()))
        self._depth = depth
        return node

    def _chain(self, lowest: int) -> Node:
        depth = self._depth
        symbols: list[str] = []
        operands = [self._unary()]
        self._depth = depth
        while (level := _PRECEDENCE.get(self._tokens[-1], -1)) >= lowest:
            if symbols and level != _PRECEDENCE[symbols[0]]:
                symbols, operands = [], [Chain(tuple(symbols), tuple(operands))]
            symbols.append(self._tokens.pop())
            self._descend()
            operands.append(self._chain(level + 1))
            self._depth = depth
        return Chain(tuple(symbols), tuple(operands)) if symbols else operands[0]

    def _unary(self) -> Node:
        if self._tokens[-1] in UNARY:
            self._descend()
            return Call(self._tokens.pop(), (self._unary(),))
        node = self._primary()
        while self._tokens[-1] in ("[", ".", "?:"):
            self._descend()
            node = self._suffix(node)
        return node

    def _suffix(self, node: Node) -> Node:
        if self._take("?:"):
            return Chain(("?:",), (node, self._unary()))
        if self._take("["):
            index = self._conditional()
            self._expect("]")
            return Call("[]", (node, index))
        self._expect(".")
        name = self._name()
        if isinstance(node, Attribute) and not node.scope and node.name.lower() in ("my", "target"):
            return Attribute(node.name.lower(), name)
        return Call(".", (node, Constant(name)))

    def _primary(self) -> Node:
        token = self._tokens[-1]
        if self._take("("):
            node = self._conditional()
            self._expect(")")
            return Call("()", (node,))
        if self._take("{"):
            return Call("{}", self._items("}"))
        if self._take("["):
            return self._record()
        if self._take("."):
            return Call(".", (Attribute("", "toplevel"), Constant(self._name())))
        if token.startswith('"'):
            return Constant(_string(self._tokens.pop()))
        if _NUMBER.match(token):
            return Constant(_number(self._tokens.pop()))
        if token.lower() in _KEYWORDS:
            return Constant(_KEYWORDS[self._tokens.pop().lower()])
        name = self._name()
        return Call(name, self._items(")")) if self._take("(") else Attribute("", name)

    def _name(self) -> str:
        if not _NAME.fullmatch(self._tokens[-1]):
            raise self._unexpected("a value or a name")
        return self._tokens.pop().strip("'")

    def _items(self, closing: str) -> tuple[Node, ...]:
        items: list[Node] = []
        while not self._take(closing):
            if items and not self._take(","):
                raise self._unexpected(f"',' or {closing!r}")
            items.append(self._conditional())
        return tuple(items)

    def _record(self) -> Node:
        operands: list[Node] = []
        while not self._take("]"):
            operands.append(Constant(self._name()))
            self._expect("=")
            operands.append(self._conditional())
            if self._tokens[-1] != "]":
                self._expect(";")
        return Call("[=]", tuple(operands))


def _spelled(word: str) -> str:
    """One spelling for each operator."""
    return "?:" if word[0] == "?" and word[-1] == ":" else _WORD_OPERATORS.get(word.lower(), word)


def _string(token: str) -> str:
    """In the syntax of config files and `-long` ads, a backslash escapes only a quote."""
    if len(token) < 2 or not token.endswith('"'):
        raise InputError("a string has no closing quote")
    return token[1:-1].replace('\\"', '"')


def _number(token: str) -> int | float:
    if not token.isdigit():
        return float(token)
    if len(token) > 19 or int(token) >= 2**63:
        raise InputError(f"{token[:40]} does not fit in 64 bits")
    return int(token)
