"""Asks Z3 whether one step of a finite instance can break an invariant, while some lemmas hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import z3

from protocol_model.engines.bounded.circuit import OFF, Wire, at_most_one, opposite
from protocol_model.engines.bounded.solver import satisfiable
from protocol_model.engines.proof.bit_parallel import BitParallel
from protocol_model.engines.proof.finite_instance import FiniteInstance, Way
from protocol_model.engines.proof.invariants import Invariant
from protocol_model.engines.search import Limits
from protocol_model.spec.model import Action
from protocol_model.spec.terms import Const, Param, Term


class _Answer(BitParallel):
    """Z3's model as one bit."""

    def __init__(self, model: FiniteInstance, found: z3.ModelRef) -> None:
        super().__init__(model, 1, {})
        self._found = found

    def __missing__(self, wire: Wire) -> int:
        if not wire.startswith("i"):
            return super().__missing__(wire)
        self[wire] = int(z3.is_true(self._found[z3.Bool(wire, self._found.ctx)]))
        return self[wire]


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
    def __init__(self, model: FiniteInstance, seed: int, limits: Limits) -> None:
        self._model = model
        self._limits = limits
        self._solver = z3.SolverFor("QF_FD", ctx=z3.Context())
        self._solver.set(random_seed=seed)
        self._known: set[Wire] = set()
        self._switch = cache(self._new_switch)
        self._assumed = cache(lambda lemma: self._switch(opposite(model.holds(lemma.never))))
        self._barred = cache(self._bar)
        self._assert(list(self._rules()))

    def _rules(self) -> Iterator[str]:
        model = self._model
        taken = [way.taken for way in model.ways]
        choices = (*model.cells.values(), *model.params.values())
        for wires in (taken, *(options.values() for options in choices)):
            yield model.any_of(wires)
            yield at_most_one(wires)
        for way in model.ways:
            yield model.implies(way.taken, way.possible)
        for cell, computed in model.computed.items():
            for value, wire in model.options(model.after(cell)).items():
                yield f"(= {wire} {computed.get(value, OFF)})"

    def check(
        self, invariant: Invariant, lemmas: Sequence[Invariant], without: Sequence[Action] = ()
    ) -> Breach | list[Invariant]:
        """A step that breaks the invariant, or else some lemmas that together rule that out."""
        model = self._model
        fails = model.any_of((model.broken(invariant), model.holds(model.after(invariant.example))))
        switches = [self._assumed(lemma) for lemma in lemmas]
        switches += map(self._barred, without)
        if satisfiable(self._solver, [self._switch(fails), *switches], self._limits):
            return Breach(invariant, model, _Answer(model, self._solver.model()))
        core = {switch.get_id() for switch in self._solver.unsat_core()}
        return [lemma for lemma in lemmas if self._assumed(lemma).get_id() in core]

    def _bar(self, action: Action) -> z3.BoolRef:
        ways = (way.taken for way in self._model.ways if way.action is action)
        return self._switch(opposite(self._model.any_of(ways)))

    def _new_switch(self, wire: Wire) -> z3.BoolRef:
        """An input that can be assumed in order to assume the wire."""
        switch = self._model.new_input()
        self._assert([f"(=> {switch} {wire})"])
        return z3.Bool(switch, self._solver.ctx)

    def _assert(self, formulas: list[str]) -> None:
        self._solver.from_string(self._model.script(formulas, self._known))
