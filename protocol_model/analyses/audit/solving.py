"""Questions to Z3. Its effort is limited in its own steps, so every machine answers alike."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import z3

from protocol_model.inputs.classad.logic import Condition, Number, formula

EFFORT = 5_000_000
Model = Any


class GaveUp(Exception):
    """Z3 found neither a model nor a proof that there is none."""


class Least(NamedTuple):
    bound: int
    """Nothing smaller is possible."""
    model: Model | None
    """One that reaches the bound; None if Z3 gave up on the way."""


class Solver:
    def __init__(self, conditions: Iterable[Condition] = ()) -> None:
        self.z3 = z3.SimpleSolver()
        self.z3.set(rlimit=EFFORT)
        self.add(*conditions)

    def add(self, *conditions: Condition) -> None:
        self.z3.add(*map(formula, conditions))

    def find(self, *conditions: Condition) -> Model | None:
        if any(condition is False for condition in conditions):
            return None
        answer = self.z3.check(*(each for each in conditions if each is not True))
        if answer == z3.unknown:
            raise GaveUp
        return self.z3.model() if answer == z3.sat else None

    def find_despite_quantifiers(self) -> Model | None:
        """QSAT decides linear arithmetic; the usual solver also takes unknown functions."""
        qsat = z3.Then("simplify", "qe-light", "qsat").solver()
        qsat.set(rlimit=EFFORT)
        qsat.add(*self.z3.assertions())
        if (answer := qsat.check()) == z3.unknown:
            return self.find()
        return qsat.model() if answer == z3.sat else None

    def may_be(self, *conditions: Condition) -> bool:
        try:
            return self.find(*conditions) is not None
        except GaveUp:
            return True

    def example(self, *conditions: Condition) -> Model | None:
        try:
            return self.find(*conditions)
        except GaveUp:
            return None

    def least(self, amount: Number) -> Least | None:
        """The minimum of an integer that is never negative; None if there is no model."""
        low = 0
        try:
            if (best := self.find()) is None:
                return None
            greedy = True
            while low < (high := integer(best, amount)):
                # Models tend to lie on the bound, so every other probe asks for just one less.
                probe = high - 1 if greedy else low if not low else (low + high) // 2
                greedy = not greedy
                if (found := self.find(amount <= probe)) is None:
                    low = probe + 1
                else:
                    best = found
        except GaveUp:
            return Least(low, None)
        return Least(low, best)

    def grant(self, model: Model, preferences: Sequence[Condition]) -> Model:
        """Adds each preference in turn if it can be met. `model` is one of what is asserted."""
        for preference in preferences:
            if (
                found := model if is_true(model, preference) else self.example(preference)
            ) is not None:
                model = found
                self.add(preference)
        return model


def settled(condition: Condition) -> Condition:
    """A Python bool, if the condition is plainly constant."""
    simple = z3.simplify(formula(condition))
    return True if z3.is_true(simple) else False if z3.is_false(simple) else condition


def constant(amount: Number) -> int | None:
    simple = z3.simplify(amount)
    return simple.as_long() if z3.is_int_value(simple) else None


def is_true(model: Model, condition: Condition) -> bool:
    return bool(z3.is_true(model.eval(formula(condition), model_completion=True)))


def integer(model: Model, amount: Number) -> int:
    if isinstance(amount, int):
        return amount
    return int(model.eval(amount, model_completion=True).as_long())
