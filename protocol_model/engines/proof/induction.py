"""Asks a SAT solver whether a step of a finite instance can break an invariant."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from protocol_model.engines.bounded.circuit import OFF, opposite
from protocol_model.engines.bounded.sat import Sat
from protocol_model.engines.proof.bit_parallel import BitParallel
from protocol_model.engines.proof.finite_instance import FiniteInstance, Way
from protocol_model.engines.proof.invariants import Invariant
from protocol_model.engines.search import Limits
from protocol_model.spec.model import Action
from protocol_model.spec.terms import FALSE, Const, Param, Term


@dataclass(frozen=True)
class Breach:
    """A step that breaks an invariant, from a state that may or may not be reachable."""

    invariant: Invariant
    model: FiniteInstance
    wires: BitParallel

    def value(self, term: Term) -> int:
        if isinstance(term, Const):
            return term.value
        return next((v for v, wire in self.model.options(term).items() if self.wires[wire]), 0)

    @property
    def way(self) -> Way:
        return next(way for way in self.model.ways if self.wires[way.taken])

    @property
    def arguments(self) -> dict[Param, int]:
        return {member: self.value(member) for member in self.way.action.params}


class Induction:
    def __init__(self, model: FiniteInstance, limits: Limits, excluded: Term = FALSE) -> None:
        self._model = model
        self._sat = sat = Sat(model, limits)
        self._assumed = cache(lambda lemma: -sat.literal(model.holds(lemma.never)))
        self._fails = cache(self._failure)
        self._barred = cache(self._bar)
        sat.some_of(opposite(model.holds(excluded)))
        self._add_rules()

    def _add_rules(self) -> None:
        model, sat = self._model, self._sat
        sat.exactly_one(way.taken for way in model.ways)
        for options in (*model.cells.values(), *model.params.values()):
            sat.exactly_one(options.values())
        for way in model.ways:
            sat.some_of(opposite(way.taken), way.possible)
        for cell, computed in model.computed.items():
            for value, wire in model.options(model.after(cell)).items():
                sat.some_of(wire, opposite(computed.get(value, OFF)))
                sat.some_of(opposite(wire), computed.get(value, OFF))

    def _failure(self, invariant: Invariant) -> int:
        model = self._model
        afterwards = model.holds(model.after(invariant.example))
        return self._sat.literal(model.any_of((model.broken(invariant), afterwards)))

    def _bar(self, action: Action) -> int:
        ways = (way.taken for way in self._model.ways if way.action is action)
        return -self._sat.literal(self._model.any_of(ways))

    def check(
        self, invariant: Invariant, lemmas: Sequence[Invariant], without: Sequence[Action] = ()
    ) -> Breach | list[Invariant]:
        """A step that breaks the invariant, or else some lemmas that together rule that out."""
        given = [self._fails(invariant), *map(self._barred, without), *map(self._assumed, lemmas)]
        if self._sat.is_possible(given):
            on = self._sat.inputs_on()
            inputs = {wire: int(wire in on) for wire in self._model.inputs}
            return Breach(invariant, self._model, BitParallel(self._model, 1, inputs))
        core = self._sat.core()
        return [lemma for lemma in lemmas if self._assumed(lemma) in core]
