"""The syntax tree of a ClassAd expression, and the way back to text."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from typing import Final, TypeAlias


class Special(Enum):
    UNDEFINED = "undefined"
    ERROR = "error"


UNDEFINED: Final = Special.UNDEFINED
ERROR: Final = Special.ERROR

Scalar: TypeAlias = bool | int | float | str | Special
Constant: TypeAlias = Scalar | tuple["Constant", ...]


@dataclass(frozen=True)
class Literal:
    value: Scalar
    # Python holds True, 1 and 1.0 equal; ClassAds do not.
    kind: type = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", type(self.value))


@dataclass(frozen=True)
class Reference:
    """An attribute, spelled as written. The scope is "MY", "TARGET", "" or, for `.name`, "."."""

    name: str
    scope: str = ""


@dataclass(frozen=True)
class Unary:
    operator: str
    operand: Node


@dataclass(frozen=True)
class Chain:
    """Binary operators of one precedence, applied from the left. Flat, however long it is."""

    operands: tuple[Node, ...]
    operators: tuple[str, ...]


@dataclass(frozen=True)
class Conditional:
    condition: Node
    then: Node
    otherwise: Node


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple[Node, ...]


@dataclass(frozen=True)
class Subscript:
    container: Node
    position: Node


@dataclass(frozen=True)
class Selection:
    record: Node
    name: str


@dataclass(frozen=True)
class List:
    items: tuple[Node, ...]


@dataclass(frozen=True)
class Record:
    names: tuple[str, ...]
    values: tuple[Node, ...]


Node: TypeAlias = (
    Literal | Reference | Unary | Chain | Conditional | Call | Subscript | Selection | List | Record
)


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Unary(_, only) | Selection(only, _):
            return (only,)
        case Chain(parts, _) | Call(_, parts) | List(parts) | Record(_, parts):
            return parts
        case Conditional(condition, then, otherwise):
            return (condition, then, otherwise)
        case Subscript(container, position):
            return (container, position)
    return ()


def with_children(node: Node, change: Callable[[Node], Node]) -> Node:
    """The node, with `change` applied to each of its children."""
    parts = tuple(map(change, children(node)))
    match node:
        case Unary(operator):
            return Unary(operator, *parts)
        case Selection(_, name):
            return Selection(parts[0], name)
        case Chain(_, operators):
            return Chain(parts, operators)
        case Call(function):
            return Call(function, parts)
        case Record(names):
            return Record(names, parts)
        case List():
            return List(parts)
        case Conditional() | Subscript():
            return type(node)(*parts)
    return node


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, in the order of the text."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(children(node)))


def conjuncts(node: Node) -> list[Node]:
    """The parts that `&&` joins, at any depth. Anything else is its own only part."""
    if isinstance(node, Chain) and set(node.operators) == {"&&"}:
        return [part for operand in node.operands for part in conjuncts(operand)]
    return [node]


def references(node: Node) -> tuple[Reference, ...]:
    """The attributes that the text names: each once, in its first spelling, in order."""
    found: dict[tuple[str, str], Reference] = {}
    for part in walk(node):
        if isinstance(part, Reference):
            found.setdefault((part.scope, part.name.lower()), part)
    return tuple(found.values())


def unparse(node: Node) -> str:
    """The expression on one line, as a config file would have it."""
    match node:
        case Literal(value):
            return spell(value)
        case Reference(name, scope):
            return (f"{scope}." if scope.isalpha() else scope) + _identifier(name)
        case Unary(operator, Literal() as operand) if operator == "-":
            return f"-({unparse(operand)})"
        case Unary(operator, operand):
            return operator + _operand(operand)
        case Chain(operands, operators):
            first, *rest = map(_operand, operands)
            return " ".join([first, *map("{} {}".format, operators, rest)])
        case Conditional():
            return "{} ? {} : {}".format(*map(_operand, children(node)))
        case Call(function, arguments):
            return f"{_identifier(function)}({', '.join(map(unparse, arguments))})"
        case Subscript(container, position):
            return f"{_operand(container)}[{unparse(position)}]"
        case Selection(record, name):
            return f"({unparse(record)}).{_identifier(name)}"
        case List(items):
            return f"{{{', '.join(map(unparse, items))}}}"
        case Record(names, values):
            fields = map("{} = {}".format, map(_identifier, names), map(unparse, values))
            return f"[{'; '.join(fields)}]"


def spell(value: Constant) -> str:
    """A value as a config file would have it: there, a backslash escapes only a quote."""
    match value:
        case Special():
            return value.value
        case bool():
            return str(value).lower()
        case str():
            return '"' + value.replace('"', '\\"') + '"'
        case tuple():
            return f"{{{', '.join(map(spell, value))}}}"
        case float() if not math.isfinite(value):
            return f'real("{value}")'
    return repr(value)


def _operand(node: Node) -> str:
    text = unparse(node)
    return f"({text})" if isinstance(node, Chain | Conditional | Unary) else text


def _identifier(name: str) -> str:
    if re.fullmatch(r"(?ai)(?!(true|false|undefined|error|is|isnt)$)[a-z_]\w*", name):
        return name
    return "'" + name.replace("'", "\\'") + "'"
