"""Values as rules see them: their operators and quantifiers."""

from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from functools import lru_cache
from typing import TypeVar

from protocol_model.spec import terms
from protocol_model.spec.run import current
from protocol_model.spec.terms import Op, Term
from protocol_model.spec.types import (
    NOTHING,
    Declaration,
    ModelError,
    Sort,
    Type,
    encode,
    is_number,
    type_name,
)

E = TypeVar("E", bound=Enum)
QUOTE = "\0"
"""Brackets the number of a term that an f-string has quoted."""


class _Quotation(str):
    def __eq__(self, _: object) -> bool:
        raise ModelError("the text of a value is only for log and tell. Compare the value itself")

    __ne__ = __eq__
    __hash__ = str.__hash__


class Expr:
    """A value in the model. Use it with `if`, `and`, `or` and `not` as any Python value."""

    __slots__ = ("term",)

    def __init__(self, term: Term) -> None:
        self.term = term

    def __bool__(self) -> bool:
        return current().decide(as_condition(self))

    def __eq__(self, other: "Value") -> "Expr":  # type: ignore[override]
        return _folded(terms.equal(self.term, as_term(other, self.term.type)))

    def __ne__(self, other: "Value") -> "Expr":  # type: ignore[override]
        return Expr(terms.negate((self == other).term))

    def __lt__(self, other: "Expr | int") -> "Expr":
        return _on_numbers(Op.LESS, self, other)

    def __gt__(self, other: "Expr | int") -> "Expr":
        return _on_numbers(Op.LESS, other, self)

    def __le__(self, other: "Expr | int") -> "Expr":
        return Expr(terms.negate((self > other).term))

    def __ge__(self, other: "Expr | int") -> "Expr":
        return Expr(terms.negate((self < other).term))

    def __add__(self, other: "Expr | int") -> "Expr":
        return _on_numbers(Op.PLUS, self, other)

    def __sub__(self, other: "Expr | int") -> "Expr":
        return _on_numbers(Op.MINUS, self, other)

    def __radd__(self, other: int) -> "Expr":
        return _on_numbers(Op.PLUS, other, self)

    def __rsub__(self, other: int) -> "Expr":
        return _on_numbers(Op.MINUS, other, self)

    def __hash__(self) -> int:
        raise ModelError(
            "a value of the model cannot be in a set or be a key. Use value.among(...), or "
            "value.which(options) to get a constant"
        )

    def among(self, *options: Enum) -> "Expr":
        _ = [as_term(option, self.term.type) for option in options]
        return _folded(terms.among(self.term, frozenset(map(encode, options))))

    def translated(self, new_values: Mapping[E, E]) -> "Expr":
        """The value that this one maps to, or else itself."""
        _ = [as_term(each, self.term.type) for pair in new_values.items() for each in pair]
        possible = current().knowledge.values(self.term)
        pairs = ((encode(old), encode(new)) for old, new in new_values.items())
        return _folded(terms.translate(self.term, tuple(p for p in pairs if p[0] in possible)))

    def which(self, options: Iterable[E]) -> E:
        """The value as a Python constant, of which it must be one. The rule branches on it."""
        *others, last = options
        as_term(last, self.term.type)
        return next((option for option in others if self == option), last)

    def __format__(self, _: str) -> str:
        run = current()
        run.quoted.append(run.knowledge.fold(self.term))
        return _Quotation(f"{QUOTE}{len(run.quoted) - 1}{QUOTE}")

    def __str__(self) -> str:
        return format(self)


Value = Expr | Enum | int | None
Truth = Expr | bool


_CONSTANTS = (int, Enum)


@lru_cache(maxsize=None, typed=True)
def _constant(value: Enum | int | None) -> Term:
    return terms.const(NOTHING if value is None else type(value), encode(value))


def as_term(value: Value, kind: Type | None = None) -> Term:
    """`value` as a term, which must fit `kind` if one is given."""
    term: Term
    if isinstance(value, Expr):
        term = value.term
    elif value is None or isinstance(value, _CONSTANTS):
        term = _constant(value)
    elif isinstance(value, str) and isinstance(kind, type) and issubclass(kind, Enum):
        raise ModelError(f"{value!r} is text. Use one of {', '.join(map(str, kind))}")
    elif isinstance(value, Declaration):
        raise ModelError(f"{value.name} needs an index, or .value if it has none")
    elif callable(value):
        raise ModelError(f"{getattr(value, '__name__', value)} is a function. Call it")
    else:
        raise ModelError(f"{value!r} is no value of the model")
    if kind is not None and kind is not term.type and not _fits(term.type, kind):
        raise ModelError(f"expected {type_name(kind)}, not {type_name(term.type)}")
    return term


def _fits(one: Type, other: Type) -> bool:
    if NOTHING in (one, other):
        return isinstance(one, Sort) and isinstance(other, Sort)
    return one is other or (is_number(one) and is_number(other))


def as_condition(value: Value) -> Term:
    """A member of a sort counts as true, and a variable that holds None as false."""
    if value is None:
        raise ModelError("a condition comes to nothing. Is a return missing?")
    term = as_term(value)
    if term.type is bool:
        return term
    if isinstance(term.type, Sort):
        return terms.negate(terms.equal(term, terms.const(term.type, 0)))
    return as_term(value, bool)


def _folded(term: Term) -> Expr:
    return Expr(current().knowledge.fold(term))


def _on_numbers(op: Op, left: Value, right: Value) -> Expr:
    return _folded(terms.apply(op, as_term(left, int), as_term(right, int)))


def ite(test: Value, yes: Value, no: Value) -> Expr:
    """`yes if test else no` as one value, without a branch in the rule."""
    first = as_term(yes)
    return _folded(terms.ite(_folded(as_condition(test)).term, first, as_term(no, first.type)))


def holds(condition: Callable[[], Value]) -> Expr:
    """A compound condition as one value, without branches in the rule."""
    return _folded(current().merge(lambda: as_condition(condition())))


def _quantify(op: Op, sort: Sort, body: Callable[[Expr], Term]) -> Expr:
    run = current()
    member = run.new_member(sort)
    try:
        return _folded(terms.quantify(op, member, run.merge(lambda: body(Expr(member)))))
    finally:
        run.depth -= 1


def forall(sort: Sort, condition: Callable[[Expr], Value]) -> Expr:
    return _quantify(Op.AND, sort, lambda member: as_condition(condition(member)))


def exists(sort: Sort, condition: Callable[[Expr], Value]) -> Expr:
    return _quantify(Op.OR, sort, lambda member: as_condition(condition(member)))


def total(sort: Sort, amount: Callable[[Expr], Value]) -> Expr:
    return _quantify(Op.PLUS, sort, lambda member: as_term(amount(member), int))
