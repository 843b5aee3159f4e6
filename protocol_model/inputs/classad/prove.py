"""Asks Z3 whether an expression with unknowns has one value all the same."""

from typing import Any

import z3

from protocol_model.inputs.classad.evaluator import Ad
from protocol_model.inputs.classad.logic import Condition, all_of, any_of, negate
from protocol_model.inputs.classad.operators import COMPARISONS
from protocol_model.inputs.classad.syntax import Constant, Node
from protocol_model.inputs.classad.terms import (
    Kind,
    Term,
    anything,
    first,
    term,
    uninterpreted,
    value_in,
)
from protocol_model.inputs.classad.translate import Translator

# In Z3's own steps rather than seconds, so that every machine gives the same answer.
_EFFORT = 2_000_000
_EXACT_IF_SMALL = frozenset("+-*/")
_MAY_OVERFLOW = frozenset(
    {*"+-*/%", "int", "real", "floor", "ceil", "ceiling", "round", "quantize", "c_float"}
)


def only_value(node: Node, my: Ad, target: Ad) -> Constant | None:
    translator = _MachineTranslator(my, target)
    value = translator.translate(node).value
    solver = _solver()
    if solver.check() != z3.sat or (candidate := value_in(solver.model(), value)) is None:
        return None
    same = translator.operate("=?=", value, candidate).is_true
    return candidate if _impossible(negate(same)) else None


def only_truth(node: Node, my: Ad, target: Ad, only_boolean: bool) -> bool | None:
    value = _MachineTranslator(my, target).translate(node).value
    passes = value.is_boolean_true if only_boolean else value.is_true
    if _impossible(passes):
        return False
    return True if _impossible(negate(passes)) else None


def _impossible(condition: Condition) -> bool:
    if isinstance(condition, bool):
        return not condition
    solver = _solver()
    solver.add(condition)
    return bool(solver.check() == z3.unsat)


def _solver() -> Any:
    solver = z3.SimpleSolver()
    solver.set(rlimit=_EFFORT)
    return solver


class _MachineTranslator(Translator):
    """Allows for overflow, infinity and NaN too, by assuming little of a computed number."""

    def operate(self, operation: str, *arguments: Any) -> Term:
        terms = [term(argument) for argument in arguments]
        result = super().operate(operation, *terms)
        if result.constant is None and operation in _MAY_OVERFLOW:
            integer = anything(f"wrapped {operation}", Kind.INTEGER, terms)
            real = anything(f"rounded {operation}", Kind.REAL | Kind.ERROR, terms)
            return first(
                (operation in _EXACT_IF_SMALL and _is_small(result), result),
                (operation == "int" and terms[0].is_a(Kind.INTEGER), result),
                (result.is_a(Kind.INTEGER), integer),
                (result.is_a(Kind.REAL), real),
                otherwise=result,
            )
        if operation in COMPARISONS or operation in ("=?=", "=!="):
            unordered = all_of(result.is_a(Kind.BOOLEAN), any_of(*map(_is_nan, terms)))
            return first((unordered, operation in ("!=", "=!=")), otherwise=result)
        return result


def _is_small(value: Term) -> Condition:
    if Kind.INTEGER not in value.kinds:
        return False
    return all_of(value.is_a(Kind.INTEGER), value.integer > -(2**62), value.integer < 2**62)


def _is_nan(value: Term) -> Condition:
    if value.choices or Kind.REAL not in value.kinds:
        return False
    return all_of(value.is_a(Kind.REAL), uninterpreted("nan", z3.BoolSort(), [value.real]))
