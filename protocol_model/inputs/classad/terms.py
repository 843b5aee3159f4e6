"""A ClassAd value that depends on Z3 variables."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import z3

from protocol_model.inputs.classad import strings
from protocol_model.inputs.classad.evaluator import CannotEvaluate
from protocol_model.inputs.classad.kinds import Kind as Kind
from protocol_model.inputs.classad.logic import (
    Condition,
    Number,
    all_of,
    any_of,
    either,
    formula,
    negate,
)
from protocol_model.inputs.classad.syntax import ERROR, UNDEFINED, Constant, Special

MAX_CHOICES = 64
LARGEST_UNKNOWN = 2**40
"""Overflow is followed for unknown integers up to this size: 35,000 years, or a petabyte in KB."""

# The fields of a Term that mean something only while it is of a certain kind.
_PAYLOADS = {
    "boolean": Kind.BOOLEAN,
    "integer": Kind.INTEGER,
    "real": Kind.REAL,
    "folded": Kind.STRING,
    "spelling": Kind.STRING,
    "handle": Kind.LIST | Kind.OTHER,
}
_ZERO, _ONE = z3.IntVal(0), z3.IntVal(1)

Choices = tuple[tuple[Condition, Constant], ...]


@dataclass(frozen=True, eq=False)
class Term:
    """`kinds` has the kinds that the value may be of, and when; always exactly one applies."""

    kinds: Mapping[Kind, Condition]
    boolean: Condition = None
    integer: Number = None
    real: Number = None
    folded: Number = None
    spelling: Number = None
    handle: Number = None  # tells apart values that we do not look into
    items: tuple[Term, ...] | None = None  # of a list, where they are known
    listed: Choices | None = None  # all its values and when it has them, where they are few
    reach: int = 0  # no integer value is further from zero

    def is_a(self, kinds: Kind) -> Condition:
        among = [when for kind, when in self.kinds.items() if kind in kinds]
        return len(among) == len(self.kinds) or any_of(*among)

    @cached_property
    def is_true(self) -> Condition:
        """Whether a policy test passes: the value is true, or a number other than zero."""
        return any_of(
            self.is_boolean_true,
            Kind.INTEGER in self.kinds and all_of(self.is_a(Kind.INTEGER), self.integer != 0),
            Kind.REAL in self.kinds and all_of(self.is_a(Kind.REAL), self.real != 0),
        )

    @cached_property
    def is_boolean_true(self) -> Condition:
        return Kind.BOOLEAN in self.kinds and all_of(self.is_a(Kind.BOOLEAN), self.boolean)

    @cached_property
    def is_false(self) -> Condition:
        """False or zero. UNDEFINED, for one, is neither true nor false."""
        return all_of(self.is_number, negate(self.is_true))

    @cached_property
    def is_number(self) -> Condition:
        """Booleans count, as 0 and 1."""
        return self.is_a(Kind.NUMBER)

    @cached_property
    def as_integer(self) -> Number:
        """While it `is_number`, its value cut towards zero as C does."""
        if Kind.REAL not in self.kinds:
            return self.whole
        cut = either(self.real >= 0, z3.ToInt(self.real), -z3.ToInt(-self.real))
        return either(self.is_a(Kind.REAL), cut, self.whole)

    @cached_property
    def as_real(self) -> Number:
        """While it `is_number`, its value."""
        return either(self.is_a(Kind.REAL), self.real, z3.ToReal(self.whole))

    @cached_property
    def whole(self) -> Number:
        """While it is an integer or a boolean, its value."""
        if Kind.BOOLEAN not in self.kinds:
            return self.integer if Kind.INTEGER in self.kinds else _ZERO
        bit = either(self.boolean, _ONE, _ZERO)
        return either(self.is_a(Kind.INTEGER), self.integer, bit)

    @cached_property
    def choices(self) -> Choices | None:
        if self.listed or self.kinds.keys() - {Kind.BOOLEAN, Kind.UNDEFINED, Kind.ERROR}:
            return self.listed
        options: Choices = (
            (self.is_true, True),
            (self.is_false, False),
            (self.is_a(Kind.UNDEFINED), UNDEFINED),
            (self.is_a(Kind.ERROR), ERROR),
        )
        return tuple(option for option in options if option[0] is not False)

    @property
    def constant(self) -> Constant | None:
        """The value, if it is plain without a solver that there is only one."""
        return self.choices[0][1] if self.choices and len(self.choices) == 1 else None

    @cached_property
    def identity(self) -> tuple[Number, ...]:
        """Numbers that determine the value: the arguments of an uninterpreted function of it."""
        code = _ZERO
        for kind, when in self.kinds.items():
            code = either(when, z3.IntVal(kind.value), code)
        inner = either(self.is_a(Kind.LIST | Kind.OTHER), self.handle, _ZERO)
        inner = either(self.is_a(Kind.INTEGER | Kind.BOOLEAN), self.whole, inner)
        return (
            code,
            either(self.is_a(Kind.STRING), self.folded, inner),
            either(self.is_a(Kind.STRING), self.spelling, _ZERO),
            either(self.is_a(Kind.REAL), self.real, z3.RealVal(0)),
        )


def term(value: Any) -> Term:
    """A constant, or a Z3 boolean, integer or real, as a Term. A `str` is a string's content."""
    match value:
        case Term():
            return value
        case Special():
            return Term({Kind[value.name]: True})
        case bool() | z3.BoolRef():
            return Term({Kind.BOOLEAN: True}, boolean=value, reach=1)
        case int():
            made = whole_number(z3.IntVal(value), abs(value))
        case float() if math.isfinite(value):
            made = term(z3.RealVal("{}/{}".format(*value.as_integer_ratio())))
        case float():
            raise CannotEvaluate(f"{value} is no real number")
        case str():
            folded, spelling = map(z3.IntVal, strings.encode(value))
            made = Term({Kind.STRING: True}, folded=folded, spelling=spelling)
        case tuple():
            made = list_of([term(item) for item in value])
        case _ if value.is_int():
            return whole_number(value, LARGEST_UNKNOWN)
        case _:
            return Term({Kind.REAL: True}, real=value)
    return replace(made, listed=((True, value),))


