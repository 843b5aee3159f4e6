"""ClassAd operators on terms, after classad/operators.cpp."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import z3

from protocol_model.inputs.classad.logic import Condition, Number, all_of, any_of, either, negate
from protocol_model.inputs.classad.syntax import ERROR, UNDEFINED
from protocol_model.inputs.classad.terms import (
    Kind,
    Term,
    anything,
    first,
    uninterpreted,
    whole_number,
)

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Context(Protocol):
    """What an operation needs from the translation that it is part of."""

    def operate(self, operation: str, *arguments: Any) -> Term:
        """Another operation, on terms or constants."""

    def inexact(self, reason: str, when: Condition) -> None:
        """Records that the result may be one that HTCondor would not give."""

    def guess(
        self, operation: str, arguments: Sequence[Term], kinds: Kind, when: Condition
    ) -> Term:
        """Any result of these kinds, recorded as inexact."""


def strict(arguments: Sequence[Term], *cases: tuple[Condition, Any]) -> Term:
    """The first case; else UNDEFINED if an argument is and none is ERROR; else ERROR.

    No case may hold of an UNDEFINED or ERROR argument.
    """
    undefined = all_of(
        any_of(*(argument.is_a(Kind.UNDEFINED) for argument in arguments)),
        *(argument.is_a(~Kind.ERROR) for argument in arguments),
    )
    return first(*cases, (undefined, UNDEFINED), otherwise=ERROR)


def both(kinds: Kind, left: Term, right: Term) -> Condition:
    return all_of(left.is_a(kinds), right.is_a(kinds))


def conditional(_: Context, __: str, test: Term, then: Term, otherwise: Term) -> Term:
    return strict([test], (test.is_true, then), (test.is_number, otherwise))


def elvis(_: Context, __: str, left: Term, right: Term) -> Term:
    return first((left.is_a(Kind.UNDEFINED), right), otherwise=left)


def logical_not(_: Context, __: str, operand: Term) -> Term:
    return strict([operand], (operand.is_number, negate(operand.is_true)))


def connective(_: Context, symbol: str, left: Term, right: Term) -> Term:
    decisive = symbol == "||"
    usable = Kind.NUMBER | Kind.UNDEFINED
    return first(
        (left.is_true if decisive else left.is_false, decisive),
        (negate(both(usable, left, right)), ERROR),
        (right.is_true if decisive else right.is_false, decisive),
        (all_of(left.is_number, right.is_number), not decisive),
        otherwise=UNDEFINED,
    )


def identical(context: Context, symbol: str, left: Term, right: Term) -> Term:
    shared = [kind for kind in left.kinds if kind in right.kinds]
    same = any_of(*(all_of(both(kind, left, right), _same(kind, left, right)) for kind in shared))
    compound = any_of(both(Kind.LIST, left, right), both(Kind.OTHER, left, right))
    return first(
        _unmodelled(compound, symbol, [left, right], Kind.BOOLEAN | Kind.ERROR),
        otherwise=same if symbol == "=?=" else negate(same),
    )


def _same(kind: Kind, left: Term, right: Term) -> Condition:
    match kind:
        case Kind.BOOLEAN:
            return either(left.boolean, right.boolean, negate(right.boolean))
        case Kind.INTEGER:
            return left.integer == right.integer
        case Kind.REAL:
            return left.real == right.real
        case Kind.STRING:
            spelled_alike = any_of(left.folded < 0, left.spelling == right.spelling)
            return all_of(left.folded == right.folded, spelled_alike)
    return True


def _unmodelled(
    when: Condition, symbol: str, arguments: Sequence[Term], kinds: Kind
) -> tuple[Condition, Any]:
    """The case of times, nested ads and whole lists, which are not worth a note on every term."""
    return when, when is False or anything(symbol, kinds, arguments)


def compare(context: Context, symbol: str, left: Term, right: Term) -> Term:
    holds = COMPARISONS[symbol]
    cases = []
    if (numbers := all_of(left.is_number, right.is_number)) is not False:
        if Kind.REAL in left.kinds or Kind.REAL in right.kinds:
            cases.append((numbers, holds(left.as_real, right.as_real)))
        else:
            cases.append((numbers, holds(left.whole, right.whole)))
    if (texts := both(Kind.STRING, left, right)) is not False:
        if symbol in ("==", "!="):
            cases.append((texts, holds(left.folded, right.folded)))
        else:
            cases.append((texts, holds(_string_order(context, left, right, texts), 0)))
    times = both(Kind.OTHER, left, right)
    cases.append(_unmodelled(times, symbol, [left, right], Kind.BOOLEAN | Kind.ERROR))
    return strict([left, right], *cases)


def _string_order(context: Context, left: Term, right: Term, when: Condition) -> Number:
    # Any two unknowns might be strings, which alone is no reason to call `a < b` inexact.
    if not all(Kind.INTEGER in side.kinds for side in (left, right)):
        context.inexact("the order of strings is not followed", when)
    ranks = [uninterpreted("rank", z3.IntSort(), [side.folded]) for side in (left, right)]
    return either(ranks[0] == ranks[1], left.folded - right.folded, ranks[0] - ranks[1])


def sign(_: Context, symbol: str, operand: Term) -> Term:
    change = operator.neg if symbol == "-" else operator.pos
    return strict(
        [operand],
        (operand.is_a(Kind.INTEGER), whole_number(change(operand.whole), operand.reach)),
        (operand.is_a(Kind.REAL), change(operand.as_real)),
        _unmodelled(operand.is_a(Kind.OTHER), f"sign{symbol}", [operand], Kind.OTHER | Kind.ERROR),
    )


def bitwise(context: Context, symbol: str, *operands: Term) -> Term:
    integers = all_of(*(operand.is_a(Kind.INTEGER) for operand in operands))
    return strict(operands, (integers, context.guess(symbol, operands, Kind.INTEGER, integers)))


def subscript(context: Context, symbol: str, container: Term, position: Term) -> Term:
    indexed = all_of(container.is_a(Kind.LIST), position.is_a(Kind.INTEGER))
    hidden = all_of(container.is_a(Kind.OTHER), position.is_a(Kind.STRING))
    cases = []
    if container.items is None:
        hidden = any_of(hidden, indexed)
    for index, item in enumerate(container.items or ()):
        there = context.operate("=?=", position, index).is_true
        cases.append((all_of(indexed, there), item))
    arguments = [container, position]
    return strict(arguments, *cases, (hidden, context.guess(symbol, arguments, Kind.ANY, hidden)))


def arithmetic(context: Context, symbol: str, left: Term, right: Term) -> Term:
    whole = both(Kind.INTEGER | Kind.BOOLEAN, left, right)
    real = all_of(
        left.is_number, right.is_number, any_of(left.is_a(Kind.REAL), right.is_a(Kind.REAL))
    )
    times = all_of(
        any_of(left.is_a(Kind.OTHER), right.is_a(Kind.OTHER)),
        both(Kind.NUMBER | Kind.OTHER, left, right),
    )
    cases = [_unmodelled(times, symbol, [left, right], Kind.OTHER | Kind.ERROR)]
    if whole is not False:
        cases.append((whole, _integer_result(context, symbol, left, right, whole)))
    if real is not False and symbol != "%":
        cases.append((real, _real_result(context, symbol, left, right, real)))
    return strict([left, right], *cases)


_EXACT = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def _is_linear(symbol: str, left: Term, right: Term) -> bool:
    """Z3 is quick and complete only on linear arithmetic."""
    by_constant = right.constant is not None or (symbol == "*" and left.constant is not None)
    return symbol in "+-" or by_constant


def _integer_result(context: Context, symbol: str, left: Term, right: Term, when: Condition) -> Any:
    if not _is_linear(symbol, left, right):
        result = context.guess(symbol, [left, right], Kind.INTEGER, when)
        return first((symbol != "*" and right.is_false, ERROR), otherwise=result)
    if symbol in "+-*":
        reach = left.reach * right.reach if symbol == "*" else left.reach + right.reach
        return whole_number(_EXACT[symbol](left.whole, right.whole), reach)
    if not right.constant:
        return ERROR
    # C rounds a quotient towards zero; Z3 leaves a remainder that is never negative.
    dividend, divisor = left.whole, right.whole
    quotient = either(dividend >= 0, dividend / divisor, -(-dividend / divisor))
    if symbol == "/":
        return whole_number(quotient, left.reach // right.reach)
    return whole_number(dividend - quotient * divisor, min(left.reach, right.reach - 1))


def _real_result(context: Context, symbol: str, left: Term, right: Term, when: Condition) -> Any:
    if symbol == "/" and right.constant == 0:
        return _over_zero(context, left, right, when)
    if not _is_linear(symbol, left, right):
        result = context.guess(f"real {symbol}", [left, right], Kind.REAL, when)
        if symbol == "*":
            return result
        return first((right.is_false, _over_zero(context, left, right, when)), otherwise=result)
    exact = _EXACT[symbol](*(_folded(side) for side in (left, right)))
    error = uninterpreted("rounding", z3.RealSort(), [exact])
    rounds = all_of(
        negate(_fits_a_double(symbol, left, right)), z3.Abs(error) * 2**52 <= z3.Abs(exact)
    )
    context.inexact("the last bit of a real is not followed", all_of(when, rounds, error != 0))
    return either(rounds, exact + error, exact)


def _folded(side: Term) -> Number:
    return side.as_real if side.constant is None else z3.simplify(side.as_real)


def _over_zero(context: Context, left: Term, right: Term, when: Condition) -> Term:
    """Plus infinity is an ERROR, but minus infinity and NaN are reals."""
    positive = left.as_real > 0
    odd = all_of(when, right.is_false, negate(positive))
    odd_real = context.guess("real /", [left, right], Kind.REAL, odd)
    return first((positive, ERROR), otherwise=odd_real)


def _fits_a_double(symbol: str, left: Term, right: Term) -> Condition:
    """Common cases in which nothing is rounded, so that `seconds / 60.0 > 10` starts at 601."""
    if symbol != "/" and left.constant is not None:
        left, right = right, left
    if not isinstance(constant := right.constant, int | float):
        return False
    numerator, denominator = abs(constant).as_integer_ratio()
    if numerator == 0 or (numerator == 1 and symbol in "*/"):
        return True
    if max(numerator, denominator) > 2**20:
        return False
    integer = left.is_a(Kind.INTEGER | Kind.BOOLEAN)
    return all_of(integer, symbol != "/" or left.whole % numerator == 0)


UNARY: dict[str, Callable[..., Term]] = {"!": logical_not, "-": sign, "+": sign, "~": bitwise}
OPERATORS: dict[str, Callable[..., Term]] = {
    "?": conditional,
    "?:": elvis,
    "[]": subscript,
    **dict.fromkeys(("&&", "||"), connective),
    **dict.fromkeys(("=?=", "=!="), identical),
    **dict.fromkeys(COMPARISONS, compare),
    **dict.fromkeys("+-*/%", arithmetic),
    **dict.fromkeys(("&", "|", "^", "<<", ">>", ">>>"), bitwise),
}
