"""Text to syntax tree, within limits that keep every later step quick and shallow."""

from decimal import Decimal
from functools import cache, lru_cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args

from protocol_model.errors import BadInput
from protocol_model.inputs.classad import syntax
from protocol_model.inputs.classad.syntax import ERROR, UNDEFINED, Literal, Node, Reference

MAX_LENGTH = 100_000
MAX_NESTING = 100

_KEYWORDS: dict[str, syntax.Scalar] = {
    "true": True,
    "false": False,
    "undefined": UNDEFINED,
    "error": ERROR,
}
_SYNONYMS = {"is": "=?=", "isnt": "=!="}
_BRACKETS = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)


class NotAnExpression(BadInput):
    """HTCondor would not parse this text."""


class ExpressionTooLarge(BadInput):
    """The text may be an expression, but it is past our limits."""


@lru_cache(maxsize=4096)
def parse(text: str) -> Node:
    if len(text) > MAX_LENGTH:
        raise ExpressionTooLarge(
            f"the expression has {len(text):,} characters; the limit is {MAX_LENGTH:,}"
        )
    try:
        node = _read(text, "expression")
    except UnexpectedInput as fault:
        node = _leading_conditional(text, fault)
    _check_nesting(_height(node))
    return node


def _read(text: str, start: str) -> Node:
    reader = _grammar().parse_interactive(text, start)
    open_brackets = 0
    for token in reader.iter_parse():
        open_brackets += _BRACKETS.get(token.value, 0)
        _check_nesting(open_brackets)
    node: Node = reader.feed_eof()  # type: ignore[no-untyped-call]
    return node


def _leading_conditional(text: str, fault: UnexpectedInput) -> Node:
    """HTCondor ignores whatever follows a whole `a ? b : c`, such as a stray bracket."""
    if isinstance(fault, UnexpectedToken) and fault.token.type == "$END":
        cause = "it ends too soon" if text.strip() else "it is empty"
        raise NotAnExpression(f"not a ClassAd expression: {cause}") from None
    position = fault.pos_in_stream or 0
    try:
        return _read(text[:position], "conditional")
    except UnexpectedInput:
        raise NotAnExpression(
            f"not a ClassAd expression: unexpected {text[position]!r} at character {position + 1}"
        ) from None


def _height(node: Node) -> int:
    level, height = [node], 0
    while level := [child for parent in level for child in syntax.children(parent)]:
        height += 1
    return height


def _check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise ExpressionTooLarge(f"the expression is nested more than {MAX_NESTING} levels deep")


@cache
def _grammar() -> Lark:
    return Lark.open_from_package(
        __package__,
        "grammar.lark",
        parser="lalr",
        start=["expression", "conditional"],
        transformer=_Builder(),
    )


def _unquote(token: Token) -> str:
    return token[1:-1].replace("\\" + token[0], token[0])


@v_args(inline=True)
class _Builder(Transformer[Token, Node]):
    def conditional(self, condition: Node, then: Node | None, otherwise: Node) -> Node:
        if then is None:
            return syntax.Chain((condition, otherwise), ("?:",))
        return syntax.Conditional(condition, then, otherwise)

    def chain(self, *parts: Any) -> Node:
        operators = (token.lower() for token in parts[1::2])
        return syntax.Chain(parts[::2], tuple(_SYNONYMS.get(name, name) for name in operators))

    def unary(self, operator: Token, operand: Node) -> Node:
        return syntax.Unary(str(operator), operand)

    def subscript(self, container: Node, position: Node) -> Node:
        return syntax.Subscript(container, position)

    def selection(self, record: Node, name: str) -> Node:
        match record:
            case Reference(scope, "") if scope.upper() in ("MY", "TARGET"):
                return Reference(name, scope.upper())
        return syntax.Selection(record, name)

    def integer(self, token: Token) -> Node:
        # HTCondor reads an integer that does not fit in 64 bits as 0.
        number = Decimal(token)
        return Literal(int(number) if -(2**63) <= number < 2**63 else 0)

    def real(self, token: Token) -> Node:
        return Literal(float(token))

    def string(self, token: Token) -> Node:
        return Literal(_unquote(token))

    def keyword(self, token: Token) -> Node:
        return Literal(_KEYWORDS[token.lower()])

    def name(self, token: Token) -> str:
        return str(token) if token.type == "NAME" else _unquote(token)

    def reference(self, name: str) -> Node:
        return Reference(name)

    def absolute(self, name: str) -> Node:
        return Reference(name, ".")

    def call(self, function: str, *arguments: Node) -> Node:
        return syntax.Call(function, arguments)

    def items(self, *items: Node) -> Node:
        return syntax.List(items)

    def record(self, *parts: Any) -> Node:
        return syntax.Record(parts[::2], parts[1::2])
