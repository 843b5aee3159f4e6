"""Concrete values of the unknowns, from a Z3 model that an admin would find plausible."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import z3

from protocol_model.inputs.classad.logic import Condition, all_of, formula, negate
from protocol_model.inputs.classad.strings import LOWER_CASE
from protocol_model.inputs.classad.syntax import Constant
from protocol_model.inputs.classad.terms import Kind, value_in
from protocol_model.inputs.classad.translate import Approximation, Translation, Unknown

__all__ = ["plain_model", "relied_on", "value_in", "values"]

# Z3's steps for each attempt at a plainer model, which is a courtesy and must not take long.
_EFFORT = 200_000


def plain_model(solver: Any, translations: Sequence[Translation], *assumptions: Any) -> Any:
    """A model with as little oddity as can be had, of a solver that has just answered sat.

    `assumptions` are those of that check.
    """
    model = solver.model()
    refiner = z3.SimpleSolver()
    refiner.set(rlimit=_EFFORT)
    refiner.add(*solver.assertions(), *assumptions)
    for wishes in _wishes(translations):
        pending = [[wish for wish in wishes if not isinstance(wish, bool)]]
        while pending:
            batch = pending.pop()
            if _holds(model, all_of(*batch)):
                refiner.add(*batch)
            elif (answer := refiner.check(*batch)) == z3.sat:
                model = refiner.model()
                refiner.add(*batch)
            elif answer == z3.unsat and (half := len(batch) // 2):
                pending += [batch[half:], batch[:half]]
    return model


def _wishes(translations: Sequence[Translation]) -> Iterator[list[Condition]]:
    """From the most to the least important."""
    unknowns = list(dict.fromkeys(unknown.value for unknown in _unknowns(translations)))
    yield [negate(value.is_a(Kind.LIST | Kind.OTHER)) for value in unknowns]
    yield [negate(a.when) for each in translations for a in each.approximations]
    yield [negate(value.is_a(Kind.ERROR)) for value in unknowns]
    yield [value.is_a(Kind.INTEGER) for value in unknowns]
    yield [value.as_real >= 0 for value in unknowns]
    yield [negate(value.is_a(Kind.UNDEFINED)) for value in unknowns]
    yield [value.spelling == LOWER_CASE for value in unknowns if Kind.STRING in value.kinds]
    yield [value.as_real == 0 for value in unknowns]


def _unknowns(translations: Iterable[Translation]) -> list[Unknown]:
    return [unknown for each in translations for unknown in each.unknowns]


def values(model: Any, translations: Iterable[Translation]) -> dict[Unknown, Constant | None]:
    """Each unknown that is looked up in this model, with its value."""
    looked_up = (unknown for unknown in _unknowns(translations) if _holds(model, unknown.when))
    return {unknown: value_in(model, unknown.value) for unknown in looked_up}


def relied_on(model: Any, translations: Iterable[Translation]) -> list[Approximation]:
    """The approximations at work in this model."""
    return [a for each in translations for a in each.approximations if _holds(model, a.when)]


def _holds(model: Any, condition: Condition) -> bool:
    return bool(z3.is_true(model.eval(formula(condition), model_completion=True)))
