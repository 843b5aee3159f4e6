"""Asks a SAT solver whether a step of a finite instance can break an invariant, given some lemmas.

A search asks thousands of small questions, which Glucose answers several times faster than Z3.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from pysat.solvers import Glucose4

from protocol_model.engines.bounded.circuit import OFF, ON, Wire, opposite
from protocol_model.engines.bounded.solver import Undecided
from protocol_model.engines.proof.bit_parallel import BitParallel
from protocol_model.engines.proof.finite_instance import FiniteInstance, Way
from protocol_model.engines.proof.invariants import Invariant
from protocol_model.engines.search import TIME_LIMIT, Limits
from protocol_model.spec.model import Action
from protocol_model.spec.terms import FALSE, Const, Param, Term

_CONFLICTS_BETWEEN_LOOKS = 2000


class _Answer(BitParallel):
    """The solver's model as one bit."""

    def __init__(self, model: FiniteInstance, literals: dict[Wire, int], found: list[int]) -> None:
        super().__init__(model, 1, {})
        self._literals = literals
        self._found = found

    def __missing__(self, wire: Wire) -> int:
        if not wire.startswith("i"):
            return super().__missing__(wire)
        self[wire] = int(self._found[self._literals[wire] - 1] > 0)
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
    def __init__(self, model: FiniteInstance, limits: Limits, excluded: Term = FALSE) -> None:
        self._model = model
        self._limits = limits
        self._solver = Glucose4()
        self._literals = {ON: 1, OFF: -1} | {w: n for n, w in enumerate(model.inputs, 2)}
        self._variables = 1 + len(model.inputs)
        self._solver.add_clause([1])
        self._assumed = cache(lambda lemma: -self._literal(model.holds(lemma.never)))
        self._fails = cache(self._failure)
        self._barred = cache(self._bar)
        self._solver.add_clause([-self._literal(model.holds(excluded))])
        self._add_rules()

    def _add_rules(self) -> None:
        model, add, literal = self._model, self._solver.add_clause, self._literal
        self._exactly_one(way.taken for way in model.ways)
        for options in (*model.cells.values(), *model.params.values()):
            self._exactly_one(options.values())
        for way in model.ways:
            add([-literal(way.taken), literal(way.possible)])
        for cell, computed in model.computed.items():
            for value, wire in model.options(model.after(cell)).items():
                one, other = literal(wire), literal(computed.get(value, OFF))
                add([one, -other])
                add([-one, other])

    def _exactly_one(self, wires: Iterable[Wire]) -> None:
        earlier = OFF
        for wire in wires:
            self._solver.add_clause([-self._literal(earlier), -self._literal(wire)])
            earlier = self._model.any_of((earlier, wire))
        self._solver.add_clause([self._literal(earlier)])

    def _literal(self, wire: Wire) -> int:
        if wire not in self._literals:
            if wire not in self._model.gates:
                return -self._literal(opposite(wire))
            parts = [self._literal(part) for part in self._model.gates[wire]]
            self._variables += 1
            self._literals[wire] = gate = self._variables
            self._solver.add_clause([gate, *(-part for part in parts)])
            for part in parts:
                self._solver.add_clause([-gate, part])
        return self._literals[wire]

    def _failure(self, invariant: Invariant) -> int:
        model = self._model
        afterwards = model.holds(model.after(invariant.example))
        return self._literal(model.any_of((model.broken(invariant), afterwards)))

    def _bar(self, action: Action) -> int:
        ways = (way.taken for way in self._model.ways if way.action is action)
        return -self._literal(self._model.any_of(ways))

    def check(
        self, invariant: Invariant, lemmas: Sequence[Invariant], without: Sequence[Action] = ()
    ) -> Breach | list[Invariant]:
        """A step that breaks the invariant, or else some lemmas that together rule that out."""
        given = [self._fails(invariant), *map(self._barred, without), *map(self._assumed, lemmas)]
        breaks = None
        while breaks is None:
            if self._limits.late:
                raise Undecided(TIME_LIMIT)
            self._solver.conf_budget(_CONFLICTS_BETWEEN_LOOKS)
            breaks = self._solver.solve_limited(given, expect_interrupt=True)
        if breaks:
            answer = _Answer(self._model, self._literals, self._solver.get_model())
            return Breach(invariant, self._model, answer)
        core = set(self._solver.get_core() or ())
        return [lemma for lemma in lemmas if self._assumed(lemma) in core]