def whole_number(value: Number, reach: int, bits: int = 64) -> Term:
    """An integer as C keeps it. Only one that may not fit pays for wrapping around."""
    half = 2 ** (bits - 1)
    if reach >= half and not (z3.is_int_value(value) and -half <= value.as_long() < half):
        fits = all_of(value >= -half, value < half)
        value, reach = either(fits, value, (value + half) % (2 * half) - half), half
    return Term({Kind.INTEGER: True}, integer=value, reach=reach)


def list_of(items: Sequence[Term]) -> Term:
    handle = uninterpreted("list", z3.IntSort(), [part for i in items for part in i.identity])
    return Term({Kind.LIST: True}, handle=handle, items=tuple(items))


def anything(name: str, kinds: Kind = Kind.ANY, arguments: Sequence[Term] = ()) -> Term:
    """Any value of these kinds; the same one for the same name and equal arguments."""
    inputs = [part for argument in arguments for part in argument.identity]
    *others, last = kinds
    guards = {}
    if others:
        selector = uninterpreted(f"{name}:kind", z3.IntSort(), inputs)
        guards = {kind: selector == kind.value for kind in others}
    guards[last] = negate(any_of(*guards.values()))
    sorts = {"boolean": z3.BoolSort(), "real": z3.RealSort()}
    payloads = {
        field: uninterpreted(f"{name}:{field}", sorts.get(field, _ZERO.sort()), inputs)
        for field, needed_by in _PAYLOADS.items()
        if needed_by & kinds
    }
    return Term(guards, **payloads, reach=LARGEST_UNKNOWN)


def uninterpreted(name: str, sort: Any, inputs: Sequence[Number]) -> Any:
    return z3.Function(name, *(part.sort() for part in inputs), sort)(*inputs)


def first(*cases: tuple[Condition, Any], otherwise: Any) -> Term:
    """The value of the first case whose condition holds. Values are whatever `term` takes."""
    result = term(otherwise)
    for condition, value in reversed(cases):
        if condition is not False:
            result = _choose(condition, term(value), result)
    return result


def _choose(condition: Condition, then: Term, otherwise: Term) -> Term:
    if condition is True:
        return then
    kinds = {
        kind: either(condition, then.kinds.get(kind, False), otherwise.kinds.get(kind, False))
        for kind in {**then.kinds, **otherwise.kinds}
    }
    fields: dict[str, Any] = {"reach": max(then.reach, otherwise.reach)}
    for field in _PAYLOADS:
        one, other = getattr(then, field), getattr(otherwise, field)
        present = [payload for payload in (one, other) if payload is not None]
        if present:
            fields[field] = either(condition, present[0], present[-1])
    if (Kind.LIST in then.kinds) != (Kind.LIST in otherwise.kinds):
        fields["items"] = then.items if Kind.LIST in then.kinds else otherwise.items
    if then.listed or otherwise.listed:
        fields["listed"] = _merge_choices(condition, then.choices, otherwise.choices)
    return Term(kinds, **fields)


def _merge_choices(
    condition: Condition, then: Choices | None, otherwise: Choices | None
) -> Choices | None:
    if not then or not otherwise or len(then) + len(otherwise) > MAX_CHOICES:
        return None
    sides = ((condition, then), (negate(condition), otherwise))
    return tuple((all_of(side, when), value) for side, part in sides for when, value in part)


def value_in(model: Any, value: Term) -> Constant | None:
    """The value in a Z3 model. None for a nested ad, a time, or a list that nothing looked into."""

    def read(expression: Any) -> Any:
        return model.eval(formula(expression), model_completion=True)

    kind = next(kind for kind, when in value.kinds.items() if z3.is_true(read(when)))
    match kind:
        case Kind.UNDEFINED | Kind.ERROR:
            return UNDEFINED if kind is Kind.UNDEFINED else ERROR
        case Kind.BOOLEAN:
            return bool(z3.is_true(read(value.boolean)))
        case Kind.INTEGER:
            return int(read(value.integer).as_long())
        case Kind.REAL:
            return float(read(value.real).as_fraction())
        case Kind.STRING:
            return strings.decode(read(value.folded).as_long(), read(value.spelling).as_long())
        case Kind.LIST if value.items is not None:
            items = [value_in(model, item) for item in value.items]
            return None if None in items else tuple(item for item in items if item is not None)
    return None
